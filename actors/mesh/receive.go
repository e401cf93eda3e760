package mesh

import (
	"fmt"

	"go.uber.org/zap"
)

// reader is the receiving side of a link. Only one goroutine touches it.
type reader struct {
	link     *Link
	receive  Receiver
	sequence uint64 // The number of the next frame.
	partial  []byte // The chunks of an unfinished message, or nil. Its capacity is the message's length.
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
	frame := new(Frame)
	if err := r.link.frames.RecvMsg(frame); err != nil {
		return r.link.explain(err)
	}
	if frame.Sequence != r.sequence {
		return fmt.Errorf("%w: frame %d came in place of frame %d", ErrProtocol, frame.Sequence, r.sequence)
	}
	r.sequence++
	switch {
	case frame.Kind == Frame_FIRST && r.partial == nil:
		return r.begin(frame)
	case frame.Kind == Frame_NEXT && r.partial != nil:
		return r.extend(frame.Data)
	default:
		return r.closingStep(frame.Kind)
	}
}

func (r *reader) begin(frame *Frame) error {
	e := r.link.endpoint
	switch {
	case frame.Size > uint64(e.maxMessage):
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrProtocol, frame.Size, e.maxMessage)
	case frame.Size == uint64(len(frame.Data)):
		r.receive(r.link, frame.Data)
		return nil
	case !e.assembling.TryAcquire(int64(frame.Size)):
		return fmt.Errorf("%w: %d bytes, which with those arriving on other links pass the limit of %d", ErrProtocol, frame.Size, e.maxMessage)
	}
	r.partial = make([]byte, 0, frame.Size)
	return r.extend(frame.Data)
}

func (r *reader) extend(chunk []byte) error {
	if len(r.partial)+len(chunk) > cap(r.partial) {
		return fmt.Errorf("%w: longer than the %d bytes announced", ErrProtocol, cap(r.partial))
	}
	r.partial = append(r.partial, chunk...)
	if message := r.partial; len(message) == cap(message) {
		r.release()
		r.receive(r.link, message)
	}
	return nil
}

// release stops counting the unfinished message against the endpoint's limit.
func (r *reader) release() {
	r.link.endpoint.assembling.Release(int64(cap(r.partial)))
	r.partial = nil
}

// closingStep answers a goodbye, behind the messages already queued, and ends the link at the answer to ours.
func (r *reader) closingStep(kind Frame_Kind) error {
	l := r.link
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case kind == Frame_GOODBYE && r.partial == nil && !l.peerClosing:
		l.closing, l.peerClosing = true, true
		l.queue <- &Frame{Kind: Frame_FAREWELL}
		return nil
	case kind == Frame_FAREWELL && l.closing:
		return ErrClosed
	default:
		return fmt.Errorf("%w: a frame of kind %v out of turn", ErrProtocol, kind)
	}
}
