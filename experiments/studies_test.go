package experiments

import (
	"context"
	"errors"
	"testing"

	"github.com/settle-sim/settle/experiments/study"
)

var underRace bool

func TestEveryStudysClaimsHold(t *testing.T) {
	if testing.Short() || underRace {
		t.Skip("studies take seconds each")
	}
	for name, s := range studies {
		t.Run(name, func(t *testing.T) {
			if name != "scale" { // It weighs the heap, so it runs alone.
				t.Parallel()
			}
			report, err := s.Run(t.Context(), t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			if err := report.Err(); err != nil {
				t.Error(err)
			}
			if s.Summary == "" || len(report.Claims) == 0 || len(report.Figures) == 0 {
				t.Errorf("want a summary, claims and figures; got %q and\n%v", s.Summary, report)
			}
		})
	}
}

func TestAnErrorEndsAStudyAndABugStillPanics(t *testing.T) {
	broken := errors.New("broken")
	script := inTurn(
		func(context.Context, *study.Report) { must(0, broken) },
		func(context.Context, *study.Report) { t.Error("a part ran after the error") })
	if err := script(t.Context(), nil); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
	defer func() {
		if reason := recover(); reason != "bug" {
			t.Errorf("recovered %v, want the part's own panic", reason)
		}
	}()
	_ = inTurn(func(context.Context, *study.Report) { panic("bug") })(t.Context(), nil)
}
