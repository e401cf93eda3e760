package netbuild

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
)

// Placement says which worker holds each actor.
type Placement struct {
	Worker  []int   // by part, in all replicas, from 0
	Seconds float64 // that a batch should take

	replicas []*spread
}

// Place divides the workers among the replicas, and spreads each replica's actors over its own. Replicas share a worker
// if there are too few. A pin counts within each replica's workers.
func (g *Graph) Place(workers, replicas int, w Workload) (*Placement, error) {
	fewest := max(workers/replicas, 1)
	for i := range g.Nodes {
		switch n := &g.Nodes[i]; {
		case n.Worker <= fewest && n.Worker >= 0:
		case replicas == 1:
			return nil, n.Refuse("worker", "there is no worker %d; use 1 to %d", n.Worker, workers)
		default:
			return nil, n.Refuse("worker", "a replica has no worker %d, and a pin counts within each; use 1 to %d, or fewer replicas", n.Worker, fewest)
		}
	}
	p, layout, bySize := new(Placement), g.Cut(), map[int]*spread{}
	for r := range replicas {
		first := r * workers / replicas
		size := max((r+1)*workers/replicas-first, 1)
		if bySize[size] == nil {
			bySize[size] = g.spreadOver(size, layout, costs{w, replicas})
			p.Seconds = max(p.Seconds, bySize[size].seconds())
		}
		p.replicas = append(p.replicas, bySize[size])
		for _, worker := range bySize[size].Worker {
			p.Worker = append(p.Worker, first+worker)
		}
	}
	p.Seconds *= float64((replicas + workers - 1) / workers)
	return p, nil
}

// spread is the placement of one replica.
type spread struct {
	Worker []int // by part, from 0

	costs
	graph   *Graph
	layout  *Layout
	work    []float64 // by part
	loads   []float64 // by worker: its parts' work, and their links to other workers
	members []int
}

// spreadOver gives each worker at least one actor, if there are enough. It cuts an order of them into stretches of equal
// work, and then moves single actors while that lowers the sum of the workers' squared loads, which both evens them out
// and keeps heavy edges local.
func (g *Graph) spreadOver(workers int, layout *Layout, c costs) *spread {
	p := &spread{costs: c, graph: g, layout: layout}
	for i := range g.Nodes {
		for part := layout.First[i]; part < layout.First[i+1]; part++ {
			settling, learning := c.work(g, i, &layout.Parts[part])
			p.work = append(p.work, settling+learning)
		}
	}
	var tried []*spread
	for _, order := range g.orders(layout) {
		own := *p
		own.loads, own.members = make([]float64, workers), make([]int, workers)
		own.stretch(order)
		const mostPasses = 8
		for pass := 0; pass < mostPasses && own.refine(); pass++ {
		}
		tried = append(tried, &own)
	}
	return slices.MinFunc(tried, func(a, b *spread) int { return cmp.Compare(floats.Norm(a.loads, 2), floats.Norm(b.loads, 2)) })
}

// traffic is what a part's port costs at each end, if it leads to another worker.
func (p *spread) traffic(part, port int) float64 {
	parent := &p.layout.Parts[part]
	if port < len(parent.Inlets) {
		parent = &p.layout.Parts[p.layout.Wires[part][port].Part]
	}
	return p.edge(p.layout.Parts[part].Width(port), parent.Node.Free())
}

func (p *spread) stretch(order []int) {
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
func (p *spread) refine() (moved bool) {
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

// String shows the replicas and, for the first, each worker's share of the estimated load and its nodes.
func (p *Placement) String() string {
	first := p.replicas[0]
	if len(p.replicas) == 1 {
		return first.String()
	}
	text := fmt.Sprintf("replicas: %d, each with up to %.0f rows of a batch", len(p.replicas), first.rows())
	if len(first.loads) == 1 {
		return text + " and the whole graph\n"
	}
	return text + "; the first is placed so:\n" + first.String()
}

func (p *spread) String() string {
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
