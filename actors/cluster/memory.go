package cluster

import (
	"fmt"
	"sync"
	"time"
	"unsafe"

	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/netbuild"
)

// Demand is what a run knows beforehand of its need for memory, so that a worker can refuse before it builds anything.
type Demand struct {
	Bytes float64 // that all the nodes take without a batch
	Rows  int     // in the largest batch
}

// need is so many bytes, and so many for each row of the largest batch.
type need struct{ fixed, perRow float64 }

func (n need) at(rows int) float64 { return n.fixed + n.perRow*float64(rows) }

// needOf estimates the memory of the workers for which among holds.
func (s *share[T]) needOf(g *netbuild.Graph, among func(worker int) bool) need {
	var all, theirs struct{ parameters, units float64 }
	for i := range s.layout.Parts {
		part := &s.layout.Parts[i]
		parameters, units := 1+part.Parameters(), float64(part.Units)
		for _, parent := range part.Parents {
			units += float64(parent.Size)
		}
		all.parameters, all.units = all.parameters+parameters, all.units+units
		if among(s.Placement[i]) {
			theirs.parameters, theirs.units = theirs.parameters+parameters, theirs.units+units
		}
	}
	const perPart, perLink, perSynapse = 1000, 64, 12 // of the layout, which each worker has for the whole graph
	var layouts float64
	for worker := range s.Addresses {
		if among(worker) {
			layouts += perPart*float64(g.Actors()) + perLink*float64(g.Links()) + perSynapse*float64(g.Synapses())
		}
	}
	element := int(unsafe.Sizeof(T(0)))
	whole := max(s.Demand.Bytes, all.parameters*float64(element)) // The run knows what is kept beside the parameters.
	return need{
		fixed:  whole*theirs.parameters/all.parameters + layouts,
		perRow: (g.Bytes(1, element) - g.Bytes(0, element)) * float64(s.Settings.BatchesHeld()) * theirs.units / all.units,
	}
}

// claimMemory reserves this worker's share. Workers that are listed under one host must also fit in it together.
func (s *share[T]) claimMemory(g *netbuild.Graph) error {
	s.mostRows = max(0, s.Demand.Rows)
	s.need = s.needOf(g, func(worker int) bool { return worker == s.Self })
	s.need.fixed += mesh.LinkBytes * float64(len(s.outboxes))
	if err := s.makeRoom(); err != nil {
		return err
	}
	together := machine.Peak(s.needOf(g, s.onThisHost).at(s.mostRows))
	if have := s.worker.room.ofHost; have > 0 && together > have {
		return fmt.Errorf("the workers on its host need about %.3g GB together, and the host has %.3g GB; "+
			"use more machines, or a smaller network or batch", together/1e9, have/1e9)
	}
	return nil
}

func (s *share[T]) onThisHost(worker int) bool {
	return hostOf(s.Addresses[worker]) == hostOf(s.Addresses[s.Self])
}

func (s *share[T]) makeRoom() error {
	return s.worker.room.reserve(s.toCoordinator.link, s.need.at(s.mostRows))
}

// room shares out a worker's memory among its runs, which it knows by their coordinators' links.
type room struct {
	ofProcess, ofHost float64 // bytes, or 0 if they are unknown

	mu       sync.Mutex
	reserved map[*mesh.Link]float64
}

// reserve sets how many bytes a run may use, unless the worker lacks them. A run that restarts comes back before its
// earlier self has freed its memory, so this waits for runs that are ending.
func (r *room) reserve(run *mesh.Link, bytes float64) error {
	const toHearOfAnEnd, toEnd = time.Second, time.Minute
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		fits, others, ending := r.try(run, bytes)
		if fits {
			return nil
		}
		patience := toHearOfAnEnd
		if ending {
			patience = toEnd
		}
		if machine.Peak(bytes) > r.ofProcess || time.Since(began) > patience || run.Err() != nil {
			return fmt.Errorf("its share needs about %.3g GB, and it has %.3g GB to spare; use more workers, "+
				"network.split to spread a large node, or a smaller network or batch", machine.Peak(bytes)/1e9, (r.ofProcess-machine.Garbage*others)/1e9)
		}
	}
}

// try also returns what the other runs have reserved, and whether any of them is ending.
func (r *room) try(run *mesh.Link, bytes float64) (fits bool, others float64, ending bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for other, reserved := range r.reserved {
		if other != run {
			others += reserved
			ending = ending || other.Err() != nil
		}
	}
	fits = r.ofProcess == 0 || machine.Peak(others+bytes) <= r.ofProcess
	if fits {
		r.reserved[run] = bytes
		machine.Expect(others + bytes)
	}
	return fits, others, ending
}

func (r *room) release(run *mesh.Link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.reserved, run)
}
