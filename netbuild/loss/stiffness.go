package loss

import (
	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/tensor"
)

// Stiffness writes each unit's ∂²(w ℓ)/∂v² to dst, which is stored without gaps. It changes nothing in the block.
func Stiffness[T tensor.Float](k *Kind, weight float64, rows tensor.Rows, b *Block[T], dst *tensor.Matrix[T]) {
	var unused [piece]T
	b.spans(rows, piece, func(value []T, at int) {
		mu, stiffness := b.Prediction.Out.Data[at:], dst.Data[at:]
		if k.formula != nil {
			formula.Run(k.formula.Curvature, value, mu, weight, stiffness, unused[:])
			return
		}
		for u, v := range value {
			here, _ := k.Gradient(float64(v), float64(mu[u]))
			near, _ := k.Gradient(float64(v)+nudge, float64(mu[u]))
			stiffness[u] = T(weight * (near - here) / nudge)
		}
	})
}
