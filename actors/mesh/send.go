package mesh

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxBacklog is how many bytes may wait to be written on a link before Send blocks. A message counts as at least 4 KiB.
	MaxBacklog = 16 << 20

	minChunkCost = 4 << 10
	// queueLength holds a full backlog, a goodbye and a farewell, so adding to a link's queue never blocks.
	queueLength   = MaxBacklog/minChunkCost + 2
	chunkBytes    = 128 << 10
	maxFrameBytes = chunkBytes + 64 // A chunk and the frame's other fields.
)

// Send queues a copy of a message, so the caller may reuse it as soon as Send returns. It blocks while [MaxBacklog] bytes
// wait. It fails only if the link is closing or has ended.
func (l *Link) Send(message []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	frame := &Frame{Kind: Frame_FIRST, Size: uint64(len(message))}
	for {
		n := min(len(message), chunkBytes)
		frame.Data, message = bytes.Clone(message[:n]), message[n:]
		if err := l.sendChunk(frame); err != nil || len(message) == 0 {
			return err
		}
		frame = &Frame{Kind: Frame_NEXT}
	}
}

func (l *Link) sendChunk(frame *Frame) error {
	if l.backlog.Acquire(l.ctx, chunkCost(frame)) != nil {
		return l.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing {
		l.backlog.Release(chunkCost(frame))
		return fmt.Errorf("%s: %w", l.peer, ErrClosed)
	}
	l.queue <- frame
	return nil
}

func chunkCost(chunk *Frame) int64 { return int64(max(len(chunk.Data), minChunkCost)) }

// sayGoodbye queues a goodbye behind the last whole message, unless the link is closing already.
func (l *Link) sayGoodbye() {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closing {
		l.closing = true
		l.queue <- &Frame{Kind: Frame_GOODBYE}
	}
}

// write numbers the queued frames and passes them to gRPC, until the link ends.
func (l *Link) write() {
	for sequence := uint64(0); ; sequence++ {
		var frame *Frame
		select {
		case <-l.Done():
			return
		case frame = <-l.queue:
		}
		frame.Sequence = sequence
		if err := l.frames.SendMsg(frame); err != nil {
			if !errors.Is(err, io.EOF) { // After EOF, gRPC gives the cause to the reader.
				l.Abort(l.explain(err))
			}
			return
		}
		if frame.Kind == Frame_FIRST || frame.Kind == Frame_NEXT {
			l.backlog.Release(chunkCost(frame))
		}
	}
}
