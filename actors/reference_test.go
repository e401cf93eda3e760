package actors_test

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild"
)

// The reference is the mathematics written densely, a sample at a time. It shares no arithmetic with the nodes.

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func ramp(x, leak float64) (y, slope float64) {
	if x > 0 {
		return x, 1
	}
	return leak * x, leak
}

func clip(x, low float64) (y, slope float64) {
	if x < low || x > 1 {
		return max(low, min(x, 1)), 0
	}
	return x, 1
}

var pointwise = map[string]func(x float64) (y, slope float64){
	"identity":     func(x float64) (_, _ float64) { return x, 1 },
	"tanh":         func(x float64) (_, _ float64) { y := math.Tanh(x); return y, 1 - y*y },
	"sigmoid":      func(x float64) (_, _ float64) { return logistic(x), logistic(x) * logistic(-x) },
	"relu":         func(x float64) (_, _ float64) { return ramp(x, 0) },
	"leaky-relu":   func(x float64) (_, _ float64) { return ramp(x, 0.01) },
	"silu":         func(x float64) (_, _ float64) { return x * logistic(x), logistic(x) * (1 + x*logistic(-x)) },
	"softplus":     func(x float64) (_, _ float64) { return math.Log1p(math.Exp(x)), logistic(x) },
	"hard-sigmoid": func(x float64) (_, _ float64) { return clip(x, 0) },
	"hard-tanh":    func(x float64) (_, _ float64) { return clip(x, -1) },
	"hard-sigmoid-wide": func(x float64) (_, _ float64) {
		y, slope := clip(x/6+0.5, 0)
		return y, slope / 6
	},
	"gelu-erf": func(x float64) (_, _ float64) {
		share := (1 + math.Erf(x/math.Sqrt2)) / 2
		return x * share, share + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi)
	},
	"gelu": func(x float64) (_, _ float64) {
		c := math.Sqrt(2 / math.Pi)
		t := math.Tanh(c * (x + 0.044715*x*x*x))
		return x * (1 + t) / 2, (1+t)/2 + x*(1-t*t)*c*(1+3*0.044715*x*x)/2
	},
}

// activate returns σ(x), its slopes, and the function that turns a gradient by σ(x) into the gradient by x.
func activate(name string, x []float64) (y, slope []float64, back func([]float64) []float64) {
	y, slope = make([]float64, len(x)), make([]float64, len(x))
	var total float64
	for u := range x {
		if name == "softmax" {
			y[u] = math.Exp(x[u] - slices.Max(x))
			total += y[u]
		} else {
			y[u], slope[u] = pointwise[name](x[u])
		}
	}
	if name == "softmax" {
		for u := range y {
			y[u] /= total
		}
		slope = y
	}
	return y, slope, func(dy []float64) []float64 {
		dx, mean := make([]float64, len(x)), 0.0
		if name == "softmax" {
			for u := range y {
				mean += y[u] * dy[u]
			}
		}
		for u := range dx {
			dx[u] = slope[u] * (dy[u] - mean)
		}
		return dx
	}
}

// lossOf returns ℓ(a, b) and its derivatives. Losses that only outputs have leave out the one by a.
func lossOf(name string, a, b float64) (l, da, db float64) {
	switch e := a - b; {
	case name == "squared", name == "huber" && math.Abs(e) <= 1:
		return e * e / 2, e, -e
	case name == "huber":
		return math.Abs(e) - 0.5, math.Copysign(1, e), -math.Copysign(1, e)
	case name == "quartic":
		return math.Pow(e, 4), 4 * e * e * e, -4 * e * e * e
	case name == "log-cosh":
		return math.Log(math.Cosh(e)), math.Tanh(e), -math.Tanh(e)
	case name == "cross-entropy":
		return -a * math.Log(b), 0, -a / b
	case name == "binary-cross-entropy":
		return -a*math.Log(b) - (1-a)*math.Log(1-b), 0, (1-a)/(1-b) - a/b
	case name == "likelihood":
		return -math.Log(b), 0, -1 / b
	}
	panic("the reference has no loss " + name)
}

// sample holds a vector for each node, and parameters each node's arrays by name.
type (
	sample     [][]float64
	parameters []map[string][]float64
)

func (p parameters) zeros() parameters {
	z := make(parameters, len(p))
	for j := range p {
		z[j] = map[string][]float64{}
		for name, array := range p[j] {
			z[j][name] = make([]float64, len(array))
		}
	}
	return z
}

