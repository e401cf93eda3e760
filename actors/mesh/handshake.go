package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	// protocol names the gRPC service. Raise its version whenever a frame or its rules change.
	protocol         = "settle.mesh.v3"
	framesStream     = "Frames"
	heartbeatsStream = "Heartbeats"

	// The dialler asks for a Service in these headers. The listener answers with empty headers, or with a refusal.
	serviceKey = "settle-service-bin"
	versionKey = "settle-version"

	useSameRelease = "run the same release on both machines"
)

// ErrRefused is the cause of a Dial whose peer lacks the service, speaks another version of it, or has no room for a link.
var ErrRefused = errors.New("refused")

// Dial opens a link to a service at HOST:PORT. It tries once, and gives up after [SilenceLimit] or when ctx ends; ctx
// has no bearing on the link afterwards. The receiver may be called before Dial returns.
func (e *Endpoint) Dial(ctx context.Context, address, service string, version int, receiver Receiver) (*Link, error) {
	if !e.startTask() {
		return nil, fmt.Errorf("%s: %w", address, errEndpointClosed)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.ctx, func() { cancel(errEndpointClosed) })()
	ctx, stop := context.WithTimeoutCause(ctx, SilenceLimit, fmt.Errorf("%w for %v", ErrSilent, SilenceLimit))
	defer stop()

	link, client, err := e.connect(ctx, address, metadata.Pairs(serviceKey, service, versionKey, strconv.Itoa(version)))
	if err != nil {
		e.tasks.Done()
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	e.tasks.Go(func() { e.dialHeartbeats(client, link.conn) })
	go func() {
		defer e.tasks.Done()
		defer client.Close()
		link.run(func(*Link) Receiver { return receiver })
	}()
	return link, nil
}

// connect makes a link that does not run yet, and the client to close after it has.
func (e *Endpoint) connect(ctx context.Context, address string, request metadata.MD) (*Link, *grpc.ClientConn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot connect (%w); check the address, and that a worker listens there", err)
	}
	conn := &watchedConn{Conn: socket}
	var used, rejected atomic.Bool
	client, err := grpc.NewClient("passthrough:///settle",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) { // A link never outlives its connection.
				return nil, ErrLost
			}
			return conn, nil
		}),
		grpc.WithTransportCredentials(e.credentials.transport(func() { rejected.Store(true) })),
		grpc.WithDisableRetry(),
		grpc.WithMaxHeaderListSize(headerBytes),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxFrameBytes)),
		experimental.WithBufferPool(buffers),
		grpc.WithReadBufferSize(0), // The socket has its own.
		grpc.WithWriteBufferSize(writeBytes),
	)
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	disarm := context.AfterFunc(ctx, func() { client.Close() })
	stream, err := requestLink(client, request)
	if disarm() && err == nil {
		return e.newLink(address, conn, stream), client, nil
	}
	conn.Close()
	client.Close()
	cause := status.Convert(err)
	switch {
	case rejected.Load():
		err = e.credentials.mismatch()
	case cause.Code() == codes.FailedPrecondition:
		err = fmt.Errorf("%w: %s", ErrRefused, cause.Message())
	case cause.Code() == codes.Unimplemented: // Only the first version lacks refuseOtherProtocol.
		err = fmt.Errorf("%w: it speaks an older version of the link protocol than %s; %s", ErrRefused, protocol, useSameRelease)
	default:
		err = fmt.Errorf("what listens there does not answer as a worker (%s)", cause.Message())
	}
	return nil, nil, err
}

func openStream(client *grpc.ClientConn, name string, headers metadata.MD) (grpc.ClientStream, error) {
	ctx := metadata.NewOutgoingContext(context.Background(), headers)
	return client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+protocol+"/"+name, grpc.ForceCodecV2(frameCodec{}))
}

// requestLink opens the stream of frames, and waits for the listener to accept or refuse it.
func requestLink(client *grpc.ClientConn, request metadata.MD) (stream, error) {
	stream, err := openStream(client, framesStream, request)
	if err != nil {
		return nil, err
	}
	if header, err := stream.Header(); err != nil || header != nil {
		return stream, err
	}
	refusal := stream.RecvMsg(new(frame)) // The stream ended without headers, and this gives the reason.
	return nil, cmp.Or(refusal, ErrProtocol)
}

// acceptLink answers requestLink, and returns when the link has ended.
func (e *Endpoint) acceptLink(_ any, stream grpc.ServerStream) error {
	service, err := e.requestedService(stream.Context())
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	if !service.links.TryAcquire(1) {
		return status.Errorf(codes.FailedPrecondition, "it has %d links for %s already, which is its limit; wait for some to end", service.MaxLinks, service.Name)
	}
	defer service.links.Release(1)
	conn := acceptedConn(stream)
	conn.linked.Store(true)
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	e.newLink(conn.RemoteAddr().String(), conn, stream).run(service.Accept)
	return nil
}

func refuseOtherProtocol(any, grpc.ServerStream) error {
	return status.Errorf(codes.FailedPrecondition, "it speaks another version of the link protocol, %s; %s", protocol, useSameRelease)
}

func (e *Endpoint) requestedService(ctx context.Context) (offer, error) {
	header := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",") }
	name := header(serviceKey)
	i := slices.IndexFunc(e.services, func(s offer) bool { return s.Name == name })
	if i < 0 {
		return offer{}, fmt.Errorf("it has no service %.100q", name)
	}
	service := e.services[i]
	if theirs := header(versionKey); theirs != strconv.Itoa(service.Version) {
		return offer{}, fmt.Errorf("it speaks %s protocol version %d, not %.20s; %s", name, service.Version, theirs, useSameRelease)
	}
	return service, nil
}
