package config

import (
	"encoding/json"
	"regexp"

	"github.com/settle-sim/settle/internal/setting"
)

// The first release ended experiment.yaml with these comments, and did not say which values were derived.
var (
	dataNote   = regexp.MustCompile(`(?m)^# data: ((?:xxh64|sha256):[0-9a-f]+)\s*$`)
	startNote  = regexp.MustCompile(`(?m)^# loaded: (sha256:[0-9a-f]+)`)
	inlineNote = regexp.MustCompile(`(?m)^# clamped: (.*)`)
)

// migrate gives e a provenance, if the first release wrote its text. A value counts as derived if it depended on the
// algorithm and is what that release would have taken. All others count as chosen.
func (e *Experiment) migrate(text []byte) error {
	hash := dataNote.FindSubmatch(text)
	if hash == nil {
		return nil
	}
	p := &Provenance{DataHash: string(hash[1]), FirstReading: true, Derived: *NewExperiment()}
	if note := startNote.FindSubmatch(text); note != nil {
		p.StartHash = string(note[1])
	}
	if note := inlineNote.FindSubmatch(text); note != nil && json.Unmarshal(note[1], &p.Inline) != nil {
		return &setting.Error{Where: e.origins[""], Message: "the comment \"# clamped:\" has been changed; restore it as the run wrote it"}
	}
	in, weight := &p.Derived.Inference, 100.0
	in.Schedule, in.Rate, in.Tolerance, in.Steps = "async", Auto, Auto, 1000
	switch e.Algorithm {
	case "z-il":
		in.Schedule, in.Rate, in.Tolerance, in.Steps, weight = "sync", 1, 0, e.Inference.Steps, 1
	case "epc":
		in.Schedule = "sync"
	case "ipc", "pc-alm":
		in.Tolerance, in.Steps = 0, 20
	}
	if e.Network.HiddenLossWeight == weight {
		p.Derived.Network.HiddenLossWeight = weight
	}
	if len(e.Network.Nodes) > 0 {
		p.Derived.Learning.LoopNorm = 0 // Those runs had no limit.
	}
	p.Derived.Learning.EvaluateEvery = new(1) // They scored every graph.
	e.separate(p)
	p.ChosenHash = e.hash()
	return nil
}
