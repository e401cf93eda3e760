package mesh

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The causes of a link's end, for [errors.Is].
var (
	ErrClosed   = errors.New("the link is closed")
	ErrLost     = errors.New("the connection was lost")
	ErrSilent   = errors.New("no sign of life")
	ErrProtocol = errors.New("bad message")
)

// A Receiver is given a link's messages in order, one at a time, and may keep or [Recycle] them. While it runs the link
// reads nothing more, which in time blocks the peer's Send. It may call Send and Abort, but not Close. Two Receivers that
// each send more than [MaxBacklog] to the other would wait for ever: pass such work to another goroutine. A panic ends the link.
type Receiver func(link *Link, message []byte)

// stream is either end of a gRPC stream.
type stream interface {
	Context() context.Context
	SendMsg(message any) error
	RecvMsg(message any) error
}

// A Link is an ordered, reliable, two-way channel of messages. Its methods may be called from any goroutine.
type Link struct {
	endpoint *Endpoint
	peer     string
	conn     *watchedConn
	frames   stream
	ctx      context.Context // Ends with the link, and holds the cause.
	cancel   context.CancelCauseFunc

	sending sync.Mutex          // Keeps the chunks of a message together.
	queue   chan *frame         // The frames that wait to be written.
	backlog *semaphore.Weighted // Counts their bytes.

	mu          sync.Mutex // Guards the fields below, so that no chunk is queued behind a goodbye.
	closing     bool       // A goodbye was sent or received.
	peerClosing bool       // A goodbye was received.
}

// newLink makes a link. The caller must then call run.
func (e *Endpoint) newLink(peer string, conn *watchedConn, frames stream) *Link {
	l := &Link{endpoint: e, peer: peer, conn: conn, frames: frames}
	l.ctx, l.cancel = context.WithCancelCause(e.ctx)
	l.queue = make(chan *frame, queueLength)
	l.backlog = semaphore.NewWeighted(MaxBacklog)
	return l
}

// run reads, writes and watches the link until it ends.
func (l *Link) run(accept func(*Link) Receiver) {
	var group sync.WaitGroup
	group.Go(l.write)
	group.Go(l.watch)
	l.Abort(l.read(accept))
	group.Wait()
	l.dropQueue()
	l.endpoint.log.Debug("link ended", zap.Error(l.Err()))
}

// Peer returns the address that was dialled or, for an accepted link, the one that it came from.
func (l *Link) Peer() string { return l.peer }

// LocalAddress returns this end's host and port. The host is that of the interface which faces the peer.
func (l *Link) LocalAddress() string { return l.conn.LocalAddr().String() }

// Close ends the link in order. It waits until the peer's Receiver has returned from every message sent so far, and
// ours from every message that the peer sent before it heard. It returns nil if so, or if the peer closed first, and
// otherwise the link's error. If ctx ends first, the link is aborted.
func (l *Link) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { l.Abort(context.Cause(ctx)) })()
	l.sayGoodbye()
	<-l.Done()
	if err := l.Err(); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

// Abort ends the link at once, for a cause that Err will wrap, and drops what is in flight. The peer sees [ErrLost].
// It does nothing to a link that has ended.
func (l *Link) Abort(cause error) { l.cancel(cause) }

// Done is closed when the link has ended. After a failure, one last call of the Receiver may still be under way.
func (l *Link) Done() <-chan struct{} { return l.ctx.Done() }

// Err is nil until the link ends, and then names the peer and the cause: [ErrClosed] if either side called Close.
func (l *Link) Err() error {
	if l.ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.peer, context.Cause(l.ctx))
}

// explain gives the cause of the link's end for an error of its stream. After the peer's goodbye, that is the normal end.
func (l *Link) explain(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	failure := status.Convert(err)
	switch {
	case l.peerClosing:
		return ErrClosed
	case failure.Code() == codes.Internal, failure.Code() == codes.ResourceExhausted: // Not a frame, or too long for one.
		return fmt.Errorf("%w: %s", ErrProtocol, failure.Message())
	default:
		return fmt.Errorf("%w (%s)", ErrLost, failure.Message())
	}
}
