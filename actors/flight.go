package actors

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// mission says what is to be done with a batch.
type mission struct {
	predicts, blind bool // the outputs are free, and get no targets to be scored against
	learns          bool
	schedule        float64
	replicas        int  // that share its rows
	pipelined       bool // it takes the next of the further lanes, and not the first
}

// flight is one batch on its way through its phases, in one lane.
type flight[T tensor.Float] struct {
	mission
	// Nodes may learn from the previous batch until this one's first phase has ended.
	batch, previous []tensor.Matrix[T]
	rows            int

	plans   []messages.Plan
	number  uint32 // of the phase before its first
	ended   int    // of its phases
	over    bool
	outcome Outcome
}

// traffic is the batches that a network has in its graph.
type traffic[T tensor.Float] struct {
	flights []flight[T]     // by lane
	flying  []messages.Lane // oldest first
	learned messages.Lane   // the further lane that did so last
	latest  messages.Lane   // that has landed

	starting []messages.Lane // whose next phase the coordinator has yet to hear of
	request  node.PhaseRequest
	spare    [][]tensor.Matrix[T]
}

func (t *traffic[T]) spareBatch(nodes int) (batch []tensor.Matrix[T]) {
	if len(t.spare) == 0 {
		return make([]tensor.Matrix[T], nodes)
	}
	batch, t.spare = t.spare[len(t.spare)-1], t.spare[:len(t.spare)-1]
	return batch
}

// Flying returns how many batches have been launched and not yet landed.
func (t *traffic[T]) Flying() int { return len(t.flying) }

// share returns a replica's rows, which may be none.
func (f *flight[T]) share(replica int) (from, to int) {
	if replica >= f.replicas {
		return 0, 0
	}
	return messages.Slice(f.rows, replica, f.replicas)
}

// fly takes a batch through the graph alone.
func (n *Network[T]) fly(ctx context.Context, m mission) (*Outcome, error) {
	if err := n.launch(ctx, m); err != nil {
		return nil, err
	}
	return n.Land(ctx)
}

func (n *Network[T]) launch(ctx context.Context, m mission) error {
	switch {
	case ctx.Err() != nil:
		return cmp.Or(n.Abandon(), ctx.Err())
	case n.rows < 1:
		return errors.New("there is no batch; fill one before each phase")
	case !n.Room() || !m.pipelined && len(n.flying) > 0:
		return errors.New("the graph has no room for this batch; land the earlier ones first")
	}
	var lane messages.Lane
	if m.pipelined {
		lane = messages.Lane(1 + (int(n.learned)+len(n.flying))%n.settings.InFlight)
	}
	f := &n.flights[lane]
	*f = flight[T]{
		mission: m, batch: n.batch, previous: f.batch, rows: n.rows, plans: n.plan(m, f.plans[:0]), number: n.phases,
		outcome: Outcome{Nodes: tensor.Filled(f.outcome.Nodes, len(n.graph.Nodes), NodeOutcome{}), Edges: zeroed(f.outcome.Edges)},
	}
	n.batch, n.rows, n.learnable, n.phases = nil, 0, false, n.phases+uint32(len(f.plans))
	if !m.predicts && len(n.assigned) > 0 {
		clear(n.assigned)
	}
	if n.simulated != nil {
		n.simulated.beginBatch(!n.untimed && !m.predicts)
	}
	n.flying = append(n.flying, lane)
	n.prepare(lane)
	return nil
}

