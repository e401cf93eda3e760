// Package released tests, through the public API alone, that run folders of earlier releases still open and resume.
package released

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// Another CPU rounds differently, and training lets those differences grow.
const predictionTolerance, trainingTolerance = 1e-5, 1e-3

const resumedEpochs = 20

// A folder is a run under testdata.
type folder struct {
	name    string
	rows    string // the file that it predicts for
	epochs  int    // that it has been trained for
	repeats bool   // whether more training always gives the same model
}

var folders = []folder{
	{"bp", "iris-rows.csv", 2, true},
	{"chain", "iris-rows.csv", 5, true},
	{"columns", "iris-rows.csv", 2, true},
	{"conv", "digits-rows.csv", 1, false},
	{"density", "iris-rows.csv", 10, true},
	{"energy", "iris-rows.csv", 3, true},
	{"epc", "iris-rows.csv", 2, true},
	{"feedback", "iris-rows.csv", 3, true},
	{"fixed-prediction", "iris-rows.csv", 2, true},
	{"format2", "iris-rows.csv", 2, true},
	{"inline", "inline-rows.csv", 5, true},
	{"loaded", "iris-rows.csv", 2, true},
	{"mupc-ipc", "iris-rows.csv", 3, false},
	{"pc-alm", "iris-rows.csv", 2, true},
	{"pc-e-carry", "iris-rows.csv", 2, true},
	{"regression", "iris-rows.csv", 5, true},
	{"split", "iris-rows.csv", 2, true},
	{"sync-float64", "iris-rows.csv", 5, true},
	{"z-il", "iris-rows.csv", 2, true},
}

func TestPredictsTheSame(t *testing.T) {
	for _, f := range folders {
		t.Run(f.name, func(t *testing.T) {
			expectColumns(t, f.predict(t, f.copy(t)), f.stored(t, ".csv"), predictionTolerance)
		})
	}
}

func TestResumes(t *testing.T) {
	for _, f := range folders {
		t.Run(f.name, func(t *testing.T) {
			dir := f.copy(t)
			before := readTable(t, filepath.Join(dir, "metrics.csv"))
			f.resume(t, dir)
			after := readTable(t, filepath.Join(dir, "metrics.csv"))
			if len(after) != 1+resumedEpochs {
				t.Fatalf("metrics.csv has %d lines, want a header and %d epochs", len(after), resumedEpochs)
			}
			expectColumns(t, after[:len(before)], before, 0)
			predictions := f.predict(t, dir)
			if f.repeats {
				expectColumns(t, after, f.stored(t, ".metrics.csv"), trainingTolerance)
				expectColumns(t, predictions, f.stored(t, ".resumed.csv"), trainingTolerance)
			}
		})
	}
}

// resume trains on in dir. A run that started again could reach the same model, so it also checks where the run began.
func (f folder) resume(t *testing.T, dir string) {
	t.Helper()
	e, err := runner.LoadRun(dir)
	check(t, err)
	check(t, e.Override(fmt.Sprint("learning.epochs=", resumedEpochs)))
	var notes strings.Builder
	notify := func(note string) { fmt.Fprintln(&notes, note) }
	result, err := runner.Run(t.Context(), e, runner.Options{Out: dir, Resume: true, Notify: notify})
	check(t, err)
	if result.Status != runner.Finished {
		t.Fatalf("the run is %v", result.Status)
	}
	want := fmt.Sprintf("resuming after %d of %d epochs", f.epochs, resumedEpochs)
	if !strings.Contains(notes.String(), want) {
		t.Errorf("got the notes %q, want %q", notes.String(), want)
	}
}

func (f folder) copy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", f.name))))
	return dir
}

func (f folder) predict(t *testing.T, dir string) [][]string {
	t.Helper()
	model, err := runner.OpenModel(t.Context(), dir)
	check(t, err)
	defer model.Close()
	var out bytes.Buffer
	check(t, model.WriteCSV(t.Context(), &out, filepath.Join("testdata", f.rows)))
	table, err := csv.NewReader(&out).ReadAll()
	check(t, err)
	return table
}

func (f folder) stored(t *testing.T, suffix string) [][]string {
	t.Helper()
	return readTable(t, filepath.Join("testdata", f.name+suffix))
}

func readTable(t *testing.T, file string) [][]string {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	table, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	check(t, err)
	return table
}

// expectColumns requires each column of want in got, under the same name.
func expectColumns(t *testing.T, got, want [][]string, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d lines, want %d", len(got), len(want))
	}
	for wantColumn, name := range want[0] {
		gotColumn := slices.Index(got[0], name)
		if gotColumn < 0 {
			t.Fatalf("no column %q among %q", name, got[0])
		}
		for row := 1; row < len(want); row++ {
			if !cellsAgree(got[row][gotColumn], want[row][wantColumn], tolerance) {
				t.Errorf("%s, row %d: got %s, want %s", name, row, got[row][gotColumn], want[row][wantColumn])
			}
		}
	}
}

// cellsAgree compares text exactly, and numbers within the tolerance, which is relative for numbers above 1.
func cellsAgree(got, want string, tolerance float64) bool {
	gotNumber, gotErr := strconv.ParseFloat(got, 64)
	wantNumber, wantErr := strconv.ParseFloat(want, 64)
	if gotErr != nil || wantErr != nil {
		return got == want
	}
	return math.Abs(gotNumber-wantNumber) <= tolerance*max(1, math.Abs(wantNumber))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
