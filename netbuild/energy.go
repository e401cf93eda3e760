package netbuild

import (
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
)

// checkEnergy refuses the settings of a predicting node that have no meaning in an energy network.
func (n *Node) checkEnergy() error {
	switch {
	case !n.Energy:
	case n.Function != Dense:
		return n.Refuse("function", "an energy network's edges are symmetric weights, so its nodes are dense; remove this key")
	case n.Form == Pre:
		return n.Refuse("form", "in an energy network each node applies its activation to its own value; remove this key")
	case n.Hidden() && n.Loss != loss.Squared:
		return n.Refuse("loss", "the hidden nodes of an energy network have no loss; remove it")
	case n.Hidden() && n.LossWeight != 1:
		return n.Refuse("loss_weight", "the hidden nodes of an energy network have no loss; remove its weight")
	case ImpliedActivation(n.Loss) != "":
		return n.Refuse("loss", "%s needs a probability, and an energy network's output is a free value; use squared", n.Loss)
	case n.Activation == activation.Softmax:
		return n.Refuse("activation", "an energy network needs an activation of each unit alone; use hard-sigmoid, sigmoid or tanh")
	}
	return nil
}
