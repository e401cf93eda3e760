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

// register adds a built-in study. Each calls it from the init of its own file.
func register(s study.Study) {
	if _, taken := studies[s.Name]; taken {
		panic("two studies are called " + s.Name)
	}
	studies[s.Name] = s
}

// inTurn makes one script of several. It stops at the first error.
func inTurn(parts ...func(context.Context, *study.Report) error) func(context.Context, *study.Report) error {
	return func(ctx context.Context, r *study.Report) error {
		for _, part := range parts {
			if err := part(ctx, r); err != nil {
				return err
			}
		}
		return nil
	}
}

// builtin is [Load] for a name that the code fixes, so that a failure is a bug.
func builtin(name string) *runner.Experiment {
	e, err := Load(name)
	if err != nil {
		panic(err)
	}
	return e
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
