package mesh

import (
	"crypto/tls"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

var request = metadata.Pairs(serviceKey, "probe", versionKey, "1")

func rawClient(t *testing.T, address string, transport credentials.TransportCredentials) *grpc.ClientConn {
	client := must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(transport), grpc.WithNoProxy()))
	t.Cleanup(func() { client.Close() })
	return client
}

// notAFrame is too short for a frame's head.
var notAFrame = &frame{}

// sloppyCodec sends frames, and notAFrame.
type sloppyCodec struct{ frameCodec }

func (c sloppyCodec) Marshal(message any) (mem.BufferSlice, error) {
	if message == notAFrame {
		return chunkOf(255), nil
	}
	return c.frameCodec.Marshal(message)
}

func chunkOf(data ...byte) mem.BufferSlice { return mem.BufferSlice{mem.SliceBuffer(data)} }

func sloppyStream(t *testing.T, client *grpc.ClientConn, name string) grpc.ClientStream {
	ctx := metadata.NewOutgoingContext(t.Context(), request)
	return must(client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+protocol+"/"+name, grpc.ForceCodecV2(sloppyCodec{})))
}

func TestGarbageWithCredentialsEndsOnlyItsLink(t *testing.T) {
	first := &frame{kind: firstChunk, size: 3, chunk: chunkOf(1)}
	accepted := make(chan *Link, 1)
	server := listen(t, Config{MaxMessage: 1 << 20}, echo, Service{Name: "probe", Version: 1, Accept: func(link *Link) Receiver {
		accepted <- link
		return func(_ *Link, message []byte) { t.Errorf("delivered %d bytes", len(message)) }
	}})
	for name, frames := range map[string][]*frame{
		"empty":          {{}},
		"not a frame":    {notAFrame},
		"unknown kind":   {{kind: 99}},
		"vast message":   {{kind: firstChunk, size: math.MaxUint64}},
		"overlong":       {{kind: firstChunk, chunk: chunkOf(1)}},
		"stray chunk":    {{kind: nextChunk}},
		"stray farewell": {{kind: farewell}},
		"skipped chunk":  {first, {kind: nextChunk, sequence: 2, chunk: chunkOf(2, 3)}},
		"repeated chunk": {first, first},
		"long chunk":     {first, {kind: nextChunk, sequence: 1, chunk: chunkOf(2, 3, 4)}},
		"begun twice":    {first, {kind: firstChunk, sequence: 1}},
		"cut short":      {first, {kind: goodbye, sequence: 1}},
		"vast frame":     {{kind: firstChunk, size: maxFrameBytes, chunk: chunkOf(make([]byte, maxFrameBytes)...)}},
	} {
		stream := sloppyStream(t, rawClient(t, server.Address(), shared.transport(func() {})), framesStream)
		link := <-accepted
		for _, frame := range frames {
			_ = stream.SendMsg(frame)
		}
		if <-link.Done(); !errors.Is(link.Err(), ErrProtocol) {
			t.Errorf("%s: %v", name, link.Err())
		}
	}
	client := rawClient(t, server.Address(), shared.transport(func() {}))
	must(requestLink(client, request))
	link := <-accepted
	_ = sloppyStream(t, client, heartbeatsStream).SendMsg(notAFrame)
	if <-link.Done(); !errors.Is(link.Err(), ErrLost) {
		t.Errorf("a bad heartbeat: %v", link.Err())
	}
	wantEcho(t, server.Address())
}

// The first version of the protocol was the gRPC service remote.Remoting. Its diallers show a FailedPrecondition as a
// refusal, and its listeners answer other services as any gRPC server does.
func TestOtherLinkProtocolsAreRefusedByVersion(t *testing.T) {
	e, transport := listen(t, Config{}, echo), shared.transport(func() {})
	for _, method := range []string{"/remote.Remoting/Receive", "/remote.Remoting/ListProcesses", "/settle.mesh.v2/Frames", "/settle.mesh.v99/Frames"} {
		err := rawClient(t, e.Address(), transport).Invoke(t.Context(), method, new(emptypb.Empty), new(emptypb.Empty))
		if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), useSameRelease) {
			t.Errorf("%s: %v", method, err)
		}
	}
	listener, old := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer(grpc.Creds(transport))
	go func() { _ = old.Serve(listener) }()
	defer old.Stop()
	_, err := e.Dial(t.Context(), listener.Addr().String(), "echo", 1, ignore)
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), useSameRelease) {
		t.Errorf("an older listener: %v", err)
	}
}

func TestUnfinishedMessagesShareOneLimit(t *testing.T) {
	accepted, begun := make(chan *Link, 1), &frame{kind: firstChunk, size: 1 << 20}
	server := listen(t, Config{MaxMessage: 1 << 20}, Service{Name: "probe", Version: 1, Accept: func(link *Link) Receiver {
		accepted <- link
		return ignore
	}})
	var links [2]*Link
	for i := range links {
		_ = must(requestLink(rawClient(t, server.Address(), shared.transport(func() {})), request)).SendMsg(begun)
		links[i] = <-accepted
	}
	select {
	case <-links[0].Done():
	case <-links[1].Done():
	}
	if err := errors.Join(links[0].Err(), links[1].Err()); !errors.Is(err, ErrProtocol) {
		t.Error(err)
	}
}

func TestPeerWithoutCredentialsCanDoNothing(t *testing.T) {
	_, address := child(t, "listen")
	copied := must(NewCredentials()).certificate
	copied.Certificate = shared.certificate.Certificate
	trusting := func(version uint16, certificates ...tls.Certificate) credentials.TransportCredentials {
		return credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, MaxVersion: version, Certificates: certificates})
	}
	request := metadata.Pairs(serviceKey, "echo", versionKey, "1")
	if _, err := requestLink(rawClient(t, address, trusting(tls.VersionTLS13, shared.certificate)), request); err != nil {
		t.Fatal(err)
	}
	for name, transport := range map[string]credentials.TransportCredentials{
		"plain text":               insecure.NewCredentials(),
		"no certificate":           trusting(tls.VersionTLS13),
		"another certificate":      trusting(tls.VersionTLS13, must(NewCredentials()).certificate),
		"our certificate, not key": trusting(tls.VersionTLS13, copied),
		"TLS 1.2":                  trusting(tls.VersionTLS12, shared.certificate),
	} {
		if _, err := requestLink(rawClient(t, address, transport), request); err == nil {
			t.Errorf("%s was let in", name)
		}
	}
	conn := must(net.Dial("tcp", address))
	defer conn.Close()
	_, _ = io.CopyN(conn, rand.NewChaCha8([32]byte{}), 1<<20)
	wantEcho(t, address)
}
