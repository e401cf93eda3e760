package mesh

import (
	"bufio"
	"context"
	"net"
	"sync"

	"google.golang.org/grpc/credentials"
)

// TLS makes a system call for each of its records of 16 KiB, which costs more than encrypting it. The types in this
// file put buffers below TLS, so that one call moves many records.
const (
	readBytes = 64 << 10 // Each connection keeps its own buffer.
	// writeBytes is what gRPC gathers for one write, in a buffer that it holds only meanwhile. Encrypted, it fits in 128 KiB.
	writeBytes = 112 << 10
)

// bufferedSocket lies below TLS.
type bufferedSocket struct {
	net.Conn
	reader *bufio.Reader

	mu       sync.Mutex // TLS also writes when it reads and when it closes.
	gathered *[]byte    // While it is not nil, writes wait here.
}

func newBufferedSocket(conn net.Conn) *bufferedSocket {
	return &bufferedSocket{Conn: conn, reader: bufio.NewReaderSize(conn, readBytes)}
}

func (s *bufferedSocket) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *bufferedSocket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathered == nil {
		return s.Conn.Write(p)
	}
	*s.gathered = append(*s.gathered, p...)
	return len(p), nil
}

func (s *bufferedSocket) gather(capacity int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gathered = buffers.Get(capacity)
	*s.gathered = (*s.gathered)[:0]
}

func (s *bufferedSocket) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.Conn.Write(*s.gathered)
	buffers.Put(s.gathered)
	s.gathered = nil
	return err
}

// gatheringConn lies above TLS, and sends the records of each write together. gRPC writes from one goroutine.
type gatheringConn struct {
	net.Conn
	socket *bufferedSocket
}

func (c gatheringConn) Write(p []byte) (int, error) {
	const recordBytes, overhead = 16 << 10, 32
	if len(p) <= recordBytes {
		return c.Conn.Write(p)
	}
	c.socket.gather(len(p) + (len(p)/recordBytes+1)*overhead)
	n, err := c.Conn.Write(p)
	if err := c.socket.flush(); err != nil {
		return 0, err
	}
	return n, err
}

// bufferedTLS puts each connection's TLS between the two.
type bufferedTLS struct {
	credentials.TransportCredentials
}

func (b bufferedTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	socket := newBufferedSocket(conn)
	secure, info, err := b.TransportCredentials.ClientHandshake(ctx, authority, socket)
	if err != nil {
		return nil, nil, err
	}
	return gatheringConn{secure, socket}, info, nil
}

func (b bufferedTLS) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	socket := newBufferedSocket(conn)
	secure, info, err := b.TransportCredentials.ServerHandshake(socket)
	if err != nil {
		return nil, nil, err
	}
	return gatheringConn{secure, socket}, info, nil
}

func (b bufferedTLS) Clone() credentials.TransportCredentials {
	return bufferedTLS{b.TransportCredentials.Clone()}
}
