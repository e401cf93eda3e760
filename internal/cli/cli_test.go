package cli

import (
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// programs are the commands that the test binary can stand for.
var programs = map[string]func(){"settle": func() { os.Exit(Main()) }}

func TestMain(m *testing.M) { testscript.Main(m, programs) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"failed":  exitsWith(exitFailed),
			"refused": exitsWith(exitBadInput),
			"await":   await,
		},
	})
}

// exitsWith runs settle, which must end with the given status.
func exitsWith(status int) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		err := ts.Exec("settle", args...)
		if exit, ok := err.(interface{ ExitCode() int }); !ok || exit.ExitCode() != status {
			ts.Fatalf("got %v, want exit status %d", err, status)
		}
	}
}

// await waits until a file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}
