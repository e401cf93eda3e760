package experiments

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/runner"
)

var studies = map[string]study.Study{}

// register adds a built-in study, whose script runs the parts in turn. Each calls it from the init of its own file.
func register(name, summary string, parts ...func(context.Context, *study.Report)) {
	if _, taken := studies[name]; taken {
		panic("two studies are called " + name)
	}
	studies[name] = study.Study{Name: name, Summary: summary, Script: inTurn(parts...)}
}

// stopped is the panic by which [check] ends a study. It never leaves the script that [inTurn] makes.
type stopped struct{ cause error }

// check ends the study if there is an error, as a failed test ends: no study can go on without a measurement. Call it
// on the script's own goroutine.
func check(err error) {
	if err != nil {
		panic(stopped{err})
	}
}

// must is [check] for a call that also returns a value.
func must[T any](value T, err error) T {
	check(err)
	return value
}

// inTurn makes a script of its parts. Its error is the first that a part gives to [check].
func inTurn(parts ...func(context.Context, *study.Report)) func(context.Context, *study.Report) error {
	return func(ctx context.Context, r *study.Report) (err error) {
		defer func() {
			switch reason := recover().(type) {
			case nil:
			case stopped:
				err = reason.cause
			default:
				panic(reason)
			}
		}()
		for _, part := range parts {
			part(ctx, r)
		}
		return nil
	}
}

// trained runs e to its end. An error starts with the name.
func trained(ctx context.Context, name string, e *runner.Experiment) *runner.Result {
	result, err := finished(runner.Run(ctx, e, runner.Options{}))
	if err != nil {
		check(fmt.Errorf("%s: %w", name, err))
	}
	return result
}

// finished makes an error of a run that diverged or was interrupted.
func finished(result *runner.Result, err error) (*runner.Result, error) {
	switch {
	case err != nil:
		return nil, err
	case result.Divergence != nil:
		return nil, result.Divergence
	case result.Status != runner.Finished:
		return nil, fmt.Errorf("training ended as %s", result.Status)
	}
	return result, nil
}

// StudyNames lists the built-in studies, in alphabetical order.
func StudyNames() []string { return slices.Sorted(maps.Keys(studies)) }

// Study returns the named study.
func Study(name string) (study.Study, error) {
	s, found := studies[name]
	if !found {
		return s, &runner.InputError{Message: fmt.Sprintf("no study %q; %s", name, suggest.Fix(name, StudyNames()))}
	}
	return s, nil
}
