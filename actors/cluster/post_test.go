package cluster

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/tensor"
)

// BenchmarkSignals passes a block to and fro, from a node's matrix to a node's matrix. Both ends are in this process,
// so with -cpu 1 the time is the CPU time of the two together.
func BenchmarkSignals(b *testing.B) {
	for _, shape := range [][2]int{{1, 16}, {128, 128}, {128, 1024}, {1024, 1024}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			outboxes, inboxes := linkedPair(b)
			signal := &messages.Signal[float32]{Block: tensor.New[float32](shape[0], shape[1])}
			for row := range shape[0] {
				signal.Rows = append(signal.Rows, int32(row))
			}
			b.SetBytes(int64(4 * shape[0] * shape[1]))
			b.ReportAllocs()
			for from := 0; b.Loop(); from = 1 - from {
				outboxes[from].add(func(w *wire.Writer) error { return wire.Write[float32](w, addressed(0, nil), signal) })
				outboxes[from].due.Store(true)
				outboxes[from].flush()
				<-inboxes[1-from].bell
				err := eachRecord(inboxes[1-from].take()[0].frame, func(r *wire.Record) error { return wire.ReadSignal(r, signal) })
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// linkedPair returns the two ends of a link.
func linkedPair(t testing.TB) (outboxes [2]*outbox, inboxes [2]*inbox) {
	credentials, err := mesh.NewCredentials()
	if err != nil {
		t.Fatal(err)
	}
	inboxes = [2]*inbox{newInbox(new(atomic.Int64)), newInbox(new(atomic.Int64))}
	accepted := make(chan *mesh.Link, 1)
	endpoint, err := mesh.Listen("", mesh.Config{Credentials: credentials}, mesh.Service{Accept: func(link *mesh.Link) mesh.Receiver {
		accepted <- link
		return inboxes[1].receiver(0)
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(endpoint.Close)
	link, err := endpoint.Dial(t.Context(), endpoint.Address(), "", 0, inboxes[0].receiver(1))
	if err != nil {
		t.Fatal(err)
	}
	return [2]*outbox{{link: link}, {link: <-accepted}}, inboxes
}
