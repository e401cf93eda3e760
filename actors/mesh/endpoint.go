package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"

	"github.com/settle-sim/settle/internal/machine"
)

const (
	loopback       = "127.0.0.1"
	maxConnections = 4096
	usualMaxLinks  = 64
	headerBytes    = 8 << 10
	// windowBytes may be in flight on a link. A fixed window also spares the pings with which gRPC would size it.
	windowBytes = 4 << 20
)

// LinkBytes is about the most that a link holds for itself while its Receiver keeps up: buffers, and a chunk or two each way.
const LinkBytes = 2 << 20

var errEndpointClosed = errors.New("our endpoint was closed")

// Config is what an endpoint needs. Only the credentials are required.
type Config struct {
	Credentials *Credentials
	Log         *zap.Logger
	// MaxMessage bounds, in bytes, one incoming message, and also all those that are partly received at one time.
	// A link that passes it fails. The default is a quarter of the machine's memory.
	MaxMessage int64

	beat time.Duration // Tests shorten it.
}

// A Service is what a listening endpoint offers under a name.
type Service struct {
	Name string
	// Version is that of the protocol spoken over the link. A dialler with another is refused.
	Version int
	// MaxLinks is how many it accepts at once; a further dialler is refused. The default is 64.
	MaxLinks int
	// Accept is called on each new link's own goroutine, before any of its messages, under the rules of a Receiver.
	Accept func(link *Link) Receiver
}

// offer is a service with the count of its links.
type offer struct {
	Service
	links *semaphore.Weighted
}

// An Endpoint owns links, and perhaps a listening socket. A process may have any number.
type Endpoint struct {
	credentials *Credentials
	log         *zap.Logger
	beat        time.Duration
	maxMessage  int64
	assembling  *semaphore.Weighted // Counts the bytes of the messages that are partly received.
	queued      atomic.Int64        // The bytes that wait to be written, on all links.

	address  string
	services []offer
	server   *grpc.Server

	mu    sync.Mutex // Keeps a Dial from joining tasks while Close waits for them.
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup
}

// New makes an endpoint that only dials.
func New(config Config) (*Endpoint, error) {
	if config.Credentials == nil {
		return nil, errors.New("an endpoint needs credentials")
	}
	e := &Endpoint{
		credentials: config.Credentials,
		log:         cmp.Or(config.Log, zap.NewNop()),
		beat:        cmp.Or(config.beat, beat),
		maxMessage:  config.MaxMessage,
	}
	if e.maxMessage <= 0 {
		e.maxMessage = int64(min(machine.Memory()/4, math.MaxInt))
	}
	e.assembling = semaphore.NewWeighted(e.maxMessage)
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	return e, nil
}

// Listen makes an endpoint that also offers services at HOST:PORT. An empty host means loopback, 0.0.0.0 every
// interface, and port 0 a free port. An empty address is a free port on loopback.
func Listen(address string, config Config, services ...Service) (*Endpoint, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, ":0"))
	if err != nil {
		return nil, fmt.Errorf("cannot listen: %w; write HOST:PORT", err)
	}
	e, err := New(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, loopback), port))
	if err != nil {
		e.Close()
		return nil, err
	}
	e.address = listener.Addr().String()
	for _, service := range services {
		service.MaxLinks = cmp.Or(service.MaxLinks, usualMaxLinks)
		e.services = append(e.services, offer{service, semaphore.NewWeighted(int64(service.MaxLinks))})
	}
	e.server = grpc.NewServer(
		grpc.Creds(e.credentials.transport(func() { e.log.Info("refused a peer with other credentials") })),
		grpc.UnknownServiceHandler(refuseOtherProtocol),
		grpc.WaitForHandlers(true),
		grpc.MaxConcurrentStreams(2), // Frames and heartbeats.
		grpc.MaxRecvMsgSize(maxFrameBytes),
		grpc.ForceServerCodecV2(frameCodec{}),
		experimental.BufferPool(buffers),
		grpc.ReadBufferSize(0), // The socket has its own.
		grpc.WriteBufferSize(writeBytes),
		grpc.MaxHeaderListSize(headerBytes),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.ConnectionTimeout(SilenceLimit),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: SilenceLimit}),
	)
	e.server.RegisterService(&grpc.ServiceDesc{ServiceName: protocol, Streams: []grpc.StreamDesc{
		{StreamName: framesStream, Handler: e.acceptLink, ClientStreams: true, ServerStreams: true},
		{StreamName: heartbeatsStream, Handler: e.acceptHeartbeats, ClientStreams: true, ServerStreams: true},
	}}, nil)
	e.tasks.Go(func() {
		err := e.server.Serve(watchedListener{netutil.LimitListener(listener, maxConnections)})
		if err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			e.log.Error("stopped listening", zap.String("address", e.address), zap.Error(err))
		}
	})
	return e, nil
}

// Address returns the HOST:PORT at which the endpoint listens, or "" if it only dials.
func (e *Endpoint) Address() string { return e.address }

// Close aborts the links that are still open, stops listening, and waits for Receivers to return, so none may call it.
// To flush a link, close it first.
func (e *Endpoint) Close() {
	e.mu.Lock()
	e.stop(errEndpointClosed)
	e.mu.Unlock()
	if e.server != nil {
		e.server.Stop()
	}
	e.tasks.Wait()
}

// startTask counts a task for Close to wait for, unless it is too late.
func (e *Endpoint) startTask() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return false
	}
	e.tasks.Add(1)
	return true
}
