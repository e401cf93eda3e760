package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild"
)

func TestWhatAWorkerReceivesIsHeldToTheKeysRanges(t *testing.T) {
	for want, change := range map[string]func(*node.Settings, *netbuild.Node){
		"<nil>":                                 func(*node.Settings, *netbuild.Node) {},
		"inference.momentum: 1 is out of range": func(s *node.Settings, _ *netbuild.Node) { s.Momentum = 1 },
		"inference.staleness: -3":               func(s *node.Settings, _ *netbuild.Node) { s.Staleness = -3 },
		"inference.steps: -1":                   func(s *node.Settings, _ *netbuild.Node) { s.Steps = -1 },
		"learning.rate: 0":                      func(s *node.Settings, _ *netbuild.Node) { s.LearningRate = 0 },
		"learning.optimizer: unknown":           func(s *node.Settings, _ *netbuild.Node) { s.Optimizer = "other" },
		"inference.dual_rate: -1":               func(s *node.Settings, _ *netbuild.Node) { s.Own["inference.dual_rate"] = -1 },
		"network.nodes.h.loss_weight: -2":       func(_ *node.Settings, n *netbuild.Node) { n.LossWeight = -2 },
		"network.nodes.h.stride: -1":            func(_ *node.Settings, n *netbuild.Node) { n.Stride = -1 },
	} {
		e := NewExperiment()
		if err := e.Override("data.train=iris", "algorithm=pc-alm"); err != nil {
			t.Fatal(err)
		}
		r, err := Resolve(e)
		if err != nil {
			t.Fatal(err)
		}
		s, nodes := r.ForNodes(), []netbuild.Node{{Name: "h", Size: 3, LossWeight: 1}}
		s.Init = node.InitForward // The graph decides it.
		change(&s, &nodes[0])
		if got := fmt.Sprint(CheckReceived(algorithm.Find("pc-alm"), &s, nodes, nil)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
		lossy := &conditions.Description{Edges: []conditions.Edge{{Link: conditions.Link{Drop: 1}}}}
		if got := fmt.Sprint(CheckReceived(algorithm.Find("pc-alm"), &s, nodes, lossy)); want == "<nil>" && !strings.Contains(got, "simulation.drop: 1") {
			t.Errorf("a link that loses everything gave %s", got)
		}
	}
}
