package docs

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/settle-sim/settle/internal/cli" // so that a change to the command ends a cached pass
)

func skipUnlessItMayBuild(t *testing.T) {
	build, _ := debug.ReadBuildInfo()
	if testing.Short() || runtime.GOOS == "windows" || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it needs a POSIX shell, and builds programs of its own, which -race does not reach")
	}
}

// TestTutorial runs the page's commands in one shell, in an empty home and with no network. It thus also installs the
// command, and runs a module outside the checkout.
func TestTutorial(t *testing.T) {
	skipUnlessItMayBuild(t)
	var script strings.Builder
	for _, block := range fenced.FindAllStringSubmatch(read("tutorial.md"), -1) {
		if block[1] == "sh" {
			script.WriteString(block[2])
		}
	}
	home := t.TempDir()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Dir = ".."
	shell.Env = append(shell.Environ(), "HOME="+home, "GOBIN="+home, "PATH="+home+string(filepath.ListSeparator)+os.Getenv("PATH"), "GOPROXY=off")
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} { // these would move with the home
		shell.Env = append(shell.Env, name+"="+strings.TrimSpace(string(must(exec.Command("go", "env", name).Output()))))
	}
	var progress strings.Builder
	shell.Stderr = &progress
	out, err := shell.Output()
	t.Logf("%s", out)
	if err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}

	const truth = 2.04
	predictions := regexp.MustCompile(`(?m)^prediction.*\n([0-9.]+)`).FindAllStringSubmatch(string(out), -1)
	if len(predictions) != 2 {
		t.Fatalf("found the predictions %q, want two", predictions)
	}
	squared, cauchy := must(strconv.ParseFloat(predictions[0][1], 64)), must(strconv.ParseFloat(predictions[1][1], 64))
	if squared < truth+0.1 || math.Abs(cauchy-truth) > 0.1 {
		t.Errorf("the squared loss predicts %g and Cauchy's %g, which is not what the page says", squared, cauchy)
	}
	if !strings.Contains(string(out), "finished with an rmse of") {
		t.Error("the Go program's run did not finish")
	}
}
