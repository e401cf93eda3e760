package cluster

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// The description travels as JSON, which would silently leave out a private field.
func TestTheDescriptionIsCarriedWhole(t *testing.T) {
	// A worker finds these itself, but for Read, whose result travels as Listed.
	derived := map[string]bool{"window": true, "wired": true, "hasChild": true, "Read": true}
	var walk func(kind reflect.Type)
	walk = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Struct:
			for field := range kind.Fields() {
				if derived[field.Name] {
					continue
				}
				if !field.IsExported() || field.Tag.Get("json") != "" {
					t.Errorf("%v.%s may not reach a worker", kind, field.Name)
				}
				walk(field.Type)
			}
		case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Array:
			walk(kind.Elem())
		case reflect.Func, reflect.Interface, reflect.Chan:
			t.Errorf("a %v cannot reach a worker", kind)
		}
	}
	walk(reflect.TypeFor[assignment]())
	walk(reflect.TypeFor[netbuild.Node]())
}

func acceptAll(*algorithm.Algorithm, *node.Settings, []netbuild.Node, *conditions.Description) error {
	return nil
}

// mockRun plays the coordinator, and a second worker that holds x and y, to a worker that holds h.
type mockRun struct {
	assignment
	nodes      []netbuild.Node
	orders     []messages.Message
	signal     *messages.Signal[float32]
	part       int
	afterwards []byte
}

func (m *mockRun) play(t *testing.T, w *Worker, endpoint *mesh.Endpoint) (answer *pb.Envelope) {
	box := newInbox(new(atomic.Int64))
	dial := func(receiver mesh.Receiver) *outbox {
		link, err := endpoint.Dial(t.Context(), w.Address(), service, wire.Version, receiver)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { link.Abort(errEnded) })
		return &outbox{link: link}
	}
	goesOn := func() bool {
		for answer = nil; answer == nil; {
			select {
			case <-box.bell:
			case <-time.After(time.Minute):
				t.Fatal("the worker does not answer")
			}
			for _, a := range box.take() {
				_ = eachRecord(a.frame, func(r *wire.Record) error { answer = r.Envelope; return nil })
			}
		}
		return answer.GetFailure() == nil
	}
	send := func(o *outbox, message messages.Message) {
		o.add(func(w *wire.Writer) error { return wire.Write[float32](w, addressed(m.part, nil), message) })
		o.due.Store(true)
	}
	for _, node := range m.nodes {
		text, _ := json.Marshal(node)
		m.Nodes = append(m.Nodes, text)
	}
	text, _ := json.Marshal(m.assignment)
	home := dial(box.receiver(0))
	if home.say(&pb.Envelope{Body: &pb.Envelope_Setup{Setup: &pb.Setup{}}}, text); !goesOn() {
		return answer
	}
	peer := dial(func(*mesh.Link, []byte) {})
	peer.say(&pb.Envelope{Body: &pb.Envelope_Join{Join: &pb.Join{Run: m.Run, From: 1}}}, nil)
	if home.say(&pb.Envelope{Body: &pb.Envelope_Connect{Connect: &pb.Connect{}}}, nil); !goesOn() {
		return answer
	}
	for _, order := range m.orders {
		send(home, order)
	}
	if home.flush(); m.afterwards != nil {
		_ = home.link.Send(m.afterwards)
	}
	if m.signal != nil {
		send(peer, m.signal)
		peer.flush()
	}
	goesOn()
	return answer
}

