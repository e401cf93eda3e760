package runner_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// lopsided has two hidden nodes side by side, and b is much further from its minimum than a.
const lopsided = `
data: {inline: {x: [[0.3], [0.7]], p: [[0.4], [0.6]], q: [[3.1], [2.9]]}}
network:
  nodes:
    - {name: x}
    - {name: a, size: 1, parents: [x], weights: {x: [[1.1]]}}
    - {name: b, size: 1, parents: [x], weights: {x: [[1.1]]}}
    - {name: p, parents: [a], weights: {a: [[0.9]]}}
    - {name: q, parents: [b, a], weights: {b: [[0.9]], a: [[0.3]]}}
inference: {schedule: sync}
learning: {batch: 1, epochs: 3}
`

func TestStepNamesTheWorstNodeAndTheCause(t *testing.T) {
	for settings, advice := range map[string]string{
		"inference.steps=1":   "raise inference.steps from 1",
		"inference.rate=1e-4": "inference.rate=auto",
		"inference.momentum=0.9999 inference.steps=100 inference.tolerance=1e-13 precision=float64": "inference.momentum=auto",
		"inference.tolerance=1e-12": "precision=float64",
	} {
		phase := sure(networkOf(t, lopsided, strings.Fields(settings)...).Step(t.Context()))
		if phase.Status != runner.StepLimit || !strings.Contains(phase.Warning, advice) || !strings.Contains(phase.Warning, "node "+phase.WorstNode+" ") {
			t.Errorf("%s: %s at %q with the warning %q, want %q", settings, phase.Status, phase.WorstNode, phase.Warning, advice)
		}
	}
	slow := sure(networkOf(t, lopsided, "inference.rate=1e-4").Step(t.Context()))
	if text := string(sure(json.Marshal(slow))); !strings.Contains(text, `"worst_node":"b"`) {
		t.Errorf("got %s", text)
	}
	for _, settings := range []string{"inference.steps=1000", "inference.tolerance=0"} {
		if phase := sure(networkOf(t, lopsided, strings.Fields(settings)...).Step(t.Context())); phase.Warning != "" {
			t.Errorf("%s: got the warning %q", settings, phase.Warning)
		}
	}
}

func TestRunTellsOfItsFirstUnsettledBatchOnce(t *testing.T) {
	var notes []string
	options := runner.Options{Notify: func(note string) { notes = append(notes, note) }}
	result := sure(runner.Run(t.Context(), experimentOf(t, lopsided, "inference.rate=1e-4"), options))
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "batch 1 hit the step limit") || !strings.Contains(notes[0], "node b ") {
		t.Errorf("got the notes %q", notes)
	}
	if result.WorstNode != "b" || len(result.Warnings) != 2 || !strings.HasPrefix(result.Warnings[0], "6 of 6 batches") ||
		!strings.Contains(result.Warnings[1], "better than a constant") {
		t.Errorf("got the node %q and the warnings %q", result.WorstNode, result.Warnings)
	}

	notes = nil
	result = sure(runner.Run(t.Context(), experimentOf(t, lopsided), options))
	if len(notes) > 0 || result.WorstNode != "" {
		t.Errorf("a run that settled has the notes %q and the node %q", notes, result.WorstNode)
	}
}
