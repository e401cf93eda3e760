package netbuild

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/wiring"
)

// The rules by which synapses are drawn.
const (
	RandomRule = "random"
	SmallWorld = "small-world"
	Lattice    = "lattice"
)

// Connection says which units of a parent feed which of a node's. Without one, all feed all.
type Connection struct {
	Rule   string
	Degree int     // of random and small-world
	Rewire float64 // of small-world
	Radius float64 // of lattice
	Wrap   bool    // of lattice
	Seed   uint64

	// Listed, if any, takes the place of the rule.
	Listed *wiring.Wiring
	// Read, if any, is called by [Build] for Listed, once the sizes are known.
	Read func(wiring.Edge) (*wiring.Wiring, error) `json:"-"`
}

// wired is what [Build] makes of a connection.
type wired struct {
	*wiring.Wiring
	parentSize, fanOut int
}

// Wiring returns the synapses from a parent, or nil if all its units feed all of n's.
func (n *Node) Wiring(parent string) *wiring.Wiring { return n.wired[parent].Wiring }

// WiringOf is [Node.Wiring] for the parent that a parameter weighs, forward or for feedback.
func (n *Node) WiringOf(parameter string) *wiring.Wiring {
	for _, prefix := range []string{function.Weights(""), function.Feedback("")} {
		if parent, ok := strings.CutPrefix(parameter, prefix); ok {
			return n.Wiring(parent)
		}
	}
	return nil
}

// Element returns where a unit's elements start in a parameter of that length, or after the last unit the length.
func (n *Node) Element(parameter string, length, unit int) int {
	if w := n.WiringOf(parameter); w != nil {
		return int(w.Starts[unit])
	}
	return length * unit / n.Size // A node that stays whole may have arrays of any length.
}

// FanOut returns the most rows of n's weights that see one unit of a parent.
func (n *Node) FanOut(parent string) int { return cmp.Or(n.wired[parent].fanOut, n.WeightRows()) }

// Synapses returns the number of those that connections list.
func (g *Graph) Synapses() (count int64) {
	for i := range g.Nodes {
		for _, w := range g.Nodes[i].wired {
			count += int64(w.Len())
		}
	}
	return count
}

// checkOwnParent refuses a node that lists itself, unless the units can be kept from feeding themselves.
func (n *Node) checkOwnParent() error {
	switch {
	case n.Function != Dense:
		return n.Refuse("parents", "only a dense node can be its own parent, and %q has function: %s; remove it", n.Name, n.Function)
	case n.Size == 1:
		return n.Refuse("parents", "a node of one unit cannot be its own parent, since no unit feeds itself; remove %q", n.Name)
	}
	return nil
}

// wire draws or reads the synapses of every connection.
func (g *Graph) wire() error {
	var synapses float64
	for i := range g.Nodes {
		n := &g.Nodes[i]
		n.wired = nil
		if len(n.Connect) == 0 {
			continue
		}
		if err := g.checkConnections(i); err != nil {
			return err
		}
		n.Connect, n.wired = maps.Clone(n.Connect), map[string]wired{}
		for _, name := range slices.Sorted(maps.Keys(n.Connect)) {
			parent := &g.Nodes[g.index[name]]
			w, err := n.wireFrom(parent, synapses)
			if err != nil {
				return err
			}
			n.wired[name] = wired{w, parent.Size, w.FanOut(parent.Size)}
			synapses += float64(w.Len())
		}
	}
	return nil
}

