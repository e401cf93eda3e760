package mesh

import (
	"fmt"

	"go.uber.org/zap"
	"google.golang.org/grpc/mem"
)

// reader is the receiving side of a link. Only one goroutine touches it.
type reader struct {
	link     *Link
	receive  Receiver
	sequence uint64 // The number of the next frame.
	partial  []byte // An unfinished message at its full length, or nil.
	filled   int    // How much of it has come.
}

// read delivers messages until the link ends, and returns the cause.
func (l *Link) read(accept func(*Link) Receiver) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			l.endpoint.log.Error("panic in a receiver", zap.Any("cause", cause), zap.Stack("stack"))
			err = fmt.Errorf("panic in its receiver: %v", cause)
		}
	}()
	r := &reader{link: l, receive: accept(l)}
	defer r.release()
	for err == nil && l.ctx.Err() == nil {
		err = r.readFrame()
	}
	return err
}

func (r *reader) readFrame() error {
	f := new(frame)
	if err := r.link.frames.RecvMsg(f); err != nil {
		return r.link.explain(err)
	}
	defer f.chunk.Free()
	if f.sequence != r.sequence {
		return fmt.Errorf("%w: frame %d came in place of frame %d", ErrProtocol, f.sequence, r.sequence)
	}
	r.sequence++
	switch {
	case f.kind == firstChunk && r.partial == nil:
		return r.begin(f)
	case f.kind == nextChunk && r.partial != nil:
		return r.extend(f.chunk)
	default:
		return r.closingStep(f.kind)
	}
}

func (r *reader) begin(f *frame) error {
	e := r.link.endpoint
	switch {
	case f.size > uint64(e.maxMessage):
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrProtocol, f.size, e.maxMessage)
	case f.size == uint64(f.chunk.Len()):
		message := *buffers.Get(int(f.size))
		f.chunk.CopyTo(message)
		r.receive(r.link, message)
		return nil
	case !e.assembling.TryAcquire(int64(f.size)):
		return fmt.Errorf("%w: %d bytes, which with those arriving on other links pass the limit of %d", ErrProtocol, f.size, e.maxMessage)
	}
	r.partial, r.filled = *buffers.Get(int(f.size)), 0
	return r.extend(f.chunk)
}

func (r *reader) extend(chunk mem.BufferSlice) error {
	if r.filled+chunk.Len() > len(r.partial) {
		return fmt.Errorf("%w: longer than the %d bytes announced", ErrProtocol, len(r.partial))
	}
	r.filled += chunk.CopyTo(r.partial[r.filled:])
	if message := r.partial; r.filled == len(message) {
		r.release()
		r.receive(r.link, message)
	}
	return nil
}

// release stops counting the unfinished message against the endpoint's limit.
func (r *reader) release() {
	r.link.endpoint.assembling.Release(int64(len(r.partial)))
	r.partial = nil
}

// closingStep answers a goodbye, behind the messages already queued, and ends the link at the answer to ours.
func (r *reader) closingStep(kind frameKind) error {
	l := r.link
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case kind == goodbye && r.partial == nil && !l.peerClosing:
		l.closing, l.peerClosing = true, true
		l.queue <- &frame{kind: farewell}
		return nil
	case kind == farewell && l.closing:
		return ErrClosed
	default:
		return fmt.Errorf("%w: a frame of kind %v out of turn", ErrProtocol, kind)
	}
}
