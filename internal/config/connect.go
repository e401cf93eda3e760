package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/wiring"
)

// Connection says which units of a parent feed which of a node's: by a Rule, or as a File lists them.
type Connection struct {
	// How the synapses are drawn from `seed`.
	Rule string `yaml:"rule" choices:"random small-world lattice"`
	// Of `random` and `small-world`: the synapses into each unit.
	// Default: required.
	Degree int `yaml:"degree" range:"[1, inf)"`
	// Of `small-world`: the chance that a synapse comes from anywhere, in place of a neighbour on the ring.
	// Default: `0.1`.
	Rewire *float64 `yaml:"rewire" range:"[0, 1]"`
	// Of `lattice`: how far a unit reaches on the parent's `shape`, in cells and in a straight line.
	// Default: `1`.
	Radius *float64 `yaml:"radius" range:"[0, 1e9]"`
	// Of `lattice`: opposite borders meet, so that all units have the same degree.
	// Default: `false`.
	Wrap bool `yaml:"wrap"`
	// In place of a rule: a table with a row for each synapse, and the columns `from`, `to` and perhaps `weight`.
	File string `yaml:"file" choices:"@files"`
	// Of `file`: the number that it gives a node's first unit.
	// Default: inferred, where the file shows it.
	First *int `yaml:"first" range:"[0, 1]"`
}

// Runs do not record these, so they must not change.
const defaultRewire, defaultRadius = 0.1, 1.0

// ReadWiring returns the synapses of a connection, which is written at key, or nil if its rule is to draw them.
type ReadWiring func(key string, c Connection, e wiring.Edge) (*wiring.Wiring, error)

// connections checks a node's, and describes them for netbuild.
func (r *Resolved) connections(node *Node) (map[string]netbuild.Connection, error) {
	if len(node.Connect) == 0 {
		return nil, nil
	}
	described, prefix := map[string]netbuild.Connection{}, adjustKey
	if r.listed() {
		prefix = nodesKey
	}
	for _, parent := range slices.Sorted(maps.Keys(node.Connect)) {
		c, key := node.Connect[parent], prefix+node.Name+".connect."+parent
		if err := r.checkConnection(key, &c); err != nil {
			return nil, err
		}
		own := netbuild.Connection{
			Rule: c.Rule, Degree: c.Degree, Wrap: c.Wrap, Seed: r.Seed,
			Rewire: *cmp.Or(c.Rewire, new(defaultRewire)), Radius: *cmp.Or(c.Radius, new(defaultRadius)),
		}
		if read := r.source.Wiring; read != nil {
			own.Read = func(e wiring.Edge) (*wiring.Wiring, error) { return read(key, c, e) }
		}
		described[parent] = own
	}
	return described, nil
}

func (r *Resolved) checkConnection(key string, c *Connection) error {
	byDegree := c.Rule == netbuild.RandomRule || c.Rule == netbuild.SmallWorld
	switch {
	case c.Rule == "" && c.File == "":
		return r.Refuse(key, "has neither a rule nor a file; write {rule: random, degree: 10}, or {file: edges.csv}")
	case c.Rule != "" && c.File != "":
		return r.Refuse(key+".rule", "the file lists the synapses already; remove one of the two")
	case byDegree && c.Degree == 0:
		return r.Refuse(key, "%s needs a degree, the number of synapses into each unit; add one, as in degree: 10", c.Rule)
	}
	for _, k := range []struct {
		name        string
		given, used bool
	}{
		{"degree", c.Degree != 0, byDegree}, {"rewire", c.Rewire != nil, c.Rule == netbuild.SmallWorld},
		{"radius", c.Radius != nil, c.Rule == netbuild.Lattice}, {"wrap", c.Wrap, c.Rule == netbuild.Lattice},
		{"first", c.First != nil, c.File != ""},
	} {
		if k.given && !k.used {
			return r.Refuse(key+"."+k.name, "has no effect with %s; remove it", cmp.Or(c.Rule, "a file"))
		}
	}
	return nil
}

// describeConnections gives what decides a node's wiring, beside the seed and the files.
func describeConnections(n *netbuild.Node) string {
	var described []string
	for parent, c := range n.Connect {
		text := "a file"
		switch c.Rule {
		case netbuild.RandomRule:
			text = fmt.Sprintf("random of degree %d", c.Degree)
		case netbuild.SmallWorld:
			text = fmt.Sprintf("small-world of degree %d and rewire %v", c.Degree, c.Rewire)
		case netbuild.Lattice:
			text = fmt.Sprintf("lattice of radius %v and wrap %v", c.Radius, c.Wrap)
		}
		described = append(described, parent+": "+text)
	}
	slices.Sort(described)
	return fmt.Sprint(described)
}

// EdgeFile is a connection that names a file.
type EdgeFile struct{ Node, Parent, Path string }

// EdgeFiles lists those, by their nodes' and parents' names.
func (net *Topology) EdgeFiles() (files []EdgeFile) {
	add := func(node string, connections map[string]Connection) {
		for parent, c := range connections {
			if c.File != "" {
				files = append(files, EdgeFile{node, parent, c.File})
			}
		}
	}
	for i := range net.Nodes {
		add(net.Nodes[i].Name, net.Nodes[i].Connect)
	}
	for name, n := range net.Adjust {
		add(name, n.Connect)
	}
	slices.SortFunc(files, func(a, b EdgeFile) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Parent, b.Parent)) })
	return files
}

// ChangeEdgeFiles lets change edit the connection of each of [Topology.EdgeFiles], whose place there it is given.
// Experiments that share nodes with this one stay as they are.
func (net *Topology) ChangeEdgeFiles(change func(i int, c *Connection)) {
	files := net.EdgeFiles()
	if files == nil {
		return
	}
	nodes, changed := net.byName(), map[string]*Node{}
	for i, file := range files {
		if changed[file.Node] == nil {
			changed[file.Node] = &Node{Connect: maps.Clone(nodes[file.Node].Connect)}
		}
		c := changed[file.Node].Connect[file.Parent]
		change(i, &c)
		changed[file.Node].Connect[file.Parent] = c
	}
	net.changeNodes(changed, func(n, own *Node) {
		if own.Connect != nil {
			n.Connect = own.Connect
		}
	})
}

// UseEdgeCopies names the copies that a run's folder keeps, in place of the user's files. That also makes settings
// equal wherever those lie.
func (net *Topology) UseEdgeCopies() {
	net.ChangeEdgeFiles(func(i int, c *Connection) { c.File, c.First = runfolder.EdgeFile(i), new(0) })
}
