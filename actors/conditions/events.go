package conditions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/setting"
)

// laidEvent is an event with the actors or the links that it reaches.
type laidEvent struct {
	*Event
	actors, links []int
}

func (n *Network) layEvents(d *Description, names *directory) error {
	if len(d.Events) == 0 {
		return nil
	}
	t := &Timeline{network: n, actors: make([]state, len(n.actors)), links: make([]state, n.Links())}
	for i := range d.Events {
		e, err := n.layEvent(&d.Events[i], names)
		if err != nil {
			return setting.Refuse(fmt.Sprintf("simulation.events.%d", i+1), "%v", err)
		}
		t.events = append(t.events, e)
		t.severs = t.severs || e.Do == Cut || e.Do == Lesion && e.links != nil && e.Tick > 0
		if e.Batch == 0 {
			t.byTick = append(t.byTick, i)
		} else {
			t.byBatch = append(t.byBatch, i)
		}
	}
	earlier := func(i, j int) int {
		a, b := &d.Events[i], &d.Events[j]
		return cmp.Or(cmp.Compare(a.Batch, b.Batch), cmp.Compare(a.Tick, b.Tick))
	}
	slices.SortStableFunc(t.byTick, earlier)
	slices.SortStableFunc(t.byBatch, earlier)
	n.Timeline = t
	return t.SetClock(Clock{})
}

func (n *Network) layEvent(e *Event, names *directory) (laid laidEvent, err error) {
	laid.Event = e
	var ports []port
	switch {
	case e.Do == "":
		err = errors.New("say what happens, with do: pause, lesion, return, cut or heal")
	case (len(e.Nodes) == 0) == (len(e.Between) == 0):
		err = errors.New("say to whom it happens, with either nodes: [h1] or between: [h1, h2]")
	case len(e.Nodes) > 0:
		laid.actors, ports, err = layOnNodes(e, names)
	case e.Do == Pause:
		err = errors.New("only nodes pause; name them with nodes, or cut the edge")
	case len(e.Between) != 2:
		err = errors.New("between takes the edge's two nodes, as in [h1, h2]")
	default:
		ports, err = names.between([2]string(e.Between), false)
	}
	for _, p := range ports {
		laid.links = append(laid.links, n.Number(p.actor, p.number))
	}
	return laid, err
}

// layOnNodes returns the named actors or, for a partition, the links between them and the others.
func layOnNodes(e *Event, names *directory) (actors []int, border []port, err error) {
	for _, name := range e.Nodes {
		found, err := names.actors(name)
		if err != nil {
			return nil, nil, err
		}
		actors = append(actors, found...)
	}
	slices.Sort(actors)
	if e.Do == Cut || e.Do == Heal {
		border = names.leaving(actors, false, func(peer int) bool { return !has(actors, peer) })
		if border == nil {
			return nil, nil, errors.New("no edge joins these nodes to any others; name those on one side of the partition")
		}
		return nil, border, nil
	}
	for _, actor := range actors {
		if node := names.layout.Parts[actor].Node; e.Do == Lesion && node.Output() {
			return nil, nil, fmt.Errorf("%q is an output, by which the network is scored; lesion its edges with between", node.Name)
		}
	}
	return actors, nil, nil
}
