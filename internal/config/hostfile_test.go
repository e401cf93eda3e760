package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func hostFileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestHostFilesAsPeopleWriteThem(t *testing.T) {
	two := HostFile{Hosts: []string{"a", "a", "me@b.example"}}
	for text, want := range map[string]HostFile{
		"a\na\nme@b.example": two,
		"# ours\n\n  a\tslots=2 # big\n#c\nme@b.example\n\n":    two,
		"\ufeffa slots = 2 max_slots=8\r\nme@b.example\r\n":     two,
		"a slots=2\rme@b.example\r":                             two,
		"\xff\xfea\x00\r\x00\n\x00b\x00":                        {Hosts: []string{"a", "b"}},
		"10.0.0.1\nfd00::1\nfirst.last@example.org@node_7\n::1": {Hosts: []string{"10.0.0.1", "fd00::1", "first.last@example.org@node_7", "::1"}},
		"a:7000 # first\r\n[fd00::1]:7000\n":                    {Addresses: []string{"a:7000", "[fd00::1]:7000"}},
	} {
		if got, err := ReadHostFile(hostFileWith(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func TestBadHostFilesAreRefusedByLine(t *testing.T) {
	for want, texts := range map[string][]string{
		":2: \"-":               {"a\n-v", "a\r\n-oUser=x", "a\n-l@b"},
		"not a machine's name":  {"me@-v", "a;b", "$HOME", "a`b`", "a'b", "a,b", "node[1-4]", "@a", "a@", "a%h", "fe80::1%$x", "a\x00"},
		"is not understood":     {"a b", "a 4", "a port=22"},
		"not a number of":       {"a slots=0", "a slots=two", "a slots=", "a slots=99999999999"},
		"is ambiguous":          {"a:4", "a:22", "me@a:2222", "a:7000 slots=2"},
		"keep one kind":         {"a\nb:7000"},
		"listed twice":          {"a:7000\na:7000"},
		"names no machine":      {"", "# a\n"},
		"than the limit of":     {"a slots=1000\nb slots=25"},
		"larger than the 1 MiB": {strings.Repeat("#\n", 1<<20)},
	} {
		for _, text := range texts {
			if _, err := ReadHostFile(hostFileWith(t, text)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q gave %v, want %q", text, err, want)
			}
		}
	}
}

func TestAHostFileLiesBesideItsExperiment(t *testing.T) {
	hosts := hostFileWith(t, "a slots=2\nb")
	file := filepath.Join(filepath.Dir(hosts), "mine.yaml")
	if err := os.WriteFile(file, []byte("workers: hosts\ndata: {train: iris}"), 0o666); err != nil {
		t.Fatal(err)
	}
	e, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Resolve(e)
	if err != nil {
		t.Fatal(err)
	}
	again, err := Parse(Format(r.Settings()), "again")
	if err != nil || r.Workers.Count() != 3 || again.Workers.File != hosts {
		t.Errorf("got %d workers, and the settings\n%s%v", r.Workers.Count(), Format(r.Settings()), err)
	}
}
