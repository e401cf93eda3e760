package config

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/netbuild"
)

// deepen gives a chain the skips of network.residual, and the skips and scales of μPC.
func (r *Resolved) deepen(chain []netbuild.Node) error {
	scaled, key := r.Network.Scaling == "mupc", "network.residual"
	if scaled {
		key = "network.scaling"
	} else if !r.Network.Residual {
		return nil
	}
	if r.Energy() {
		return r.Refuse(key, "an energy network's nodes make no prediction to scale or to add a skip to; remove this key")
	}
	skips, sizes := 0, map[string]int{}
	for i := range chain {
		n := &chain[i]
		sizes[n.Name] = n.Size
		if i > 1 && n.Hidden() && n.Size > 0 && n.Size == chain[i-1].Size {
			if skips++; !slices.Contains(n.Skips, chain[i-1].Name) {
				n.Skips = append(slices.Clone(n.Skips), chain[i-1].Name)
			}
		}
	}
	if !scaled && skips == 0 {
		return r.Refuse(key, "has no effect unless two hidden nodes in a row have one size; change network.hidden, or remove it")
	}
	for i := 1; scaled && i < len(chain); i++ {
		n, width := &chain[i], 0.0
		if cmp.Or(n.Function, netbuild.Dense) != netbuild.Dense {
			return r.Refuse(key, "mupc scales dense nodes, but %s has function: %s; remove this key", n.Name, n.Function)
		}
		for _, parent := range n.Parents {
			width += float64(sizes[parent])
		}
		switch depth, width := len(chain)-1, max(width, 1); i {
		case 1:
			n.Scale = 1 / math.Sqrt(width)
		case depth:
			n.Scale = 1 / width
		default:
			if n.Size != chain[i-1].Size {
				return r.Refuse(key, "mupc needs a skip between hidden nodes, but %s has %d units and %s has %d; give them one size",
					chain[i-1].Name, chain[i-1].Size, n.Name, n.Size)
			}
			n.Scale = 1 / math.Sqrt(width*float64(depth))
		}
	}
	return nil
}