type reference struct {
	*netbuild.Graph
	node.Settings
	order []int // the nodes that have parents, parents first

	theta, means, squares parameters
	updates               int
	// values and errors have a sample for each row of the longest batch so far.
	values, errors []sample
	byError        bool     // gradients are by e, as the steps of waves take them
	multipliers    []sample // pc-alm's λ
	rows           int

	// See kinks_test.go.
	row        int // at hand
	kinkWithin float64
	free       []freeSlope
}

func newReference(g *netbuild.Graph, s node.Settings, theta parameters) *reference {
	r := &reference{Graph: g, Settings: s, theta: theta, means: theta.zeros(), squares: theta.zeros()}
	visited := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if j, _ := g.Index(name); !visited[name] && !g.Nodes[j].Input() {
			visited[name] = true
			for _, parent := range g.Nodes[j].Parents {
				visit(parent)
			}
			r.order = append(r.order, j)
		}
	}
	for _, n := range g.Nodes {
		visit(n.Name)
	}
	return r
}

func blank(g *netbuild.Graph) sample {
	s := make(sample, len(g.Nodes))
	for j, n := range g.Nodes {
		s[j] = make([]float64, n.Size)
	}
	return s
}

// predict returns μ_j, and the function that takes a gradient by μ_j and adds those by the parents and the parameters.
func (r *reference) predict(j int, v sample) (mu []float64, back func(dmu []float64, g sample, dtheta parameters)) {
	n := &r.Nodes[j]
	before, after := "identity", n.Activation
	if n.Form == "pre" {
		before, after = after, before
	}
	drive := make([]float64, n.Size)
	copy(drive, r.theta[j]["bias"])
	for _, parent := range n.Parents {
		p, _ := r.Index(parent)
		in, _, _ := activate(before, v[p])
		for k, w := range r.theta[j]["weights."+parent] {
			drive[k/len(in)] += w * in[k%len(in)]
		}
	}
	mu, toDrive := r.activateAt(j, -1, after, drive)
	return mu, func(dmu []float64, g sample, dtheta parameters) {
		delta := toDrive(dmu)
		for u := range dtheta[j]["bias"] {
			dtheta[j]["bias"][u] += delta[u] / float64(r.rows)
		}
		for _, parent := range n.Parents {
			p, _ := r.Index(parent)
			in, toValue := r.activateAt(j, p, before, v[p])
			din, dw := make([]float64, len(in)), dtheta[j]["weights."+parent]
			for k, w := range r.theta[j]["weights."+parent] {
				din[k%len(in)] += w * delta[k/len(in)]
				dw[k] += in[k%len(in)] * delta[k/len(in)] / float64(r.rows)
			}
			for i, d := range toValue(din) {
				g[p][i] += d
			}
		}
	}
}

// sweep sets hidden values, and free outputs too, to their predictions.
func (r *reference) sweep(v sample, freeOutputs bool) {
	for _, j := range r.order {
		if freeOutputs || r.Nodes[j].Hidden() {
			v[j], _ = r.predict(j, v)
		}
	}
}

// seen returns the values from which predictions are made.
func (r *reference) seen(v sample) sample {
	if r.Algorithm == "fixed-prediction" {
		v = slices.Clone(v)
		r.sweep(v, false)
	}
	return v
}

// energy is the batch mean of L.
func (r *reference) energy() (sum float64) {
	for _, v := range r.values[:r.rows] {
		if r.Algorithm == "bp" {
			r.sweep(v, false)
		}
		for _, j := range r.order {
			mu, _ := r.predict(j, r.seen(v))
			for u := range mu {
				l, _, _ := lossOf(r.Nodes[j].Loss, v[j][u], mu[u])
				sum += r.Nodes[j].LossWeight * l / float64(r.rows)
			}
		}
	}
	return sum
}

