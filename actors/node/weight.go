package node

import (
	"math"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Settling lets the hidden values absorb some of an output's error. Learning can lower the energy by raising that share
// in place of predicting better, and under a fixed hidden weight it does. An output sees the share directly, as the drop
// from its error after the forward pass to that at equilibrium. Under hidden_loss_weight: auto it asks for a weight that
// keeps the share small. The request rides on the feedback, and hidden nodes pass it on and adopt it when they learn.
const (
	// StartingWeight is the least automatic weight. One only ever doubles, so noise does not make it wander.
	StartingWeight = 100
	mostAbsorbed   = 0.01
	rowsToJudge    = 128
	mostDoublings  = 3 // at once
	// Under waves a node holds its error itself. Otherwise that is v − μ, whose digits a large weight wears away.
	heaviestInWaves, heaviest = StartingWeight << 13, StartingWeight << 3
)

// WeightForDepth returns the first weight of a graph with so many hidden nodes in a row. Each absorbs about as much.
func (s *Settings) WeightForDepth(depth int) float64 {
	return s.doubled(StartingWeight, math.Ceil(math.Log2(max(1, float64(depth)/2))))
}

func (s *Settings) doubled(weight, times float64) float64 {
	if s.Waves {
		return min(weight*math.Exp2(times), heaviestInWaves)
	}
	return min(weight*math.Exp2(times), heaviest)
}

// weightControl is the state behind that, which lasts for the run.
type weightControl[T tensor.Float] struct {
	asked T // the weight that this output asks for, or that this hidden node has adopted; 0 until it is raised
	// At an output: the squared errors at the start and at the end of the phases since it last judged, and their rows.
	// Negative rows count the batches to skip, which start before the hidden nodes have adopted the request.
	first, last, rows T
}

// adaptsWeight reports whether the first error of this phase is that of a forward pass, and the weights may change.
func (a *activity[T]) adaptsWeight() bool {
	return a.Settings.FirstWeight != 0 && a.Mode == messages.Infer
}

// beginWeight gives the node the weight of this phase.
func (a *activity[T]) beginWeight() {
	described, weight := a.Part.Node, a.Part.Node.LossWeight
	a.askedWeight = max(float32(a.Synapses.weight.asked), float32(a.Settings.FirstWeight))
	if described.AutoWeight && a.Mode != messages.Complete {
		weight = max(weight, float64(a.askedWeight))
	}
	if weight != a.Weight && !described.Input() {
		a.setWeight(weight)
	}
}

func (a *activity[T]) setWeight(weight float64) {
	a.Weight, a.Loss = weight, netbuild.NewHead[T](a.Part, weight)
	if a.watched != nil {
		a.watched.Head, a.Loss = a.Loss, a.watched
	}
}

// hearWeights takes in the children's requests. Paces call it where all have answered, so that lock-step repeats.
func (a *activity[T]) hearWeights() {
	for c := range a.fromChildren {
		a.askedWeight = max(a.askedWeight, a.children[c].weight)
	}
}

// noteForwardPass follows the first prediction. An output keeps its error, or under fixed weights its loss, for its user.
func (a *activity[T]) noteForwardPass() {
	s := a.Settings
	if !a.Clamped || a.Mode != messages.Infer || s.Init != InitForward || s.Tolerance == 0 || !a.pace.Relaxes() {
		return
	}
	a.refresh()
	if a.adaptsWeight() {
		a.await()
		a.firstError = float64(a.squaredError())
	} else {
		a.forwardLoss = a.mean(energyStage)
	}
}

// squaredError returns Σ δ² over the batch.
func (a *activity[T]) squaredError() T {
	tensor.Dot(a.All, &a.Delta, &a.Delta, a.Scratch)
	return tensor.VecSum(a.Scratch)
}

// weightNews is what a batch adds to the control of the weight. Replicas add theirs up.
type weightNews[T tensor.Float] [4]T

// The places in it: an output's squared errors and their rows, and the weight that a hidden node is to adopt.
const firstErrors, lastErrors, judgedRows, adopted = 0, 1, 2, 3

func (a *activity[T]) weightNews() (news weightNews[T]) {
	switch {
	case !a.adaptsWeight() || a.spareRow:
	case a.Clamped:
		news[firstErrors], news[lastErrors], news[judgedRows] = T(a.firstError), a.squaredError(), T(len(a.All))
	case a.Part.Replica == 0: // All copies hear the same request.
		a.hearWeights()
		news[adopted] = T(a.askedWeight)
	}
	return news
}

// learn follows the learning of the parameters.
func (c *weightControl[T]) learn(news weightNews[T], s *Settings) {
	switch {
	case news[judgedRows] == 0:
		c.asked = max(c.asked, news[adopted])
	case c.rows < 0:
		c.rows++
	default:
		c.first, c.last, c.rows = c.first+news[firstErrors], c.last+news[lastErrors], c.rows+news[judgedRows]
		if c.rows >= rowsToJudge {
			c.judge(s)
		}
	}
}

func (c *weightControl[T]) judge(s *Settings) {
	absorbed := 1 - math.Sqrt(float64(c.last/c.first))
	*c = weightControl[T]{asked: c.asked}
	if !(absorbed > mostAbsorbed) {
		return
	}
	doublings := min(math.Ceil(math.Log2(absorbed/mostAbsorbed)), mostDoublings)
	c.asked, c.rows = T(s.doubled(max(float64(c.asked), s.FirstWeight), doublings)), T(1-2*s.InFlight)
}
