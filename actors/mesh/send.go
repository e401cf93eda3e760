package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/mem"
)

const (
	// MaxBacklog is how many bytes may wait to be written on a link before Send blocks. A message counts as at least 4 KiB.
	MaxBacklog = 16 << 20

	// Once sharedBacklog bytes wait on all of an endpoint's links together, each takes only a chunk at a time.
	sharedBacklog = 256 << 20

	minChunkCost = 4 << 10
	// queueLength holds a full backlog, a goodbye and a farewell, so adding to a link's queue never blocks.
	queueLength = MaxBacklog/minChunkCost + 2
)

// Send queues a copy of one message, which is the pieces end to end, so the caller may reuse them as soon as Send
// returns. It blocks while [MaxBacklog] bytes wait. It fails only if the link is closing or has ended.
func (l *Link) Send(pieces ...[]byte) error {
	left := 0
	for _, piece := range pieces {
		left += len(piece)
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	f := &frame{kind: firstChunk, size: uint64(left)}
	var piece []byte // What is left of the one under way.
	for {
		chunk := buffers.Get(min(left, chunkBytes))
		left -= len(*chunk)
		for room := *chunk; len(room) > 0; {
			if len(piece) == 0 {
				piece, pieces = pieces[0], pieces[1:]
			}
			n := copy(room, piece)
			room, piece = room[n:], piece[n:]
		}
		f.chunk = mem.BufferSlice{mem.NewBuffer(chunk, buffers)}
		if err := l.sendChunk(f); err != nil || left == 0 {
			return err
		}
		f = &frame{kind: nextChunk}
	}
}

func (l *Link) sendChunk(f *frame) error {
	f.bytes = int64(max(f.chunk.Len(), minChunkCost))
	f.cost = f.bytes
	if l.endpoint.queued.Load() >= sharedBacklog {
		f.cost = MaxBacklog // So it waits for this link's queue to empty, and never for another's.
	}
	if l.backlog.Acquire(l.ctx, f.cost) != nil {
		return l.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing {
		l.backlog.Release(f.cost)
		return cmp.Or(l.Err(), fmt.Errorf("%s: %w", l.peer, ErrClosed))
	}
	l.endpoint.queued.Add(f.bytes)
	l.queue <- f
	return nil
}

// dropQueue empties the queue of a link that has ended, for good.
func (l *Link) dropQueue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = true
	for len(l.queue) > 0 {
		l.endpoint.queued.Add(-(<-l.queue).bytes)
	}
}

// sayGoodbye queues a goodbye behind the last whole message, unless the link is closing already.
func (l *Link) sayGoodbye() {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closing {
		l.closing = true
		l.queue <- &frame{kind: goodbye}
	}
}

// write numbers the queued frames and passes them to gRPC, until the link ends.
func (l *Link) write() {
	for sequence := uint64(0); ; sequence++ {
		var f *frame
		select {
		case <-l.Done():
			return
		case f = <-l.queue:
		}
		f.sequence = sequence
		l.endpoint.queued.Add(-f.bytes)
		if err := l.frames.SendMsg(f); err != nil {
			if !errors.Is(err, io.EOF) { // After EOF, gRPC gives the cause to the reader.
				l.Abort(l.explain(err))
			}
			return
		}
		l.backlog.Release(f.cost)
	}
}