func (g *Graph) checkConnections(i int) error {
	n := &g.Nodes[i]
	switch {
	case n.Form == Pre && n.Activation == activation.Softmax:
		return n.Refuse("connect", "softmax in form: pre needs all of a parent's units; use form: post, or remove this key")
	case n.Scale != 0:
		return n.Refuse("connect", "network.scaling: mupc scales by the width of whole layers; remove one of the two keys")
	}
	var weighted []string
	for _, parent := range g.parentsOf(i) {
		weighted = append(weighted, parent.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(n.Connect)) {
		if !slices.Contains(weighted, name) {
			return n.Refuse("connect."+name, "%q is not a parent; %s", name, suggest.Fix(name, weighted))
		}
	}
	return nil
}

// wireFrom returns the wiring from one parent. The graph has so many synapses already.
func (n *Node) wireFrom(parent *Node, synapses float64) (_ *wiring.Wiring, err error) {
	c := n.Connect[parent.Name]
	edge := wiring.Edge{
		Child:  wiring.Side{Name: n.Name, Size: n.Size, Shape: n.Shape},
		Parent: wiring.Side{Name: parent.Name, Size: parent.Size, Shape: parent.Shape},
	}
	if c.Read != nil {
		if c.Listed, err = c.Read(edge); err != nil {
			return nil, err
		}
		c.Read = nil
		n.Connect[parent.Name] = c
	}
	switch key := "connect." + parent.Name; {
	case c.Listed == nil && c.Rule == Lattice:
		return n.lattice(edge, parent, c, synapses)
	case c.Listed == nil:
		return n.drawn(edge, c, synapses)
	case c.Listed.Weights != nil && n.Weights[parent.Name] != nil:
		return nil, n.Refuse(key, "its file has weights, and so has the key weights; remove one of the two")
	default:
		if err := c.Listed.Check(edge); err != nil {
			return nil, n.Refuse(key, "the saved wiring does not fit: %v; give the nodes the sizes that they were saved with", err)
		}
		return c.Listed, nil
	}
}

func (n *Node) drawn(edge wiring.Edge, c Connection, synapses float64) (*wiring.Wiring, error) {
	key := "connect." + edge.Parent.Name
	if c.Degree < 1 || c.Degree > edge.Candidates() {
		return nil, n.Refuse(key+".degree", "%d is out of range, since %d units of %q can feed a unit; use 1 to %[2]d",
			c.Degree, edge.Candidates(), edge.Parent.Name)
	}
	if err := n.checkSynapses(key+".degree", synapses+volume(n.Size, c.Degree)); err != nil {
		return nil, err
	}
	stream := random.New(c.Seed).Named(n.Name).Named(key)
	if c.Rule == SmallWorld {
		return wiring.SmallWorld(edge, c.Degree, c.Rewire, stream), nil
	}
	return wiring.Random(edge, c.Degree, stream), nil
}

// lattice gives a side without a shape that of the other, if they have one size. Where neither has one, both are lines.
func (n *Node) lattice(edge wiring.Edge, parent *Node, c Connection, synapses float64) (*wiring.Wiring, error) {
	own, other := &edge.Child.Shape, &edge.Parent.Shape
	switch {
	case *own == nil && *other == nil:
		*own, *other = []int{1, 1, n.Size}, []int{1, 1, parent.Size}
	case n.Size == parent.Size && *own == nil:
		*own = *other
	case n.Size == parent.Size && *other == nil:
		*other = *own
	case *other == nil:
		*other = parent.image()
	}
	for _, side := range []wiring.Side{edge.Child, edge.Parent} {
		if side.Shape == nil {
			return nil, (&Node{Name: side.Name}).Refuse("shape", "the lattice from %q to %q needs to know how the %d units of %q lie; "+
				"give height and width, as in [32, 32]", parent.Name, n.Name, side.Size, side.Name)
		}
	}
	l, key := wiring.Lattice{Edge: edge, Radius: c.Radius, Wrap: c.Wrap}, "connect."+parent.Name+".radius"
	if err := n.checkSynapses(key, synapses+volume(n.Size, l.MostSources())); err != nil {
		return nil, err
	}
	w := l.Wiring()
	if w.Len() == 0 {
		return nil, n.Refuse(key, "no other unit lies within %v of any; use at least 1", c.Radius)
	}
	return w, nil
}

// checkSynapses comes before they are drawn, since the graph's own check of memory needs them.
func (n *Node) checkSynapses(key string, count float64) error {
	const leastBytes = 16 // of a synapse: its source in the graph and in its actor, its weight and its gradient
	if count > wiring.MaxSynapses {
		return n.Refuse(key, "%.3g synapses are more than the limit of %d; lower this, or make the node smaller", count, wiring.MaxSynapses)
	}
	if have := float64(machine.Memory()); have > 0 && leastBytes*count > have {
		return n.Refuse(key, "%.3g synapses need over %.3g GB, and this machine or job has %.3g GB; lower this, or make the node smaller",
			count, leastBytes*count/1e9, have/1e9)
	}
	return nil
}

// checkAbsent refuses a given weight where a unit has no synapse from the parent.
func (n *Node) checkAbsent(parent string, unit int, weights []float64) error {
	w := n.Wiring(parent)
	if w == nil && parent != n.Name {
		return nil
	}
	for source, weight := range weights {
		present := source != unit
		if w != nil {
			_, present = slices.BinarySearch(w.Of(unit, unit+1), int32(source))
		}
		if weight != 0 && !present {
			return n.Refuse("weights", "row %d of those from %q has %v in column %d, where there is no synapse; use 0", unit+1, parent, weight, source+1)
		}
	}
	return nil
}
