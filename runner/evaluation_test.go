package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// scoredEpochs lists those that have a test loss in a run's metrics.csv.
func scoredEpochs(r *Result) (epochs []int) {
	lines := strings.Split(strings.TrimSpace(string(contentOf(r.Out, "metrics.csv"))), "\n")
	column := slices.Index(strings.Split(lines[0], ","), "test_loss")
	for i, line := range lines[1:] {
		if strings.Split(line, ",")[column] != "" {
			epochs = append(epochs, i+1)
		}
	}
	return epochs
}

func savedPrediction(t *testing.T, r *Result) map[string]Rows {
	model := must(OpenModel(t.Context(), r.Out))
	defer model.Close()
	return must(model.Predict(t.Context(), map[string]Rows{"x": {{1, 2}}}))
}

func TestRarerEvaluationLearnsTheSame(t *testing.T) {
	usual := must(Run(t.Context(), experimentOf("learning.epochs=5"), Options{Out: t.TempDir()}))
	for every, want := range map[int][]int{0: nil, 2: {2, 4, 5}, 9: {5}} {
		e := experimentOf("learning.epochs=5", fmt.Sprint("learning.evaluate_every=", every))
		r := must(Run(t.Context(), e, Options{Out: t.TempDir()}))
		if got := scoredEpochs(r); r.Status != Finished || r.Epochs != 5 || !slices.Equal(got, want) {
			t.Errorf("every %d: scored the epochs %v, want %v; got %+v", every, got, want, r)
		}
		if every == 0 && (r.Test != nil || r.Baseline != nil || r.Learned != nil) {
			t.Errorf("without evaluation, got %+v", r)
		}
		if !reflect.DeepEqual(savedPrediction(t, r), savedPrediction(t, usual)) {
			t.Errorf("every %d: the model differs", every)
		}
		if every > 0 && r.Test.Loss != usual.Test.Loss {
			t.Errorf("every %d: the loss is %v, want %v", every, r.Test.Loss, usual.Test.Loss)
		}
	}
	expectResumable(t, experimentOf("learning.evaluate_every=2"))
}

func TestAnEpochThatIsNotScoredHasNoOlderScore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := must(Run(ctx, experimentOf("learning={epochs: 9, evaluate_every: 2}"), Options{Progress: func(p Progress) {
		if p.Ended != nil && p.Ended.Number == 3 {
			cancel()
		}
	}}))
	if r.Status != Interrupted || r.Epochs != 3 || r.Test != nil {
		t.Errorf("got %+v", r)
	}
}

func TestPatienceEndsOnAnEvaluation(t *testing.T) {
	for every, wait := range map[int]int{2: 4, 5: 5} { // The patience is 3.
		r := runWith(t, append(overfits(t), fmt.Sprint("learning.evaluate_every=", every))...)
		if r.Status != Finished || r.BestEpoch == 0 || r.BestEpoch%every != 0 || r.Epochs != r.BestEpoch+wait || r.Test == nil {
			t.Errorf("every %d: got %+v", every, r)
		}
		expectResumable(t, must(Load(filepath.Join(r.Out, "experiment.yaml"))))
	}
	_, err := Build(t.Context(), experimentOf("learning={patience: 3, evaluate_every: 0}"))
	if refusal, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(refusal.Error(), "learning.evaluate_every") {
		t.Errorf("patience without evaluation: got %v", err)
	}
	if r := runWith(t, "data.train=iris", "learning.evaluate_every=0"); r.Epochs != 10 || r.BestEpoch != 0 {
		t.Errorf("a file without evaluation should have no patience; got %+v", r)
	}
}

func TestAMemoryIsScoredOnlyOnRequest(t *testing.T) {
	memory := []string{"data.inline={y: [[1, -1, 1], [-1, 1, 1]]}", "network.nodes=[{name: y, size: 3, parents: [y]}]", "learning.epochs=2"}
	if r := runWith(t, memory...); r.Status != Finished || r.Test != nil || len(r.Warnings) > 0 {
		t.Errorf("got %+v", r)
	}
	for _, request := range []string{"learning.evaluate_every=1", "learning.patience=1", "data.inline_test={y: [[1, 1, 1]]}"} {
		if r := runWith(t, append(memory, request)...); r.Test == nil {
			t.Errorf("%s: got %+v", request, r)
		}
	}
}
