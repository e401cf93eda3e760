package config

import "testing"

func TestFirstReadingLastsUntilAChoiceChanges(t *testing.T) {
	text := []byte("data: {train: iris}\n# data: xxh64:01\n")
	for _, c := range []struct {
		overrides []string
		want      bool
	}{{nil, true}, {[]string{"seed=1"}, true}, {[]string{"data.train=wine"}, false}, {nil, false}} {
		e, err := Parse(text, "experiment.yaml")
		if err != nil {
			t.Fatal(err)
		}
		if err := e.Override(c.overrides...); err != nil {
			t.Fatal(err)
		}
		r, err := Resolve(e)
		if err != nil {
			t.Fatal(err)
		}
		if spec, err := r.DataSpec(); err != nil || spec.FirstReading != c.want {
			t.Errorf("after %q, the first reading is %t, %v", c.overrides, spec.FirstReading, err)
		}
		// The next case starts from the file that this run would write.
		text, err = r.RunFile(Provenance{DataHash: "xxh64:01"})
		if err != nil {
			t.Fatal(err)
		}
	}
}
