package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTrialsThatLearnNothingAreShown(t *testing.T) {
	var notes string
	o := Options{Out: t.TempDir(), Notify: func(note string) { notes += note + "\n" }}
	r := must(sweepOf(t.Context(), o, "learning.rate=1e-9,0.1", "learning.epochs=10"))
	for where, text := range map[string]string{
		"notes": notes, "table": r.String(), "page": string(must(os.ReadFile(filepath.Join(o.Out, "report.html")))),
	} {
		if count := strings.Count(text, "no better than a constant"); count != 1 {
			t.Errorf("the %s has %d such trials, want 1", where, count)
		}
	}
	lines := strings.Split(string(must(os.ReadFile(filepath.Join(o.Out, "results.csv")))), "\n")
	for i, ending := range []string{",learned", ",false", ",true"} {
		if !strings.HasSuffix(lines[i], ending) {
			t.Errorf("the line %s does not end in %s", lines[i], ending)
		}
	}
}