// prepare fills in a lane's next phase. The oldest batch need not wait for the network before it learns.
func (n *Network[T]) prepare(lane messages.Lane) {
	f, track := &n.flights[lane], &n.coordinator.Lanes[lane]
	track.Learns = f.learns && f.ended == len(f.plans)-1 && lane == n.flying[0]
	track.Learn = messages.Learn{Lane: lane, Schedule: f.schedule, Rows: f.rows}
	common := messages.Start[T]{
		Lane: lane, Phase: f.number + uint32(f.ended) + 1, Plan: f.plans[f.ended], Brief: f.learns, Traced: n.tracer != nil, Sampled: n.sampled,
	}
	for i := range n.graph.Nodes {
		data := f.batch[i]
		common.Gaps = common.Mode == messages.Complete &&
			(data.Rows == 0 || slices.ContainsFunc(data.Data, func(v T) bool { return math.IsNaN(float64(v)) }))
		if f.blind && !n.graph.Nodes[i].Input() {
			data.Rows = 0
		}
		for replica := range n.settings.Replicas {
			from, to := f.share(replica)
			common.FirstRow, common.Rows, common.Spare = from, to-from, from == to
			if common.Spare {
				common.FirstRow, common.Rows = 0, 1
			}
			n.fillStarts(track.Starts[n.layout.CopyOf(0, replica):], i, common, data)
		}
	}
	n.starting = append(n.starting, lane)
}

// fillStarts gives each of a node's parts in one replica its share of the data.
func (n *Network[T]) fillStarts(starts []messages.Start[T], index int, common messages.Start[T], data tensor.Matrix[T]) {
	if data.Rows > 0 {
		data.Data, data.Rows = data.Data[common.FirstRow*data.Stride:], common.Rows
	}
	for part := n.layout.First[index]; part < n.layout.First[index+1]; part++ {
		starts[part] = common
		if data.Rows > 0 {
			starts[part].Data = data.Columns(n.layout.Parts[part].From, n.layout.Parts[part].Units)
		}
	}
}

// Land waits for the oldest batch that has been launched and, unless it has diverged, has the nodes learn from it. After
// a divergence or an error, the later batches have been dropped.
func (n *Network[T]) Land(ctx context.Context) (*Outcome, error) {
	if len(n.flying) == 0 {
		return nil, errors.New("there is no batch to land; launch one first")
	}
	lane := n.flying[0]
	f := &n.flights[lane]
	for !f.over {
		if err := n.advance(ctx, &f.outcome); err != nil {
			n.flying = n.flying[:0]
			return nil, err
		}
	}
	n.flying, n.latest = slices.Delete(n.flying, 0, 1), lane
	if n.simulated != nil {
		n.simulated.endBatch(&f.outcome)
	}
	switch f.outcome.Status {
	case messages.Interrupted:
		return nil, cmp.Or(n.Abandon(), ctx.Err(), context.Canceled)
	case messages.Diverged:
		return &f.outcome, n.Abandon()
	}
	if !f.learns || !f.outcome.Status.Ended() {
		return &f.outcome, nil
	}
	n.learned = cmp.Or(lane, n.learned)
	if n.coordinator.Lanes[lane].Learns {
		return &f.outcome, nil
	}
	return &f.outcome, n.do(context.WithoutCancel(ctx), &node.LearnRequest{Lane: lane})
}

// advance starts the phases that are ready, and takes in the next that ends. The time that passes is charged to an outcome.
func (n *Network[T]) advance(ctx context.Context, charged *Outcome) error {
	n.request.Lanes, n.starting = n.starting, n.request.Lanes[:0]
	if err := n.do(ctx, &n.request); err != nil {
		return err
	}
	if n.simulated != nil {
		n.simulated.endPhase(charged)
	}
	lane := n.coordinator.Ended
	f := &n.flights[lane]
	if f.previous != nil {
		n.spare, f.previous = append(n.spare, f.previous), nil
	}
	n.addReports(f, &n.coordinator.Lanes[lane])
	f.ended++
	f.over = f.ended == len(f.plans) || !f.outcome.Status.Ended()
	if !f.over {
		n.prepare(lane)
	}
	return nil
}

// Abandon interrupts the batches in flight, so that none learns.
func (n *Network[T]) Abandon() error {
	if len(n.flying) == 0 {
		return nil
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	defer func() { n.flying = n.flying[:0] }()
	for _, lane := range n.flying {
		n.flights[lane].learns = false
	}
	for _, lane := range n.starting {
		n.coordinator.Lanes[lane].Learns = false
	}
	for _, lane := range n.flying {
		for f := &n.flights[lane]; !f.over; {
			if err := n.advance(ended, &f.outcome); err != nil {
				return err
			}
		}
	}
	return nil
}
