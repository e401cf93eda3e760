package netbuild

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/netbuild/loss/properties"
	"github.com/settle-sim/settle/tensor"
)

// The forms of a dense node.
const (
	Post = "post" // μ = σ(b + Σ v Wᵀ)
	Pre  = "pre"  // μ = b + Σ σ(v) Wᵀ
)

// ImpliedActivation returns the activation that a loss goes with by default, or "" if it goes with any.
func ImpliedActivation(name string) string {
	if l := loss.Find(name); l != nil && len(l.Needs) > 0 {
		return l.Needs[0]
	}
	return ""
}

// NeedsData reports whether each batch must give n's values.
func (n *Node) NeedsData() bool { return n.Clamped && n.Loss != loss.Likelihood }

// resolve fills in n's defaults, and checks what can be checked without its neighbours.
func (n *Node) resolve() error {
	if err := n.resolveShape(); err != nil {
		return err
	}
	switch {
	case n.Name == "":
		return setting.Refuse("network.nodes", "a node has no name; give each one a name")
	case strings.ContainsAny(n.Name, ".=") || strings.TrimSpace(n.Name) != n.Name:
		return n.Refuse("name", "%q could not be told apart in overrides and model files; use no dot, = or outer space", n.Name)
	case n.Size < 0 || n.Size == 0 && !n.Windowed() || n.Size > MaxSize:
		return n.Refuse("size", "%d is not a size; use 1 to %d units", n.Size, MaxSize)
	case n.Input():
		return cmp.Or(n.checkInput(), n.resolveSkips())
	}
	if err := n.resolveFunction(); err != nil {
		return err
	}
	n.Form, n.Loss = cmp.Or(n.Form, Post), cmp.Or(n.Loss, loss.Squared)
	n.Activation = cmp.Or(n.Activation, ImpliedActivation(n.Loss), activation.Identity)
	n.Clamped = n.Clamped || n.Loss == loss.Likelihood
	if err := n.checkChoice("activation", n.Activation, activation.Names()...); err != nil {
		return err
	}
	if _, err := loss.Parse(n.Loss); err != nil {
		return n.Refuse("loss", "%v", err)
	}
	switch {
	case n.Bias != nil && n.Function == Conv && len(n.Bias) != n.Channels:
		return n.Refuse("bias", "there are %d numbers for %d channels; give one per channel", len(n.Bias), n.Channels)
	case n.Bias != nil && n.Function != Conv && len(n.Bias) != n.Size:
		return n.Refuse("bias", "there are %d numbers for %d units; give one per unit", len(n.Bias), n.Size)
	case !tensor.AllFinite(n.Bias):
		return n.Refuse("bias", "there is a NaN or an infinity; use finite numbers")
	}
	return cmp.Or(n.checkEnergy(), n.checkLoss(), n.resolveSkips())
}

// checkChoice refuses a name that is given, and is none of the known ones.
func (n *Node) checkChoice(key, name string, known ...string) error {
	if name == "" || slices.Contains(known, name) {
		return nil
	}
	return n.Refuse(key, "no %s %q; %s", key, name, suggest.Fix(name, known))
}

func (n *Node) checkInput() error {
	switch windowKey := n.strayKey("form", "phi", "psi", "components"); {
	case !n.Clamped:
		return n.Refuse("parents", "%q has neither parents nor data; give it one or the other", n.Name)
	case n.Weights != nil || n.Bias != nil:
		return n.Refuse("parents", "%q is an input, which has no parameters; give it parents or remove them", n.Name)
	case len(n.Connect) > 0:
		return n.Refuse("connect", "%q is an input, which has no synapses; move this key to its child", n.Name)
	case n.Activation != "" && n.Activation != activation.Identity:
		return n.Refuse("activation", "%q is an input, which predicts nothing; remove its activation, or use form: pre in its children", n.Name)
	case n.Loss != "" && n.Loss != loss.Squared:
		return n.Refuse("loss", "%q is an input, which predicts nothing; remove its loss", n.Name)
	case windowKey != "":
		return n.Refuse(windowKey, "%q is an input, which predicts nothing; remove this key, and give its layout in shape", n.Name)
	}
	return nil
}

func (n *Node) checkLoss() error {
	needs := loss.Find(n.Loss).Needs
	switch {
	case n.Hidden() && unbounded(n.Loss) != "":
		return n.Refuse("loss", "%.60q is unbounded below, so the energy has no minimum over a hidden value: %s; use a loss with a lower bound",
			n.Loss, unbounded(n.Loss))
	case len(needs) == 0:
		return nil
	case n.Hidden():
		return n.Refuse("loss", "%s has no minimum over a hidden value; use it on an output, and squared, huber, log-cosh or quartic here", n.Loss)
	case n.Form == Pre:
		return n.Refuse("form", "%s takes the logarithm of a prediction, which under form: pre can be negative; use form: post", n.Loss)
	case !slices.Contains(needs, n.Activation):
		return n.Refuse("activation", "%s takes the logarithm of a prediction, which %s can put out of range; use %s",
			n.Loss, n.Activation, strings.Join(needs, " or "))
	case n.Size == 1 && n.Activation == activation.Softmax:
		return n.Refuse("loss", "softmax over one unit is always 1, so nothing is learned; use binary-cross-entropy, or a unit per class")
	}
	return nil
}

// bounds holds what unbounded has found, by loss.
var bounds sync.Map

// unbounded returns why a formula or a registered loss has no lower bound, or "".
func unbounded(name string) string {
	l := loss.Find(name)
	if !l.Custom {
		return ""
	}
	reason, known := bounds.Load(l)
	if !known {
		reason = properties.Unbounded(l.Pointwise)
		bounds.Store(l, reason)
	}
	return reason.(string)
}

func (n *Node) checkWeights(parent *Node) error {
	w, given := n.Weights[parent.Name]
	if !given {
		return nil
	}
	rows, cols, layout := n.WeightRows(), n.weightColumns(parent.Size), "size × parent size"
	if n.Function == Conv {
		layout = "channels × (parent's channels · kernel²)"
	}
	if len(w) != rows {
		return n.Refuse("weights", "those from %q have %d rows; give %d × %d, %s", parent.Name, len(w), rows, cols, layout)
	}
	for u, row := range w {
		if len(row) != cols {
			return n.Refuse("weights", "row %d of those from %q has %d numbers; give %d × %d, %s",
				u+1, parent.Name, len(row), rows, cols, layout)
		}
		if !tensor.AllFinite(row) {
			return n.Refuse("weights", "row %d of those from %q has a NaN or an infinity; use finite numbers", u+1, parent.Name)
		}
		if err := n.checkAbsent(parent.Name, u, row); err != nil {
			return err
		}
	}
	return nil
}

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