// gradients returns a row's g and v − μ − ε, each 0 where it moves nothing, and adds the row's share to dtheta.
func (r *reference) gradients(row int, dtheta parameters) (g, lag sample) {
	r.row = row
	v, eps, seen := r.values[row], r.errors[row], r.seen(r.values[row])
	g, lag = blank(r.Graph), blank(r.Graph)
	for _, j := range slices.Backward(r.order) {
		n := &r.Nodes[j]
		mu, back := r.predict(j, seen)
		dmu := make([]float64, n.Size)
		for u := range mu {
			_, da, db := lossOf(n.Loss, v[j][u], mu[u])
			if r.Algorithm == "pc-e" && n.Loss == "squared" {
				da, db, lag[j][u] = eps[j][u], -eps[j][u], v[j][u]-mu[u]-eps[j][u]
			}
			if r.Algorithm == "bp" && n.Hidden() {
				dmu[u] = g[j][u]
			} else {
				g[j][u], dmu[u] = g[j][u]+n.LossWeight*da, n.LossWeight*db
			}
			if r.Algorithm == "pc-alm" {
				g[j][u], dmu[u] = g[j][u]+r.multipliers[row][j][u], dmu[u]-r.multipliers[row][j][u]
			}
			if r.byError && n.Hidden() { // v = μ + e, so μ takes the value's gradient too.
				dmu[u] += g[j][u]
			}
		}
		back(dmu, g, dtheta)
	}
	for j, n := range r.Nodes {
		if n.Clamped || r.Algorithm == "bp" {
			clear(g[j])
		}
	}
	return g, lag
}

func peak(vectors ...[]float64) (most float64) {
	for _, vector := range vectors {
		for _, x := range vector {
			most = max(most, math.Abs(x))
		}
	}
	return most
}

// measure returns the residual, and the batch mean of ∂L/∂θ.
func (r *reference) measure() (residual float64, dtheta parameters) {
	dtheta = r.theta.zeros()
	for row := range r.rows {
		g, lag := r.gradients(row, dtheta)
		residual = max(residual, peak(g...), peak(lag...))
	}
	return residual, dtheta
}

// start clamps a batch, and starts the hidden values.
func (r *reference) start(batch []sample) {
	for r.rows = len(batch); len(r.values) < r.rows; {
		r.values, r.errors = append(r.values, blank(r.Graph)), append(r.errors, blank(r.Graph))
	}
	r.multipliers = nil
	for row, data := range batch {
		r.multipliers = append(r.multipliers, blank(r.Graph))
		if r.Algorithm == "pc" && r.Beta != 1 {
			data = r.nudge(data)
		}
		if r.Init != node.InitCarry {
			r.values[row], r.errors[row] = blank(r.Graph), blank(r.Graph)
		}
		for j, n := range r.Nodes {
			if n.Clamped {
				copy(r.values[row][j], data[j])
			}
		}
		if r.Init == node.InitForward || r.Algorithm == "bp" {
			r.sweep(r.values[row], false)
		}
	}
}

// settle takes all the lock-step steps. Each actor of a split node rests by its own units.
func (r *reference) settle() {
	unused := r.theta.zeros()
	for row := range r.rows {
		velocity := blank(r.Graph)
		for range r.Steps {
			g, lag := r.gradients(row, unused)
			for j, n := range r.Nodes {
				width := cmp.Or(n.Split, n.Size)
				if n.Activation == "softmax" && n.Form == "post" {
					width = n.Size
				}
				for u := range n.Size {
					from := u / width * width
					if to := min(from+width, n.Size); r.Tolerance > 0 && peak(g[j][from:to], lag[j][from:to]) <= r.Tolerance {
						velocity[j][u] = 0
						continue
					}
					velocity[j][u] = r.Momentum*velocity[j][u] + g[j][u]
					r.values[row][j][u] -= r.Rate * velocity[j][u]
					r.errors[row][j][u] += r.Own["inference.error_rate"] * lag[j][u]
				}
			}
		}
	}
}

// learn takes the optimizer's step, and returns what it added.
func (r *reference) learn(schedule float64) parameters {
	_, change := r.measure()
	r.updates++
	for j := range change {
		rate := schedule * cmp.Or(r.Nodes[j].LearningRate, r.LearningRate)
		for name, gradient := range change[j] {
			p, m, s := r.theta[j][name], r.means[j][name], r.squares[j][name]
			for i, g := range gradient {
				if r.Algorithm == "pc" {
					g /= r.Beta
				}
				decay := r.WeightDecay * p[i]
				if r.Optimizer == "adam" {
					g, decay = g+decay, 0
				}
				if t := float64(r.updates); r.Optimizer != "sgd" {
					m[i], s[i] = 0.9*m[i]+0.1*g, 0.999*s[i]+0.001*g*g
					g = m[i] / (1 - math.Pow(0.9, t)) / (math.Sqrt(s[i]/(1-math.Pow(0.999, t))) + 1e-8)
				}
				gradient[i] = -rate * (g + decay)
				p[i] += gradient[i]
			}
		}
	}
	return change
}
