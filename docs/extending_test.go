package docs

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The learning rule of extending.md is built as its reader would build it, in a module of its own.
func TestTheLearningRuleRunsEverywhere(t *testing.T) {
	skipUnlessItMayBuild(t)
	program := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindStringSubmatch(read("extending.md"))[1]
	if lines := strings.Count(program, "\n"); lines >= 80 {
		t.Errorf("the program has %d lines; keep it under 80", lines)
	}
	module, _ := filepath.Abs("..")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	try := func(command ...string) (string, error) {
		c := exec.Command(command[0], command[1:]...)
		c.Dir, c.Env = dir, append(os.Environ(), "GOFLAGS=", "GOWORK=")
		output, err := c.CombinedOutput()
		return string(output), err
	}
	run := func(command ...string) {
		t.Helper()
		if output, err := try(command...); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
	run("go", "mod", "init", "mine")
	run("go", "work", "init", ".", module)
	run("go", "build", "-o", "mine")

	command := func(out, overrides string) []string {
		const common = "data.train=iris network.hidden=[8,8] precision=float64 algorithm=three-factor inference.schedule=sync " +
			"inference.rate=0.002 inference.tolerance=1e-9 learning.optimizer=sgd learning.rate=0.003 learning.epochs=8 "
		return append([]string{filepath.Join(dir, "mine"), out}, strings.Fields(common+overrides)...)
	}
	train := func(out, overrides string) (score struct{ Loss, Accuracy float64 }) {
		t.Helper()
		run(command(out, overrides)...)
		text, err := os.ReadFile(filepath.Join(dir, out, "summary.json"))
		if err == nil {
			err = json.Unmarshal(text, &struct{ Test any }{&score})
		}
		if err != nil {
			t.Fatal(err)
		}
		return score
	}
	want := train("whole", "")
	if want.Accuracy < 0.8 {
		t.Errorf("the rule reaches an accuracy of only %v", want.Accuracy)
	}
	train("resumed", "learning.epochs=3")
	for out, overrides := range map[string]string{
		"resumed": "", "split": "network.split=3", "workers": "workers=2", "simulated": "runtime=simulated simulation.jitter=3 simulation.drop=0.1",
	} {
		if got := train(out, overrides); math.Abs(got.Loss-want.Loss) > 1e-6 {
			t.Errorf("%s: the test loss is %v, want %v", out, got.Loss, want.Loss)
		}
	}
	for out, overrides := range map[string]string{"forgetful": "learning.memory=0", "pc": "algorithm=pc"} {
		if got := train(out, overrides); math.Abs(got.Loss-want.Loss) < 1e-3 {
			t.Errorf("%s changes nothing: the test loss stays %v", overrides, got.Loss)
		}
	}
	for _, overrides := range []string{"learning.memory=1", "learning.memory=0.5 algorithm=pc"} {
		if output, err := try(command("refused", overrides)...); err == nil || !strings.Contains(output, "learning.memory") {
			t.Errorf("%s gives %v and %q, want a refusal of the key", overrides, err, output)
		}
	}
}
