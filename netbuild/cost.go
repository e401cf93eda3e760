package netbuild

import (
	"maps"
	"math"
	"slices"
)

// Workload says what a batch asks of a graph, and of which machines.
type Workload struct {
	Rows, InFlight int
	Element        int // the bytes of a number
	// Passes is how often the average row goes down a moving edge and back, and Rounds how often the slowest does.
	Passes, Rounds float64
	Serial         bool // a pass goes through the nodes one after the other

	Cores      int     // of a machine
	PerMachine float64 // workers
}

// What things cost one core, in seconds and in float32. docs/distributed.md says how they were measured.
const (
	productCost   = 1 / 38e9 // a multiplication in a matrix product
	windowCost    = 2.5      // how many of those a convolution's counts for
	unitCost      = 2.5e-9   // the element-wise work on one unit of one row, in a pass
	parameterCost = 1.5e-9   // the optimizer's step
	actorCost     = 2e-6     // an actor's turn
	byteCost      = 0.7e-9   // at each end of a link between workers
	messageCost   = 3.7e-6   // likewise
	roundTrip     = 0.3e-3   // between two processes, which no core has to wait for
)

// costs prices one replica's share of a batch, in seconds.
type costs struct {
	Workload
	replicas int
}

func (c costs) rows() float64 { return math.Ceil(float64(c.Rows) / float64(c.replicas)) }

// cores is how many a worker has.
func (c costs) cores() float64 { return max(float64(c.Cores)/c.PerMachine, 1) }

// sending is what a link costs at either end. It is one core's work, however many there are.
func (c costs) sending(numbers, messages float64) float64 {
	return numbers*float64(c.Element)*byteCost + messages*messageCost
}

// work is that of one part of a node.
func (c costs) work(g *Graph, node int, part *Part) (settling, learning float64) {
	n, units := part.Node, c.rows()*float64(part.Units)
	if n.NeedsData() {
		settling = c.sending(units, 0)
	}
	if n.Input() {
		return settling + actorCost, 0
	}
	free := 0
	for k, p := range g.parents[node] {
		if g.Nodes[p].Free() {
			free += part.Parents[k].Size
		}
	}
	parameters := part.Parameters()
	product := c.rows() * parameters * productCost
	if n.Windowed() { // Every cell of a channel uses all its weights.
		product *= windowCost * volume(n.Shape[1:]...)
	}
	// Every parent is multiplied once. A free one also gets feedback, and both again in each further pass.
	products := 1 + (2*c.Passes-1)*float64(free)/float64(max(1, fanIn(part.Parents)))
	scale := float64(c.Element) / 4 / c.cores()
	settling += c.Rounds*actorCost + scale*(products*product+c.Passes*units*unitCost)
	learning = scale * (product + parameters*parameterCost*float64(min(c.InFlight, 2))) // A lane also renews its version.
	others := float64(c.replicas - 1)                                                   // It sends and receives an addend and a total for each.
	return settling, learning + c.sending(4*others*parameters/float64(c.replicas), 4*others)
}

// edge is what so many units of a parent cost at each end of a link.
func (c costs) edge(units int, free bool) float64 {
	if !free {
		return c.sending(c.rows()*float64(units), 1)
	}
	return c.sending(2*c.Passes*c.rows()*float64(units), 2*c.Rounds)
}

// seconds forecasts the time from one batch to the next. That is the time that a batch spends in the graph, divided by the
// batches in flight, unless a worker, a machine or the run's own process takes longer over its work.
func (p *spread) seconds() float64 {
	var path, data, total float64
	learning, settling := make([]float64, len(p.loads)), make([]float64, len(p.loads))
	cuts := 0.0 // how many nodes have a moving parent elsewhere
	for i := range p.graph.Nodes {
		own, cut := map[int]float64{}, 0.0
		for part := p.layout.First[i]; part < p.layout.First[i+1]; part++ {
			worker := p.Worker[part]
			settles, learns := p.costs.work(p.graph, i, &p.layout.Parts[part])
			for port, end := range p.layout.Wires[part] {
				if p.Worker[end.Part] == worker {
					continue
				}
				settles += p.traffic(part, port)
				if port < len(p.layout.Parts[part].Inlets) && p.layout.Parts[end.Part].Node.Free() {
					cut = 1
				}
			}
			own[worker], settling[worker], learning[worker] = own[worker]+settles, settling[worker]+settles, learning[worker]+learns
			total += settles + learns
		}
		path, cuts = path+slices.Max(slices.Collect(maps.Values(own))), cuts+cut
		if n := &p.graph.Nodes[i]; n.NeedsData() {
			data += p.sending(float64(p.Rows*n.Size), 0)
		}
	}
	if !p.Serial {
		path, cuts = slices.Max(settling), min(cuts, 1)
	}
	const ordersAndReports, messagesPerPart = 2, 5
	trips := ordersAndReports + p.Rounds*cuts + float64(min(p.replicas-1, 1))
	run := data + p.sending(0, float64(messagesPerPart*p.replicas*len(p.Worker)))
	machine := total / float64(len(p.loads)) * p.cores() * p.PerMachine / float64(p.Cores)
	return max((run+path+slices.Max(learning)+trips*roundTrip)/float64(p.InFlight), slices.Max(p.loads), machine, run)
}

// FastestReplicas returns the number of replicas, of those that divide the workers and fit in a machine's memory, with which
// a batch should take the least time. A memory of 0 is unknown.
func (g *Graph) FastestReplicas(workers int, w Workload, memory float64) (best int) {
	least, layout := math.Inf(1), g.Cut()
	for replicas := 1; replicas <= min(workers, max(w.Rows, 1)); replicas++ {
		if workers%replicas != 0 {
			continue
		}
		// An even spread, and twice the bytes of one process for the gradient, the sums and the garbage.
		bytes := 2 * g.Bytes(w.Rows/replicas, w.Element) * float64(w.InFlight*replicas) / float64(workers) * w.PerMachine
		if replicas > 1 && (memory > 0 && bytes > memory || replicas*g.Actors() > MaxActors) {
			continue
		}
		if seconds := g.spreadOver(workers/replicas, layout, costs{w, replicas}).seconds(); seconds < least {
			best, least = replicas, seconds
		}
	}
	return best
}
