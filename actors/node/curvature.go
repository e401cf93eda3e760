package node

import (
	"math"

	"github.com/settle-sim/settle/tensor"
)

// A node bounds, from local information, how fast its gradient changes with its value:
//
//	w_j ℓ″ + Σ_children k w_k ℓ″ · (free parents of k) · ‖W_kj‖₂²
//
// In an energy network an edge adds ρ′ ‖W‖₂ at both of its ends instead. Each child sends its share with its feedback.
// rate: auto is the inverse of the bound, and tolerance: auto takes from it what the precision can resolve.

// curvatureShares is what a node needs to tell its parents their shares.
type curvatureShares struct {
	byDrive  float64     // the curvature of the node's own term
	gains    []float64   // by parent
	compared tensor.Rows // since the last update

	wanted      bool
	comparisons uint32  // in this phase
	magnitude   float64 // of the numbers that make up its error
}

// fading is how much of a measured curvature is remembered from one comparison to the next.
const fading = 0.9

func (a *activity[T]) beginCurvature() {
	a.shares.wanted = a.pace.Relaxes() && !a.traits.has(Idle) && (a.Settings.Rate == Auto || a.Settings.Tolerance == Auto)
	a.Curvature.Own, a.shares.byDrive, a.shares.comparisons = 0, 0, 0
}

// estimateGains finds, once a phase, how much each edge magnifies a curvature.
func (a *activity[T]) estimateGains() {
	if !a.shares.wanted || a.traits.has(Relays) {
		return
	}
	gains, free := tensor.Filled(a.shares.gains, len(a.FixedParents), 0), 0.0
	for p, fixed := range a.FixedParents {
		if !fixed {
			gains[p] = a.Synapses.function.Gain(p)
			free++
		}
	}
	for p := range gains {
		if a.traits.has(Symmetric) {
			gains[p] = math.Sqrt(gains[p])
		} else {
			gains[p] *= free
		}
	}
	a.shares.gains = gains
}

// updateCurvature takes in the rows that have just been compared.
func (a *activity[T]) updateCurvature() {
	if c := &a.shares; c.compared != nil {
		byValue, byDrive := a.term.Curvature(&a.State, c.compared)
		c.compared = nil
		a.Curvature.Own, c.byDrive = max(byValue, fading*a.Curvature.Own), max(byDrive, fading*c.byDrive)
		a.updateMagnitude()
	}
}

// shareOf returns the node's share of a parent's curvature.
func (a *activity[T]) shareOf(parent int) float64 {
	switch {
	case !a.shares.wanted:
		return 0
	case a.traits.has(Relays): // A product of bounds would grow with the depth far faster than the truth, so a layer counts as 1.
		return a.Curvature.Total - a.Curvature.Own
	}
	return a.shares.byDrive * a.shares.gains[parent]
}

// totalCurvature brings the bound up to date.
func (a *activity[T]) totalCurvature() {
	if !a.shares.wanted {
		return
	}
	total := a.Curvature.Own
	if a.traits.has(Symmetric) {
		for p := range a.shares.gains {
			total += a.shareOf(p)
		}
	}
	if !a.traits.has(ShowsFirstValue) {
		total = a.addShares(total, func(l *link[T]) float64 { return l.curvature })
	}
	a.Curvature.Total = total
	// A node that steps d times before it hears the effect of the first meets its children's shares d + 1 times over.
	// Its own term is never out of date.
	a.Curvature.Delayed = total + float64(a.mostStaleness)*(total-a.Curvature.Own)
}
