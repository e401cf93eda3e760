package mesh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestMessagesArriveWholeAndInOrderBeforeCloseReturns(t *testing.T) {
	sizes := []int{0, 1, chunkBytes - 1, chunkBytes, chunkBytes + 1, 3 * chunkBytes, 64 << 20}
	for i := range 2000 {
		sizes = append(sizes, i)
	}
	_, address := child(t, "listen")
	link, replies := dial(t, listen(t, Config{}), address, "echo")
	source := make([]byte, 64<<20+len(sizes))
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	var buffer []byte
	for i, size := range sizes {
		buffer = append(buffer[:0], source[i:i+size]...)
		if err := link.Send(buffer[:size/3], nil, buffer[size/3:size/2], buffer[size/2:], nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := link.Close(t.Context()); err != nil || len(replies) != len(sizes) {
		t.Fatalf("closed with %d of %d replies: %v", len(replies), len(sizes), err)
	}
	for i, size := range sizes {
		if !bytes.Equal(<-replies, source[i:i+size]) {
			t.Fatalf("message %d, of %d bytes, changed", i, size)
		}
	}
	if err := link.Send(nil); !errors.Is(err, ErrClosed) {
		t.Errorf("Send after Close: %v", err)
	}
}

func TestEitherSideOrBothMayClose(t *testing.T) {
	accepted := make(chan *Link, 1)
	var received atomic.Int64
	server := listen(t, Config{}, Service{Name: "count", Version: 1, Accept: func(link *Link) Receiver {
		accepted <- link
		return func(_ *Link, message []byte) { received.Add(int64(len(message))) }
	}})
	client := listen(t, Config{})
	for i := range 30 {
		near, _ := dial(t, client, server.Address(), "count")
		far := <-accepted
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() { _ = near.Send(make([]byte, chunkBytes+1)) })
		}
		group.Wait()
		for _, link := range [][]*Link{{near}, {far}, {near, far}}[i%3] {
			group.Go(func() {
				if err := link.Close(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		for _, link := range []*Link{near, far} {
			if <-link.Done(); !errors.Is(link.Err(), ErrClosed) {
				t.Fatal(link.Err())
			}
		}
		if got := received.Swap(0); got != 3*(chunkBytes+1) {
			t.Fatalf("round %d: %d bytes arrived", i, got)
		}
	}
}

func TestStalledReceiverBlocksSendAndIsNotTakenForDead(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	server := listen(t, Config{}, Service{Name: "stall", Version: 1, Accept: func(*Link) Receiver {
		return func(*Link, []byte) { <-release }
	}})
	link, _ := dial(t, listen(t, Config{}), server.Address(), "stall")
	var sent atomic.Int64
	go func() {
		for message := make([]byte, chunkBytes); sent.Load() < 4*MaxBacklog && link.Send(message) == nil; {
			sent.Add(chunkBytes)
		}
	}()
	ctx, cancel := context.WithTimeout(t.Context(), SilenceLimit+3*beat)
	defer cancel()
	<-ctx.Done()
	if sent.Load() > MaxBacklog+windowBytes+1<<20 {
		t.Errorf("Send took %d bytes that nobody reads", sent.Load())
	}
	if err := link.Close(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Close of a stalled link: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	server, gone := listen(t, Config{}, echo), listen(t, Config{})
	gone.Close()
	folder := t.TempDir()
	for _, c := range []struct {
		credentials      *Credentials
		address, service string
		version          int
		want             string
	}{
		{must(LoadCredentials(folder)), server.Address(), "echo", 1, "the credentials differ; copy " + folder},
		{shared, server.Address(), "echo", 2, "echo protocol version 1, not 2"},
		{shared, server.Address(), "écho", 1, `no service "écho"`},
		{shared, gone.Address(), "echo", 1, "cannot connect"},
	} {
		e := must(New(Config{Credentials: c.credentials}))
		_, err := e.Dial(t.Context(), c.address, c.service, c.version, ignore)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, c.address) || !strings.Contains(text, c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		e.Close()
	}
	if !strings.HasPrefix(server.Address(), "127.0.0.1:") {
		t.Errorf("the default address is %s", server.Address())
	}
	if _, err := Listen(server.Address(), Config{Credentials: shared}); err == nil {
		t.Error("listened at an address in use")
	}
}

func TestDialOfAMutePeerEndsWithItsContext(t *testing.T) {
	mute := must(net.Listen("tcp", "127.0.0.1:0"))
	defer mute.Close()
	ctx, cancel := context.WithTimeout(t.Context(), quickBeat)
	defer cancel()
	if _, err := listen(t, Config{}).Dial(ctx, mute.Addr().String(), "echo", 1, ignore); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestEndpointsCloseInMidTraffic(t *testing.T) {
	var group sync.WaitGroup
	for i := range 20 {
		server, client := listen(t, Config{}, echo), listen(t, Config{})
		link := must(client.Dial(t.Context(), server.Address(), "echo", 1, ignore))
		group.Go(func() {
			for link.Send(make([]byte, 1000+i*i*i*100)) == nil {
			}
			if err := link.Err(); !errors.Is(err, ErrLost) && !errors.Is(err, errEndpointClosed) {
				t.Errorf("an aborted link ended with %v", err)
			}
		})
		group.Go([]*Endpoint{server, client}[i%2].Close)
	}
	group.Wait()
}

func TestEmptyMessagesFillTheQueueWithoutBlockingAGoodbye(t *testing.T) {
	link := listen(t, Config{}).newLink("nobody", nil, nil) // It does not run, so nothing is written.
	for range MaxBacklog / minChunkCost {
		if err := link.Send(nil); err != nil {
			t.Fatal(err)
		}
	}
	if link.backlog.TryAcquire(1) {
		t.Error("the backlog has room left")
	}
	link.sayGoodbye()
	if err := (&reader{link: link}).closingStep(goodbye); err != nil {
		t.Error(err)
	}
}

func TestPanicEndsOnlyItsLink(t *testing.T) {
	server := listen(t, Config{}, echo)
	link := must(server.Dial(t.Context(), server.Address(), "echo", 1, func(*Link, []byte) { panic("boom") }))
	_ = link.Send(nil)
	if <-link.Done(); !strings.Contains(link.Err().Error(), "boom") {
		t.Error(link.Err())
	}
	wantEcho(t, server.Address())
}

func TestKilledPeerIsNamedAndItsSuccessorDialled(t *testing.T) {
	process, address := child(t, "listen")
	e := listen(t, Config{})
	link, _ := dial(t, e, address, "echo")
	_ = process.Kill()
	if <-link.Done(); !errors.Is(link.Err(), ErrLost) || !strings.Contains(link.Err().Error(), address) {
		t.Fatal(link.Err())
	}
	_, _ = process.Wait()
	child(t, "listen "+address)
	link, replies := dial(t, e, address, "echo")
	ask(t, link, replies, nil)
}

func TestProcessesThatStartTogetherShareCredentials(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	keys := make([]string, 4)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() { _, keys[i] = child(t, "credentials "+folder) })
	}
	group.Wait()
	for _, key := range keys {
		if key != keys[0] {
			t.Errorf("the keys differ: %q", keys)
		}
	}
	files := must(os.ReadDir(folder))
	if len(files) != 1 || must(files[0].Info()).Mode().Perm() != 0o600 {
		t.Errorf("want one file of mode 0600, got %v", files)
	}
	path := filepath.Join(folder, CredentialsFile)
	_ = os.Truncate(path, 100)
	if _, err := LoadCredentials(folder); !strings.Contains(fmt.Sprint(err), path) {
		t.Errorf("a damaged file: %v", err)
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	_, address := child(b, "listen")
	link, replies := dial(b, listen(b, Config{}), address, "echo")
	message := make([]byte, 64)
	b.ReportAllocs()
	for b.Loop() {
		ask(b, link, replies, message)
	}
}

func BenchmarkThroughput(b *testing.B) {
	_, address := child(b, "listen")
	link, _ := dial(b, listen(b, Config{}), address, "sink")
	message := make([]byte, 1<<20)
	b.SetBytes(1 << 20)
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N {
		_ = link.Send(message)
	}
	if err := link.Close(b.Context()); err != nil {
		b.Fatal(err)
	}
}

func TestStalledDiallerDoesNotTakeTheListenerForDead(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	server := listen(t, Config{}, echo)
	link := must(listen(t, Config{}).Dial(t.Context(), server.Address(), "echo", 1, func(*Link, []byte) { <-release }))
	for range 2 * windowBytes / chunkBytes {
		_ = link.Send(make([]byte, chunkBytes))
	}
	select {
	case <-link.Done():
		t.Error(link.Err())
	case <-time.After(SilenceLimit + 4*beat):
	}
}
