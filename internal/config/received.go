package config

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild"
)

// keysOfSettings gives the key behind each field of [node.Settings] that has a range or choices.
var keysOfSettings = [][2]string{
	{"Staleness", "inference.staleness"}, {"Rate", "inference.rate"}, {"Momentum", "inference.momentum"},
	{"Tolerance", "inference.tolerance"}, {"Steps", "inference.steps"}, {"Init", "inference.init"},
	{"Temperature", "inference.temperature"}, {"Beta", "inference.beta"}, {"NudgedSteps", "inference.nudged_steps"},
	{"Optimizer", "learning.optimizer"}, {"LearningRate", "learning.rate"}, {"WeightDecay", "learning.weight_decay"},
	{"LoopNorm", "learning.loop_norm"}, {"Threshold", "signals.threshold"}, {"Bits", "signals.bits"}, {"Replicas", "replicas"}, {"InFlight", "learning.in_flight"},
}

// CheckReceived holds what a worker has been sent to the ranges of the keys that it came from. It is the inverse of
// [Resolved.ForNodes], as far as checking goes.
func CheckReceived(a *algorithm.Algorithm, s *node.Settings, nodes []netbuild.Node, d *conditions.Description) (err error) {
	r, e := new(Resolved), NewExperiment()
	for _, pair := range keysOfSettings {
		name, key := pair[0], pair[1]
		err = cmp.Or(err, r.checkValue(key, e.slot(key).field, reflect.ValueOf(*s).FieldByName(name)))
	}
	for _, key := range a.Keys {
		err = cmp.Or(err, r.checkValue(key.Name, &field{limits: key.Range}, reflect.ValueOf(s.Own[key.Name])))
	}
	written := reflect.TypeFor[Node]()
	for _, f := range fieldsOf(written) {
		// A built node has the written one's numbers under the same names, and 0 for those that it does not use.
		built, found := reflect.TypeFor[netbuild.Node]().FieldByName(written.Field(f.index).Name)
		for i := 0; found && f.limits != "" && i < len(nodes) && err == nil; i++ {
			if v := reflect.ValueOf(&nodes[i]).Elem().FieldByIndex(built.Index); !v.IsZero() {
				err = r.checkValue("network.nodes."+nodes[i].Name+"."+f.name, &f, v)
			}
		}
	}
	if d == nil || err != nil {
		return err
	}
	if len(d.Slow) > 0 || len(d.Events) > 0 || d.Hook != "" {
		return r.Refuse("simulation", "slow nodes, events and hooks need runtime: simulated")
	}
	for _, edge := range append(slices.Clip(d.Edges), conditions.Edge{Link: d.Link}) {
		e.Simulation = Simulation{Delay: edge.Delay.Mean, Jitter: edge.Jitter, Drop: edge.Drop, Duplicate: edge.Duplicate, Bandwidth: edge.Bandwidth}
		err = cmp.Or(err, r.checkValues(e))
	}
	return err
}
