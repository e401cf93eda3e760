package algorithm

import "github.com/settle-sim/settle/netbuild"

var (
	errorRate = Key{Name: "inference.error_rate", Meaning: "The size of an error value's step.", Default: 0.5, Range: "(0, 2)"}
	dualRate  = Key{Name: "inference.dual_rate", Meaning: "How fast the multipliers follow the errors.", Default: 1, Range: "[0, 1e30)"}
)

func fewSteps(d *Defaults) { d.Steps = 20 }

func init() {
	energy := Traits{Energy: true, Nudges: true, Samples: true}
	for _, a := range []Algorithm{
		{Name: "pc", Traits: Traits{Nudges: true, Samples: true}},
		{Name: "pc-e", Keys: []Key{errorRate}},
		{Name: "bp", Traits: Traits{NoInference: true, Acyclic: true}},
		{Name: "eqprop", Traits: energy},
		{Name: "stdp", Traits: energy},
		{Name: "ipc", Defaults: fewSteps, Traits: Traits{FixedSteps: true}},
		{
			Name: "z-il", Defaults: func(d *Defaults) { d.Rate, d.HiddenLossWeight = 1, 1 },
			Reshape: (*netbuild.Graph).Levelled, Steps: (*netbuild.Graph).Levels,
			Traits: Traits{Acyclic: true, ForwardStart: true, LockStep: true, FixedSteps: true},
		},
		{Name: "fixed-prediction", Traits: Traits{Acyclic: true, ForwardStart: true}},
		{Name: "pc-alm", Keys: []Key{dualRate}, Defaults: fewSteps, Traits: Traits{FixedSteps: true}},
		{Name: "epc", Traits: Traits{Acyclic: true, ForwardStart: true, LockStep: true}},
	} {
		if err := Register(a); err != nil {
			panic(err)
		}
	}
}
