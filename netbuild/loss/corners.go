package loss

import (
	"math"

	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// WatchCorners gives a block of so many units multipliers for each corner of its loss.
func (b *Block[T]) WatchCorners(l *Kind, units int) {
	if !l.hasCorners() {
		return
	}
	for range l.formula.Corners.Each {
		b.Corners = append(b.Corners, kink.NewCorner[T](units))
	}
}

func (k *Kind) hasCorners() bool { return k.formula != nil && k.formula.Corners != nil }

func (b *Block[T]) cornersOn() bool { return len(b.Corners) > 0 && b.Corners[0].On }

// cornerHead is a formula with abs, relu, min or max, whose slopes there are multipliers while those are on.
type cornerHead[T tensor.Float] struct{ formulaHead[T] }

func (h *cornerHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	if !b.cornersOn() {
		h.formulaHead.Compare(rows, b)
		return
	}
	corners := h.loss.formula.Corners
	for i, c := range b.Corners {
		place := corners.Each[i].Place
		if c.Free { // The spring must be as stiff as the rest of the loss, or the multiplier would creep.
			place = corners.Each[i].PlaceByCurvature
		}
		b.runWithSides(rows, place, 1, &c.Distance, &c.Push)
		tensor.Peak(rows, &b.Value, c.Scale)
		c.Pass(rows, T(h.weight))
	}
	b.runWithSides(rows, corners.Gradient, h.weight, &b.Own, &b.Delta)
	b.Prediction.PushBack(rows, &b.Delta, &b.Delta)
}

func (b *Block[T]) runWithSides(rows tensor.Rows, p *formula.Program, weight float64, first, second *tensor.Matrix[T]) {
	b.spans(rows, math.MaxInt32, func(value []T, at int) {
		sides := func(corner int) []T { return b.Corners[corner].Slope.Data[at:] }
		formula.RunWithSides(p, value, b.Prediction.Out.Data[at:], sides, weight, first.Data[at:], second.Data[at:])
	})
}

// Curvature adds that of the springs that hold a free value to its corners.
func (h *cornerHead[T]) Curvature(rows tensor.Rows, b *Block[T]) (byValue, byDrive float64) {
	byValue, byDrive = h.formulaHead.Curvature(rows, b)
	if !b.cornersOn() || !b.Corners[0].Free {
		return byValue, byDrive
	}
	springs := float64(len(b.Corners)) * max(h.weight, byValue)
	return byValue + springs, byDrive + springs*h.bend
}
