package netbuild

import (
	"cmp"
	"sync"

	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Sum is the node function ψ(Σ φ(a, w), b), whose φ and ψ are formulas.
const Sum = "sum"

var sumKind = &functionKind{
	name: Sum,
	keys: []string{"phi", "psi", "weights", "bias"}, resolve: resolveSum, parameters: countWeights,
	single: newSum[float32], double: newSum[float64],
}

// sumFormulas holds each φ and ψ once, however many nodes share it.
var sumFormulas sync.Map

func sumFormula(text, x, y string) (*formula.Formula, error) {
	key := [...]string{text, x, y}
	if f, ok := sumFormulas.Load(key); ok {
		return f.(*formula.Formula), nil
	}
	f, err := formula.Parse(text, x, y)
	if err == nil {
		sumFormulas.Store(key, f)
	}
	return f, err
}

func (n *Node) formulas() (phi, psi *formula.Formula, err error) {
	if phi, err = sumFormula(n.Phi, "a", "w"); err != nil {
		return nil, nil, n.Refuse("phi", "in the formula %.60q, at %v", n.Phi, err)
	}
	if psi, err = sumFormula(n.Psi, "s", "b"); err != nil {
		return nil, nil, n.Refuse("psi", "in the formula %.60q, at %v", n.Psi, err)
	}
	return phi, psi, nil
}

func resolveSum(n *Node) error {
	n.Phi, n.Psi = cmp.Or(n.Phi, "w*a"), cmp.Or(n.Psi, "s+b")
	_, _, err := n.formulas()
	return err
}

func newSum[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	phi, psi, _ := p.Node.formulas() // resolveSum has accepted them
	f := function.NewSum[T](p.Parents, p.Units, !p.Node.NoBias, phi, psi)
	return start(f, p.startingParameters(seed)...)
}
