package conditions

// Description says what befalls a network. Its names choose actors in these ways:
//
//	h1       all actors of a node
//	h*, h?   those of the nodes that match
//	h1[3]    the actor that holds just that unit of a split node, counted from 0
//	h1[0:8]  those that hold units 0 to 7
type Description struct {
	Link // of all links that Edges leave out
	// Slow gives some actors other ticks per step than 1. Those that take no steps, such as outputs, take them per answer.
	// Units outrank a node's name, that outranks a pattern, and a longer pattern a shorter one.
	Slow map[string]Duration
	// Edges give some links other conditions. Of several that match, the last holds.
	Edges  []Edge
	Events []Event
	Hook   string // the name of a registered one, or empty
}

// Link is what befalls the messages in one direction between two actors.
type Link struct {
	Delay           Duration
	Jitter          float64 // adds uniform(0, Jitter) ticks
	Drop, Duplicate float64 // chances per message
	Bandwidth       float64 // bytes a tick, for which messages queue; 0 is no limit
}

// Edge sets the conditions of the links between two sets of actors.
type Edge struct {
	Between [2]string
	OneWay  bool // only from the first to the second
	Link
}

// Action is what an [Event] does.
type Action string

// The actions.
const (
	// Pause stops actors, whose mail waits for them.
	Pause Action = "pause"
	// Lesion takes out actors or links. It stops them for the rest of the batch. From the next on, all that passes
	// them is 0, and the actors learn nothing.
	Lesion Action = "lesion"
	// Return ends a pause or a lesion.
	Return Action = "return"
	// Cut makes links lose every message. Given Nodes, it cuts them off from all others.
	Cut Action = "cut"
	// Heal ends a cut.
	Heal Action = "heal"
)

// Event changes the network at a time. It has either Nodes or Between.
type Event struct {
	// Batch counts from 1, and Tick from that batch's start. Without a Batch, Tick counts on through all batches.
	Batch int
	Tick  float64

	Do      Action
	Nodes   []string
	Between []string // two names
}
