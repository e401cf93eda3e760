// Package wiring says which units of a parent feed which units of its child. A wiring is drawn by a rule, or read from a
// file of edges. It knows nothing of graphs or actors.
package wiring

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/settle-sim/settle/tensor"
)

// MaxSynapses is the most that one wiring may have.
const MaxSynapses = 1 << 30

// Wiring lists the synapses of one edge, in compressed rows. It does not change once it is made.
type Wiring struct {
	// Unit u of the child has the synapses from Starts[u] up to Starts[u+1].
	Starts []int32
	// Sources gives each synapse's unit in the parent. Those of one unit ascend.
	Sources []int32
	// Weights are the synapses' starting weights, or nil if those are to be drawn.
	Weights []float64
}

// Side is the child or the parent of an edge.
type Side struct {
	Name  string
	Size  int
	Shape []int // channels, height and width, or nil
}

// Edge is what a wiring joins.
type Edge struct{ Child, Parent Side }

// Loops reports whether the node is its own parent. No unit then feeds itself.
func (e Edge) Loops() bool { return e.Child.Name == e.Parent.Name }

// Len returns the number of synapses.
func (w *Wiring) Len() int { return len(w.Sources) }

// Of returns the sources of the units from first up to end.
func (w *Wiring) Of(first, end int) []int32 { return w.Sources[w.Starts[first]:w.Starts[end]] }

// FanOut returns the most synapses that leave one of the parent's units.
func (w *Wiring) FanOut(parentSize int) int {
	counts := make([]int32, parentSize)
	for _, source := range w.Sources {
		counts[source]++
	}
	return int(slices.Max(counts))
}

// Check returns an error unless w is a wiring of e. It is for those that come from a model or another process.
func (w *Wiring) Check(e Edge) error {
	switch {
	case len(w.Starts) != e.Child.Size+1:
		return fmt.Errorf("it is for %d units, and %q has %d", len(w.Starts)-1, e.Child.Name, e.Child.Size)
	case w.Starts[0] != 0 || int(w.Starts[e.Child.Size]) != w.Len() || w.Len() == 0 || !slices.IsSorted(w.Starts):
		return errors.New("its starts do not divide its sources among the units")
	case w.Weights != nil && (len(w.Weights) != w.Len() || !tensor.AllFinite(w.Weights)):
		return errors.New("it does not have one finite weight for each synapse")
	}
	for u := range e.Child.Size {
		last := int32(-1)
		for _, source := range w.Of(u, u+1) {
			switch {
			case source <= last:
				return fmt.Errorf("the sources of unit %d do not ascend from 0", u)
			case int(source) >= e.Parent.Size:
				return fmt.Errorf("it has the source %d, and %q has only %d units", source, e.Parent.Name, e.Parent.Size)
			case int(source) == u && e.Loops():
				return fmt.Errorf("unit %d feeds itself", u)
			}
			last = source
		}
	}
	return nil
}

// WriteTo writes w as little-endian arrays, after their three lengths. Runs store a hash of this, so it must not change.
func (w *Wiring) WriteTo(to io.Writer) (written int64, err error) {
	lengths := []int32{int32(len(w.Starts)), int32(len(w.Sources)), int32(len(w.Weights))}
	for _, array := range []any{lengths, w.Starts, w.Sources, w.Weights} {
		if err := binary.Write(to, binary.LittleEndian, array); err != nil {
			return written, err
		}
		written += int64(binary.Size(array))
	}
	return written, nil
}

// MarshalText is how a wiring travels to workers: in base64, since a JSON list would take many times the memory to read.
func (w *Wiring) MarshalText() ([]byte, error) {
	var packed bytes.Buffer
	_, err := w.WriteTo(&packed)
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), err
}

// UnmarshalText is the inverse of MarshalText. Call [Wiring.Check] on the result.
func (w *Wiring) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	var lengths [3]uint32
	from := bytes.NewReader(packed)
	err = binary.Read(from, binary.LittleEndian, &lengths)
	if err != nil || 4*int64(lengths[0])+4*int64(lengths[1])+8*int64(lengths[2]) != int64(from.Len()) {
		return errors.New("a wiring is not as long as it says")
	}
	*w = Wiring{Starts: make([]int32, lengths[0]), Sources: make([]int32, lengths[1])}
	if lengths[2] > 0 {
		w.Weights = make([]float64, lengths[2])
	}
	return errors.Join(binary.Read(from, binary.LittleEndian, w.Starts), binary.Read(from, binary.LittleEndian, w.Sources),
		binary.Read(from, binary.LittleEndian, w.Weights))
}
