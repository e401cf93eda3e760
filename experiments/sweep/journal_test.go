package sweep

import "testing"

func TestTrialsOfAnotherVersionRunAgain(t *testing.T) {
	own, options := version, Options{Out: t.TempDir()}
	defer func() { version = own }()
	for i, c := range []struct {
		version string
		skipped int
	}{{"v1.0.0", 0}, {"v1.1.0", 0}, {"v1.1.0", 2}, {"v1.0.0", 2}} {
		version = func() string { return c.version }
		if r := must(sweepOf(t.Context(), options, "learning.rate=0.1,0.2")); r.Skipped != c.skipped {
			t.Errorf("attempt %d skipped %d trials, want %d", i+1, r.Skipped, c.skipped)
		}
	}
}
