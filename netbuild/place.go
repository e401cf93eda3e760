package netbuild

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
)

// The costs that placement weighs, in multiplications per inference step. docs/distributed.md has the measurements.
const (
	unitCost  = 100     // the element-wise passes over one unit of one row
	actorCost = 80_000  // an actor's turn
	byteCost  = 100     // at each end of a link between workers
	linkCost  = 140_000 // its messages
	// stepsPerBatch spreads what is done once a batch: learning, and the share of parents that do not move.
	stepsPerBatch = 20
)

// Placement says which worker holds each actor.
type Placement struct {
	Worker []int // by part, from 0

	layout  *Layout
	batch   float64
	work    []float64 // by part
	loads   []float64 // by worker: its parts' work, and their links to other workers
	members []int
}

// Place spreads the actors over workers, giving each at least one if there are enough. It cuts an order of them into
// stretches of equal work, and then moves single actors while that lowers the sum of the workers' squared loads, which
// both evens them out and keeps heavy edges local.
func (g *Graph) Place(workers, batch int) (*Placement, error) {
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.Worker < 0 || n.Worker > workers {
			return nil, n.Refuse("worker", "there is no worker %d; use 1 to %d", n.Worker, workers)
		}
	}
	p := &Placement{layout: g.Cut(), batch: float64(batch)}
	for i := range g.Nodes {
		for part := p.layout.First[i]; part < p.layout.First[i+1]; part++ {
			p.work = append(p.work, g.work(i, &p.layout.Parts[part], p.batch))
		}
	}
	var tried []*Placement
	for _, order := range g.orders(p.layout) {
		own := *p
		own.loads, own.members = make([]float64, workers), make([]int, workers)
		own.stretch(order)
		const mostPasses = 8
		for pass := 0; pass < mostPasses && own.refine(); pass++ {
		}
		tried = append(tried, &own)
	}
	return slices.MinFunc(tried, func(a, b *Placement) int { return cmp.Compare(floats.Norm(a.loads, 2), floats.Norm(b.loads, 2)) }), nil
}

func (g *Graph) work(node int, part *Part, batch float64) float64 {
	n := part.Node
	if n.Input() {
		return actorCost / stepsPerBatch
	}
	free := 0
	for k, p := range g.parents[node] {
		if g.Nodes[p].Free() {
			free += part.Parents[k].Size
		}
	}
	products := 2 * functions.Find(n.Function).parameters(n, part.branch().Parents) / float64(n.Size)
	if n.Windowed() { // Every cell of a channel uses all its weights.
		products *= volume(n.Shape[1:]...)
	}
	return actorCost + batch*float64(part.Units)*(unitCost+products*(float64(free)/float64(max(1, fanIn(part.Parents)))+1.0/stepsPerBatch))
}

// traffic is what a part's port costs at each end, if it leads to another worker.
func (p *Placement) traffic(part, port int) float64 {
	parent := &p.layout.Parts[part]
	if port < len(parent.Inlets) {
		parent = &p.layout.Parts[p.layout.Wires[part][port].Part]
	}
	const valueAndFeedback, elementBytes = 2, 4
	cost := linkCost + valueAndFeedback*elementBytes*byteCost*p.batch*float64(p.layout.Parts[part].Width(port))
	if !parent.Node.Free() {
		return cost / (valueAndFeedback * stepsPerBatch)
	}
	return cost
}

func (p *Placement) stretch(order []int) {
	var total, passed float64
	unpinned := 0
	p.Worker = make([]int, len(p.work))
	for part, work := range p.work {
		if p.Worker[part] = p.layout.Parts[part].Node.Worker - 1; p.Worker[part] < 0 {
			total, unpinned = total+work, unpinned+1
		} else {
			p.members[p.Worker[part]]++
		}
	}
	at, last := 0, len(p.loads)-1
	for _, part := range order {
		if work := p.work[part]; p.Worker[part] < 0 {
			full := passed+work/2 > total*float64(at+1)/float64(len(p.loads))
			for at < last && p.members[at] > 0 && (full || unpinned <= last-at) {
				at, full = at+1, false
			}
			p.Worker[part], passed, unpinned = at, passed+work, unpinned-1
			p.members[at]++
		}
	}
	for part, worker := range p.Worker {
		p.loads[worker] += p.work[part]
		for port, end := range p.layout.Wires[part] {
			if p.Worker[end.Part] != worker {
				p.loads[worker] += p.traffic(part, port)
			}
		}
	}
}

// refine offers each part to the workers of its neighbours and to the lightest, and reports whether any moved.
func (p *Placement) refine() (moved bool) {
	ties := make([]float64, len(p.loads)) // the part's traffic with each worker
	var offers []int
	for part, from := range p.Worker {
		if p.members[from] == 1 || p.layout.Parts[part].Node.Worker != 0 {
			continue
		}
		all := 0.0
		offers = append(offers[:0], slices.Index(p.loads, slices.Min(p.loads)))
		for port, end := range p.layout.Wires[part] {
			worker, traffic := p.Worker[end.Part], p.traffic(part, port)
			if ties[worker] == 0 {
				offers = append(offers, worker)
			}
			ties[worker], all = ties[worker]+traffic, all+traffic
		}
		// burden is what holding the part adds to a worker's load.
		burden := func(worker int) float64 { return p.work[part] + all - 2*ties[worker] }
		p.loads[from] -= burden(from)
		to := slices.MinFunc(slices.Insert(offers, 0, from), func(a, b int) int {
			return cmp.Compare(burden(a)*(2*p.loads[a]+burden(a)), burden(b)*(2*p.loads[b]+burden(b)))
		})
		p.loads[to] += burden(to)
		p.members[from]--
		p.members[to]++
		p.Worker[part], moved = to, moved || to != from
		clear(ties)
	}
	return moved
}

// String shows each worker's share of the estimated load, and its nodes.
func (p *Placement) String() string {
	const mostWorkers, mostNodes = 32, 12
	nodes, total := make([][]string, len(p.loads)), floats.Sum(p.loads)
	for part, worker := range p.Worker {
		if name := p.layout.Parts[part].Node.Name; len(nodes[worker]) <= mostNodes && !slices.Contains(nodes[worker], name) {
			nodes[worker] = append(nodes[worker], name)
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  worker\tload\tactors\tnodes")
	for worker, names := range nodes[:min(len(nodes), mostWorkers)] {
		if len(names) > mostNodes {
			names[mostNodes] = "…"
		}
		fmt.Fprintf(table, "  %d\t%.0f%%\t%d\t%s\n", worker+1, 100*p.loads[worker]/total, p.members[worker], cmp.Or(strings.Join(names, ", "), "-"))
	}
	if len(nodes) > mostWorkers {
		fmt.Fprintf(table, "  …\t\t\t%d more\n", len(nodes)-mostWorkers)
	}
	table.Flush()
	return text.String()
}
