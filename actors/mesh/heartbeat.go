package mesh

import (
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
)

const (
	// SilenceLimit is how long a peer may send nothing before its link fails with [ErrSilent].
	SilenceLimit = silentBeats * beat

	beat        = 500 * time.Millisecond
	silentBeats = 10
)

// watchedConn notes that bytes arrive. Life is judged here, below gRPC's flow control, so that neither a long message
// nor a slow Receiver looks like silence.
type watchedConn struct {
	net.Conn
	heard  atomic.Bool
	linked atomic.Bool // The listener has accepted a link on it.
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}

// RemoteAddr carries the connection through gRPC to the stream's handler.
func (c *watchedConn) RemoteAddr() net.Addr { return watchedAddr{c.Conn.RemoteAddr(), c} }

type watchedAddr struct {
	net.Addr
	conn *watchedConn
}

type watchedListener struct{ net.Listener }

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn}, nil
}

func acceptedConn(stream grpc.ServerStream) *watchedConn {
	caller, _ := peer.FromContext(stream.Context())
	return caller.Addr.(watchedAddr).conn
}

// watch closes the connection when the link ends, and ends the link if the peer falls silent. It counts ticks instead of
// reading the clock: a ticker drops those that pass while this process is suspended or starved, so our own absence is
// not held against the peer.
func (l *Link) watch() {
	defer l.conn.Close()
	ticker := time.NewTicker(l.endpoint.beat)
	defer ticker.Stop()
	for silent := 0; silent < silentBeats; {
		select {
		case <-l.Done():
			return
		case <-ticker.C:
		}
		silent++
		if l.conn.heard.Swap(false) {
			silent = 0
		}
	}
	l.Abort(fmt.Errorf("%w for %v: it is frozen or cut off", ErrSilent, silentBeats*l.endpoint.beat))
}

func (e *Endpoint) dialHeartbeats(client *grpc.ClientConn, conn net.Conn) {
	if stream, err := openStream(client, heartbeatsStream, nil); err == nil { // It fails only if the link does.
		e.exchangeHeartbeats(stream, conn)
	}
}

func (e *Endpoint) acceptHeartbeats(_ any, stream grpc.ServerStream) error {
	conn := acceptedConn(stream)
	if !conn.linked.Load() { // They would keep a connection open that no limit counts.
		return conn.Close()
	}
	e.exchangeHeartbeats(stream, conn)
	return nil
}

// exchangeHeartbeats sends an empty frame at each beat and discards the peer's, until the stream fails.
// Heartbeats have a stream of their own because a slow Receiver holds up the stream of frames.
func (e *Endpoint) exchangeHeartbeats(stream stream, conn net.Conn) {
	go func() {
		defer conn.Close()
		for f := new(frame); stream.RecvMsg(f) == nil; {
			f.chunk.Free()
		}
	}()
	ticker := time.NewTicker(e.beat)
	defer ticker.Stop()
	for stream.SendMsg(&frame{kind: heartbeat}) == nil {
		select {
		case <-stream.Context().Done():
			return
		case <-ticker.C:
		}
	}
}
