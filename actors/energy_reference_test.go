package actors_test

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors/node"
)

// energyReference is an energy network written densely, a sample at a time. Its state is reference.values.
type energyReference struct {
	*reference
	data []sample
}

var intervals = map[string][2]float64{"hard-sigmoid": {0, 1}, "hard-tanh": {-1, 1}}

func (r *energyReference) interval(j int) (low, high float64) {
	in := cmp.Or(intervals[r.Nodes[j].Activation], [2]float64{math.Inf(-1), math.Inf(1)})
	return in[0], in[1]
}

// start clamps the inputs. Other values start from zero, or are carried.
func (r *energyReference) start(batch []sample) {
	for r.data, r.rows = batch, len(batch); len(r.values) < r.rows; {
		r.values = append(r.values, blank(r.Graph))
	}
	for row := range batch {
		for j, n := range r.Nodes {
			if n.Input() {
				copy(r.values[row][j], batch[row][j])
			} else if r.Init != node.InitCarry {
				clear(r.values[row][j])
			}
		}
	}
}

// rates returns ρ(s) and ρ′(s).
func (r *energyReference) rates(s sample) (rho, slope sample) {
	rho, slope = blank(r.Graph), blank(r.Graph)
	for j, n := range r.Nodes {
		for u, x := range s[j] {
			rho[j][u], slope[j][u] = pointwise[cmp.Or(n.Activation, "identity")](x)
		}
	}
	return rho, slope
}

// eachWeight visits the weight between unit u of node j and unit i of its parent p.
func (r *energyReference) eachWeight(visit func(j, u, p, i int, name string, k int)) {
	for j, n := range r.Nodes {
		for _, parent := range n.Parents {
			p, _ := r.Index(parent)
			for k := range n.Size * r.Nodes[p].Size {
				visit(j, k/r.Nodes[p].Size, p, k%r.Nodes[p].Size, "weights."+parent, k)
			}
		}
	}
}

// force returns a row's F, and its ∂F/∂s less what points out of a hard activation's interval.
func (r *energyReference) force(row int, beta float64) (energy float64, g sample) {
	s := r.values[row]
	rho, slope := r.rates(s)
	g, input := blank(r.Graph), blank(r.Graph)
	r.eachWeight(func(j, u, p, i int, name string, k int) {
		w := r.theta[j][name][k]
		input[j][u] += w * rho[p][i]
		input[p][i] += w * rho[j][u]
		energy -= w * rho[j][u] * rho[p][i]
	})
	for _, j := range r.order {
		low, high := r.interval(j)
		for u, b := range r.theta[j]["bias"] {
			input[j][u], energy = input[j][u]+b, energy-b*rho[j][u]
		}
		for u, x := range s[j] {
			g[j][u], energy = x-slope[j][u]*input[j][u], energy+x*x/2
			if n := &r.Nodes[j]; n.Clamped {
				l, _, db := lossOf(n.Loss, r.data[row][j][u], x)
				g[j][u], energy = g[j][u]+beta*n.LossWeight*db, energy+beta*n.LossWeight*l
			}
			if x <= low && g[j][u] > 0 || x >= high && g[j][u] < 0 {
				g[j][u] = 0
			}
		}
	}
	return energy, g
}

// measure returns the residual, and the batch mean of F.
func (r *energyReference) measure(beta float64) (residual, energy float64) {
	for row := range r.rows {
		f, g := r.force(row, beta)
		residual, energy = max(residual, peak(g...)), energy+f/float64(r.rows)
	}
	return residual, energy
}

func (r *energyReference) step(beta float64) {
	for row := range r.rows {
		_, g := r.force(row, beta)
		for _, j := range r.order {
			low, high := r.interval(j)
			for u, x := range r.values[row][j] {
				r.values[row][j][u] = min(high, max(low, x-r.Rate*g[j][u]))
			}
		}
	}
}

func (r *energyReference) state() (copied []sample) {
	for _, s := range r.values[:r.rows] {
		c := slices.Clone(s)
		for j := range c {
			c[j] = slices.Clone(c[j])
		}
		copied = append(copied, c)
	}
	return copied
}

// addChange adds what SGD makes of the way from an earlier state to the present one.
func (r *energyReference) addChange(update parameters, earlier []sample, beta float64) {
	for row := range r.rows {
		a, _ := r.rates(earlier[row])
		b, _ := r.rates(r.values[row])
		scale := func(j int) float64 { return cmp.Or(r.Nodes[j].LearningRate, r.LearningRate) / beta / float64(r.rows) }
		r.eachWeight(func(j, u, p, i int, name string, k int) {
			change := b[j][u]*b[p][i] - a[j][u]*a[p][i]
			if r.Algorithm == "stdp" {
				change = (b[j][u]-a[j][u])*a[p][i] + a[j][u]*(b[p][i]-a[p][i])
			}
			update[j][name][k] += scale(j) * change
		})
		for j := range update {
			for u := range update[j]["bias"] {
				update[j]["bias"][u] += scale(j) * (b[j][u] - a[j][u])
			}
		}
	}
}

// settle takes every lock-step step of both phases, and returns the update.
func (r *energyReference) settle(beta float64) parameters {
	for range r.Steps {
		r.step(0)
	}
	update, earlier := r.theta.zeros(), r.state()
	for range r.NudgedSteps {
		if r.step(beta); r.Algorithm == "stdp" {
			r.addChange(update, earlier, beta)
			earlier = r.state()
		}
	}
	r.addChange(update, earlier, beta)
	return update
}
