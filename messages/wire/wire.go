// Package wire is the form in which messages travel between processes.
//
// A frame is a series of records. Each is four bytes of length, a protobuf [pb.Envelope] of that length, and the
// message's arrays as raw bytes, which are thus free of protobuf's limit of 2 GiB. Lengths and arrays have the machine's
// byte order, so a peer with another is refused at its first record.
package wire

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/tensor"
)

//go:generate protoc --go_out=. --go_opt=paths=source_relative pb/wire.proto

// Version must change whenever the form or the meaning of a message does.
const Version = 7

const (
	lengthBytes = 4
	// mostEnvelope bounds what parsing a record can allocate.
	mostEnvelope = 8 << 20
)

// ErrMalformed is the error of bytes that are no record, or whose arrays are not as their envelope says.
var ErrMalformed = errors.New("a message is malformed")

// element is what raw arrays hold.
type element interface {
	int32 | tensor.Float | messages.Note | messages.Traffic
}

func raw[E element](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(E))))
}

// worthATrip is the size from which a frame gains nothing by waiting for more records.
const worthATrip = 32 << 10

// Writer builds a frame. Its zero value is ready.
type Writer struct {
	// Send, if set, takes each frame that is worth its own trip as soon as it is, in pieces that it must not keep. The
	// large arrays among them are still where their owners have them, which saves a copy.
	Send func(pieces ...[]byte)

	frame []byte
	bulk  [][]byte // of the next record
}

// Attach adds raw bytes to the next record.
func (w *Writer) Attach(bulk []byte) { w.bulk = append(w.bulk, bulk) }

// Add ends a record. What was attached to it has been copied or sent when it returns.
func (w *Writer) Add(e *pb.Envelope) error {
	defer func() {
		clear(w.bulk)
		w.bulk = w.bulk[:0]
	}()
	e.Bulk = 0
	for _, b := range w.bulk {
		e.Bulk += uint64(len(b))
	}
	frame := binary.NativeEndian.AppendUint32(w.frame, uint32(proto.Size(e)))
	frame, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(frame, e)
	if err != nil {
		return err
	}
	if w.Send != nil && len(frame)+int(e.Bulk) >= worthATrip {
		w.bulk = slices.Insert(w.bulk, 0, frame)
		w.Send(w.bulk...)
		w.frame = frame[:0]
		return nil
	}
	for _, b := range w.bulk {
		frame = append(frame, b...)
	}
	w.frame = frame
	return nil
}

// Len returns the size of the frame so far.
func (w *Writer) Len() int { return len(w.frame) }

// Take returns the frame, which is valid until the next Add, and begins another.
func (w *Writer) Take() []byte {
	frame := w.frame
	w.frame = frame[:0]
	return frame
}

// AttachMatrix adds a matrix to the next record, and returns its description: nil if it has no rows.
func AttachMatrix[T tensor.Float](w *Writer, m *tensor.Matrix[T]) *pb.Matrix {
	if m == nil || m.Rows == 0 {
		return nil
	}
	if m.Stride == m.Cols {
		w.Attach(raw(m.Data[:m.Rows*m.Cols]))
	} else {
		for r := range m.Rows {
			w.Attach(raw(m.Row(r)))
		}
	}
	return &pb.Matrix{Rows: uint32(m.Rows), Cols: uint32(m.Cols)}
}

func (w *Writer) attachParameters(parameters []messages.Parameter) (described []*pb.Parameter) {
	for _, p := range parameters {
		d := &pb.Parameter{Name: p.Name, Length: uint64(len(p.Data))}
		for _, extent := range p.Shape {
			d.Shape = append(d.Shape, int64(extent))
		}
		w.Attach(raw(p.Data))
		described = append(described, d)
	}
	return described
}

// Record is one message of a frame. Its arrays are read in order.
type Record struct {
	*pb.Envelope
	Raw   []byte // what is still unread
	short bool
}

// Next cuts the first record off a frame.
func Next(frame []byte) (r *Record, rest []byte, err error) {
	if len(frame) < lengthBytes {
		return nil, nil, ErrMalformed
	}
	size, frame := binary.NativeEndian.Uint32(frame), frame[lengthBytes:]
	r = &Record{Envelope: new(pb.Envelope)}
	if size > mostEnvelope || int(size) > len(frame) || proto.Unmarshal(frame[:size], r.Envelope) != nil {
		return nil, nil, ErrMalformed
	}
	if frame = frame[size:]; r.Bulk > uint64(len(frame)) {
		return nil, nil, ErrMalformed
	}
	r.Raw = frame[:r.Bulk]
	return r, frame[r.Bulk:], nil
}

// Err reports whether the arrays that were read were exactly those that came.
func (r *Record) Err() error {
	if r.short || len(r.Raw) > 0 {
		return ErrMalformed
	}
	return nil
}

// holds reports whether that many elements are left. It comes before each allocation, so none exceeds the record.
func holds[E element](r *Record, count uint64) bool {
	r.short = r.short || count > uint64(len(r.Raw))/uint64(unsafe.Sizeof(*new(E)))
	return !r.short
}

func read[E element](r *Record, into []E) { r.Raw = r.Raw[copy(raw(into), r.Raw):] }

// ReadMatrix returns the record's next array, which is empty if it is not described.
func ReadMatrix[T tensor.Float](r *Record, d *pb.Matrix) (m tensor.Matrix[T]) {
	count := uint64(d.GetRows()) * uint64(d.GetCols())
	if r.short = r.short || d != nil && count == 0; d != nil && holds[T](r, count) {
		m = tensor.New[T](int(d.Rows), int(d.Cols))
		read(r, m.Data)
	}
	return m
}

func (r *Record) readTraffic(ports uint32) (byPort []messages.Traffic) {
	if ports > 0 && holds[messages.Traffic](r, uint64(ports)) {
		byPort = make([]messages.Traffic, ports)
		read(r, byPort)
	}
	return byPort
}

func (r *Record) readParameters(described []*pb.Parameter) (parameters []messages.Parameter) {
	for _, d := range described {
		if !holds[float64](r, d.Length) {
			break
		}
		p := messages.Parameter{Name: d.Name, Data: make([]float64, d.Length)}
		for _, extent := range d.Shape {
			p.Shape = append(p.Shape, int(extent))
		}
		read(r, p.Data)
		parameters = append(parameters, p)
	}
	return parameters
}
