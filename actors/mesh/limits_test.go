package mesh

import (
	"errors"
	"flag"
	"runtime"
	"strings"
	"testing"
)

var linkCount = flag.Int("links", 3, "how many links to open to one listener")

func TestAServiceTakesOnlySoManyLinks(t *testing.T) {
	limited := echo
	limited.MaxLinks = *linkCount
	server, client := listen(t, Config{}, limited, sink), listen(t, Config{})
	var last *Link
	for range *linkCount {
		last = must(client.Dial(t.Context(), server.Address(), "echo", 1, ignore))
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	t.Logf("%d KiB for each link, at both ends together", (stats.HeapInuse+stats.StackInuse)/uint64(*linkCount)>>10)

	_, err := client.Dial(t.Context(), server.Address(), "echo", 1, ignore)
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "its limit") {
		t.Fatalf("one link too many gave %v", err)
	}
	dial(t, client, server.Address(), "sink")
	last.Abort(ErrClosed)
	for errors.Is(err, ErrRefused) { // until the listener has heard
		_, err = client.Dial(t.Context(), server.Address(), "echo", 1, ignore)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestHeartbeatsWithoutALinkAreRefused(t *testing.T) {
	client := rawClient(t, listen(t, Config{}, echo).Address(), shared.transport(func() {}))
	if err := must(openStream(client, heartbeatsStream, nil)).RecvMsg(new(frame)); err == nil {
		t.Error("a heartbeat came back")
	}
}

func TestLinksShareABacklogButNeverWaitForEachOther(t *testing.T) {
	e := listen(t, Config{}, echo)
	e.queued.Store(sharedBacklog)
	stalled := e.newLink("nobody", nil, nil) // It does not run, so nothing is written.
	if err := stalled.Send(nil); err != nil || stalled.backlog.TryAcquire(1) {
		t.Errorf("past the shared backlog, a link has room for a second chunk, or none for the first: %v", err)
	}
	link, replies := dial(t, e, e.Address(), "echo")
	if reply := ask(t, link, replies, make([]byte, 5*chunkBytes)); len(reply) != 5*chunkBytes {
		t.Errorf("the echo has %d bytes", len(reply))
	}
	stalled.dropQueue()
	if left := e.queued.Load() - sharedBacklog; left != 0 {
		t.Errorf("%d bytes still count as queued", left)
	}
}