func TestAWorkerRefusesWhatDoesNotFitAndServesOn(t *testing.T) {
	credentials, err := mesh.NewCredentials()
	w, listenErr := Listen("", credentials, acceptAll, nil)
	endpoint, newErr := mesh.New(mesh.Config{Credentials: credentials})
	if err := cmp.Or(err, listenErr, newErr); err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	defer endpoint.Close()

	const malformed = "malformed"
	type start = messages.Start[float32]
	signal := func(h messages.Header, rows tensor.Rows, batch, units int) func(*mockRun) {
		return func(m *mockRun) {
			h.Phase, h.Seq, m.orders = 1, 1, []messages.Message{&start{Phase: 1, Rows: 4}}
			m.signal = &messages.Signal[float32]{Header: h, Rows: rows, Block: tensor.New[float32](batch, units)}
		}
	}
	order := func(o messages.Message) func(*mockRun) { return func(m *mockRun) { m.orders[0] = o } }
	for _, c := range []struct {
		name, want string
		change     func(*mockRun)
	}{
		{"an extension", `lacks the activation "wiggle"`, func(m *mockRun) { m.nodes[1].Activation = "wiggle" }},
		{"a size", "not a size", func(m *mockRun) { m.nodes[1].Size = -1 }},
		{"an algorithm", `lacks the algorithm "other"`, func(m *mockRun) { m.Settings.Algorithm = "other" }},
		{"a short placement", malformed, func(m *mockRun) { m.Placement = m.Placement[:2] }},
		{"a worker's number", malformed, func(m *mockRun) { m.Placement[0] = 9 }},
		{"a vast batch", "GB", func(m *mockRun) { m.nodes[1].Size, m.orders[0] = 1e5, &start{Rows: 1<<31 - 1} }},
		{"no rows", malformed, order(&start{})},
		{"a mode", malformed, order(&start{Rows: 1, Plan: messages.Plan{Mode: 5}})},
		{"data's shape", malformed, order(&start{Rows: 2, Data: tensor.New[float32](1, 3)})},
		{"a value's shape", malformed, order(&messages.Assign{Value: tensor.New[float64](1, 9)})},
		{"a report", malformed, order(&messages.Report{})},
		{"a panic", "runtime error", order(&messages.Assign{Memory: []messages.Parameter{{Name: "nothing"}}})},
		{"another's part", malformed, func(m *mockRun) { m.part = 0 }},
		{"no part", malformed, func(m *mockRun) { m.part = 99 }},
		{"noise", malformed, func(m *mockRun) { m.orders, m.afterwards = nil, []byte("no record at all") }},
		{"a port", malformed, signal(messages.Header{Port: 2}, tensor.Rows{0}, 4, 2)},
		{"a direction", malformed, signal(messages.Header{Kind: messages.Feedback}, tensor.Rows{0}, 4, 2)},
		{"a width", malformed, signal(messages.Header{}, tensor.Rows{0}, 4, 3)},
		{"a batch", malformed, signal(messages.Header{}, tensor.Rows{0}, 5, 2)},
		{"rows out of order", malformed, signal(messages.Header{}, tensor.Rows{2, 1}, 4, 2)},
		{"a row too high", malformed, signal(messages.Header{}, tensor.Rows{0, 1, 2, 4}, 4, 2)},
		{"nothing wrong", "", func(*mockRun) {}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := &mockRun{
				assignment: assignment{
					Run: c.name, Addresses: []string{w.Address(), w.Address()}, Placement: []int{1, 0, 1},
					Settings: node.Settings{Algorithm: "pc", Optimizer: "sgd", Rate: 0.1, Beta: 1, Replicas: 1, InFlight: 1},
				},
				nodes: []netbuild.Node{
					{Name: "x", Size: 2, Clamped: true},
					{Name: "h", Size: 3, Parents: []string{"x"}, LossWeight: 1},
					{Name: "y", Size: 1, Parents: []string{"h"}, LossWeight: 1, Clamped: true},
				},
				orders: []messages.Message{&messages.Inspect{Want: messages.WantParameters}}, part: 1,
			}
			c.change(m)
			if answer := m.play(t, w, endpoint); !strings.Contains(answer.GetFailure().GetReason(), c.want) || (answer.GetState() != nil) != (c.want == "") {
				t.Errorf("the answer is %.300v, want a failure with %q", answer, c.want)
			}
		})
	}
}
