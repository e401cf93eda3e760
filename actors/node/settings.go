package node

import "math"

// Auto leaves a rate, a momentum or a tolerance to each node.
const Auto = -1

// Unbounded is the staleness under which a node never waits for its children.
const Unbounded = math.MaxInt32

// The starts of an inference phase.
const (
	InitForward = "forward"
	InitZero    = "zero"
	InitCarry   = "carry"
)

// Settings are the same for every node, and never change during a run. Their ranges have been checked.
type Settings struct {
	Seed      uint64
	Algorithm string

	Sync      bool // in rounds rather than asynchronous
	Waves     bool // and each round is a sweep down the graph and back
	Staleness int  // how many of a node's values a child may leave unanswered when it steps
	// Rate, Momentum and Tolerance may be Auto. Auto momentum is 0 under a numeric rate.
	Rate, Momentum, Tolerance float64
	StepRule                  string // of an Auto rate, as package stepper names them; empty for the quickest
	OneAtATime                bool   // the host chooses who steps, from the nodes' [Offer]s
	Steps                     int
	Init                      string
	Temperature               float64 // above 0, an Auto tolerance is 0

	// Signals leave out changes below Threshold, and give the others in so many Bits; see coded.go. Either may be 0.
	Threshold float64
	Bits      int

	// Beta is how strongly outputs are nudged, for at most NudgedSteps. Centered draws its sign for each batch.
	Beta        float64
	NudgedSteps int
	Centered    bool

	Optimizer                 string
	LearningRate, WeightDecay float64
	LoopNorm                  float64 // the most to which learning grows the weights that close a cycle; 0 for no limit

	Replicas int // copies of the graph, which share each batch's rows; see replicas.go
	InFlight int // batches that may be in the graph at once; see lanes.go

	// FirstWeight, if not 0, is where automatic hidden weights start, and says that they may rise; see weight.go.
	FirstWeight float64

	// Own holds the values of the algorithm's own keys, by their full names.
	Own map[string]float64

	// Lossy says that signals can be lost or overtaken, and Cyclic that the graph has a cycle. The host sets both.
	Lossy, Cyclic bool
	// CountsByPort asks nodes to report their traffic for each port. The network sets it.
	CountsByPort bool
}

// TakesTurns reports whether every answer shows the child's reaction, so that rate: auto may go beyond the safe rate.
func (s *Settings) TakesTurns() bool {
	return s.Rate == Auto && s.Momentum == Auto && (s.StepRule == "" || s.StepRule == "secant") && s.canTakeTurns()
}

// Coded reports whether signals carry changes in place of rows.
func (s *Settings) Coded() bool { return s.Threshold > 0 || s.Bits > 0 }

// BatchesHeld is by how many batches' worth of memory to estimate a node. Coded links keep copies, which at most double it.
func (s *Settings) BatchesHeld() int {
	if s.Coded() {
		return 2 * s.Lanes()
	}
	return s.Lanes()
}

func (s *Settings) canTakeTurns() bool {
	return !s.Sync && s.Staleness == 0 && !s.Cyclic && !s.OneAtATime
}

// Lanes returns how many a node has.
func (s *Settings) Lanes() int {
	if s.InFlight > 1 {
		return 1 + s.InFlight
	}
	return 1
}

// ExtraCopies counts the arrays as large as the parameters that lanes and replicas add to a node: each further lane's
// weights and their transpose, and the gradient with the sums on their way in.
func (s *Settings) ExtraCopies() (copies int) {
	if s.Replicas > 1 {
		copies = 3
	}
	return copies + 2*(s.Lanes()-1)
}
