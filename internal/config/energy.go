package config

import (
	"cmp"

	"github.com/settle-sim/settle/netbuild/loss"
)

// energyBeta is small enough that a negative nudge leaves an output's energy convex.
const energyBeta = 0.25

func (e *Resolved) Energy() bool { return e.Network.Kind == "energy" }

// DefaultEnergy replaces the defaults that are meant for predictive networks.
func (e *Resolved) DefaultEnergy() {
	if !e.Energy() {
		return
	}
	usual, net, in := NewExperiment(), &e.Network, &e.Inference
	ReplaceDefault(e, "algorithm", &e.Algorithm, usual.Algorithm, "eqprop")
	in.Beta, in.NudgedSteps = cmp.Or(in.Beta, new(energyBeta)), cmp.Or(in.NudgedSteps, new(in.Steps))
	if len(net.Nodes) == 0 {
		ReplaceDefault(e, "network.activation", &net.Activation, usual.Network.Activation, "hard-sigmoid")
		ReplaceDefault(e, "network.hidden_loss_weight", &net.HiddenLossWeight, usual.Network.HiddenLossWeight, 1)
		net.Loss = cmp.Or(net.Loss, loss.Squared)
	}
}

// ReplaceDefault changes a setting that the user has neither written nor set.
func ReplaceDefault[V comparable](e *Resolved, key string, setting *V, usual, better V) {
	if !e.origins.Has(key) && *setting == usual {
		*setting = better
	}
}

func (in *Inference) BetaOrDefault() float64    { return *cmp.Or(in.Beta, new(1.0)) }
func (in *Inference) NudgedStepsOrDefault() int { return *cmp.Or(in.NudgedSteps, &in.Steps) }

// Detects reports whether phases can end in equilibrium.
func (in *Inference) Detects() bool { return in.Tolerance != 0 && in.Temperature == 0 }
