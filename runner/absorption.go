package runner

import (
	"fmt"

	"github.com/settle-sim/settle/actors"
)

// absorption follows how much of the outputs' error the hidden values take up; see docs/mathematics.md. Checkpoints store it.
type absorption struct {
	Weight float64 `yaml:"weight,omitempty"` // the largest automatic one, in the last batch
	// Under fixed weights: the epoch with the lowest forward loss, and the last one.
	Lowest, Last forwardLoss `yaml:",omitempty,flow"`
}

// forwardLoss is an epoch's loss before settling, and its energy afterwards.
type forwardLoss struct{ Loss, Energy float64 }

// Noise moves the forward loss and the energy together, so a small climb of one counts where the other has halved.
const climb, fall = 1.01, 0.5

func (t *training) noteWeight(outcome *actors.Outcome) {
	t.Absorption.Weight = 0
	for i := range t.graph.Nodes {
		if t.graph.Nodes[i].AutoWeight && t.experiment.Infers() {
			t.Absorption.Weight = max(t.Absorption.Weight, outcome.Nodes[i].Weight)
		}
	}
}

func (a *absorption) endEpoch(w *work) {
	if w.Stalled == w.Batches {
		return
	}
	a.Last = forwardLoss{w.perSample(w.ForwardLoss), w.perSample(w.Energy)}
	if a.Lowest == (forwardLoss{}) || a.Last.Loss < a.Lowest.Loss {
		a.Lowest = a.Last
	}
}

// warnings says so if learning has lowered the energy at the cost of the predictions.
func (a *absorption) warnings() []string {
	if !(a.Lowest.Loss > 0 && a.Last.Loss > climb*a.Lowest.Loss && a.Last.Energy < fall*a.Lowest.Energy) {
		return nil
	}
	return []string{fmt.Sprintf("the forward loss on the training rows rose from %.3g to %.3g while the energy fell from %.3g to %.3g, so "+
		"the hidden values absorb the error; set network.hidden_loss_weight=auto with inference.rate=auto, or a larger weight",
		a.Lowest.Loss, a.Last.Loss, a.Lowest.Energy, a.Last.Energy)}
}
