package messages

import "github.com/settle-sim/settle/tensor"

// Mode says what a phase is for.
type Mode uint8

// The modes of a phase.
const (
	Infer    Mode = iota // outputs are clamped, and learning may follow
	Predict              // outputs are free
	Complete             // any node may have data, in which NaN is free; learning may follow under pc
)

// Plan is what all nodes do in a phase.
type Plan struct {
	Mode Mode
	// Resume says that the phase goes on from the state of the last one, on the same batch.
	Resume bool
	Steps  int     // the most that a node takes
	Beta   float64 // how strongly outputs are nudged toward their data
	// Schedule is as in Learn, for an algorithm that learns as it infers.
	Schedule float64
}

// Lane tells apart the batches that are in the graph at once. Each lane runs one phase at a time.
type Lane uint8

// Start begins a phase.
type Start[T tensor.Float] struct {
	Tag
	Lane  Lane
	Phase uint32
	Plan
	// Rows is the size of this replica's share of the batch, and FirstRow its place there.
	Rows, FirstRow int
	// Spare says that the batch has no rows left for this replica. It settles one all the same, which counts for nothing.
	Spare bool
	// Brief says that nobody will read the final residual, so a phase of a fixed number of steps need not find it.
	Brief bool
	// Gaps says that a completion leaves some of the node's cells free, in this part of it or another.
	Gaps bool
	// Traced asks for Readings, and Sampled for the values in them.
	Traced, Sampled bool
	// Data is a clamped node's values, lent until the next phase starts. Under Predict an output's data, if it has
	// any, only scores the prediction.
	Data tensor.Matrix[T]
}

// Done says that a node has fallen silent, as has all the work that it set off.
type Done struct {
	Tag
	Lane  Lane
	Phase uint32
}

// Poll ends the phase, and asks for a Report.
type Poll struct {
	Tag
	Lane Lane
}

// Report is a node's account of the phase that has ended.
type Report struct {
	Tag
	Part       int // which actor reports; the host sets it
	Lane       Lane
	Status     Status
	Moved      bool
	LeftDomain bool // its own loss has
	// Residual is the node's largest |g| at the end, and FirstResidual the largest before it moved.
	Residual, FirstResidual float64
	Energy                  float64 // the node's w ℓ, as the batch mean
	Weight                  float64 // its w in this phase
	ForwardLoss             float64 // an output's w ℓ before settling, from a forward start under fixed weights
	Steps                   int
	MaxStaleness            int
	Traffic                           // what it sent
	ByPort                  []Traffic // the same for each port, if the settings ask for it; lent until the next phase
}

// Moment says when a Reading was taken.
type Moment uint8

// The moments of a Reading.
const (
	BeforeStep Moment = iota
	AfterCompare
	AtEnd
)

// Reading is a node's residual and energy in the course of a traced phase. It goes no further than the node's host.
type Reading struct {
	Tag
	When             Moment
	Step             int
	Residual, Energy float64
	Value            *tensor.Matrix[float64] // after the step, if sampled
}

// Learn orders a node to change its parameters from the state in which the phase ended.
type Learn struct {
	Tag
	Lane Lane
	// Schedule multiplies the node's learning rate.
	Schedule float64
	Rows     int // of the batch, over all replicas
}

// Status says why a phase ended. A later status outweighs an earlier one.
type Status uint8

// The ways in which a phase ends.
const (
	Equilibrium Status = iota
	Lesioned           // what is left of a lesioned network has settled
	StepLimit
	Stalled // a node or a link is out, so the phase cannot finish
	Diverged
	Interrupted
)

// Ended reports whether the phase ran to its end with finite numbers, so that learning or another phase may follow.
func (s Status) Ended() bool { return s < Stalled }

func (s Status) String() string {
	return [...]string{"equilibrium", "lesioned", "step-limit", "stalled", "diverged", "interrupted"}[s]
}

// MarshalText implements [encoding.TextMarshaler].
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
