package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
)

// A message of the trial service is a line of JSON, a trialHeader, and then a body. The worker first says how many
// cores it has. The sender then sends pieces of files and orders, and the worker answers each order with its outcome.
const (
	trialServiceName = "trials"
	trialVersion     = 1
	pieceBytes       = 1 << 20
)

type trialHeader struct {
	Cores   int         `json:",omitempty"`
	Piece   *parcel     `json:",omitempty"` // The body is the next bytes of that file.
	Order   *trialOrder `json:",omitempty"` // The body is the experiment, with no paths.
	Number  int         `json:",omitempty"` // of an order and its outcome
	Outcome *Outcome    `json:",omitempty"`
}

// parcel names data that was sent: a file of a bundle, or without a Name the bundle as a folder. Bundle 0 stands for
// the embedded data set Name, or for nothing.
type parcel struct {
	Bundle uint
	Name   string
}

type trialOrder struct {
	Step              bool
	Cores             int
	Digest            string
	Train, Test, Load parcel
}

func sendTrialMessage(link *mesh.Link, header trialHeader, body []byte) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	return link.Send(slices.Concat(text, []byte("\n"), body))
}

func readTrialMessage(message []byte) (header trialHeader, body []byte, err error) {
	text, body, _ := bytes.Cut(message, []byte("\n"))
	err = json.Unmarshal(text, &header)
	return header, body, err
}

// trialWorker is the sender's end of a link to a worker.
type trialWorker struct {
	link  *mesh.Link
	hello chan int
	cores int

	answers sync.Map // by order, a chan Outcome

	mu     sync.Mutex
	orders int
	// bundles counts failed attempts too, whose pieces the worker still has.
	bundles uint
	sent    map[string]parcel // by path
}

// dialTrialWorkers makes do with the workers that answer, unless one has other credentials or another release.
func dialTrialWorkers(ctx context.Context, o TrialOptions, trials int) (slots []slot, hangUp func(), err error) {
	if err := checkTrialWorkers(o.On); err != nil {
		return nil, nil, err
	}
	credentials, err := mesh.LoadCredentials(o.Credentials)
	if err != nil {
		return nil, nil, &InputError{Key: "credentials", Message: err.Error()}
	}
	endpoint, err := mesh.New(mesh.Config{Credentials: credentials})
	if err != nil {
		return nil, nil, err
	}
	workers, errs := make([]*trialWorker, len(o.On)), make([]error, len(o.On))
	var dials sync.WaitGroup
	for i, address := range o.On {
		dials.Go(func() { workers[i], errs[i] = dialTrialWorker(ctx, endpoint, address) })
	}
	dials.Wait()
	workers, err = slices.DeleteFunc(workers, func(w *trialWorker) bool { return w == nil }), errors.Join(errs...)
	switch {
	case errors.Is(err, mesh.ErrCredentials) || errors.Is(err, mesh.ErrRefused):
		endpoint.Close()
		return nil, nil, &InputError{Where: "--on", Message: err.Error()}
	case len(workers) == 0:
		endpoint.Close()
		return nil, nil, fmt.Errorf("no worker answers: %w", err)
	case err != nil:
		o.Notify("going on without " + err.Error())
	}
	// Workers take turns, so that a few trials spread over all of them.
	jobs := make([]int, len(workers))
	for dealt := -1; dealt < len(slots); {
		dealt = len(slots)
		for i, w := range workers {
			if jobs[i] < min(cmp.Or(o.Jobs, w.cores), w.cores) && len(slots) < trials {
				jobs[i]++
				slots = append(slots, func(ctx context.Context, t Trial) (Outcome, error) { return w.run(ctx, t, w.cores/jobs[i]) })
			}
		}
	}
	return slots, endpoint.Close, nil
}

func checkTrialWorkers(addresses []string) error {
	if len(addresses) > actors.MaxWorkers {
		return &InputError{Where: "--on", Message: fmt.Sprintf("%d workers are more than the limit of %d; list fewer", len(addresses), actors.MaxWorkers)}
	}
	for i, address := range addresses {
		if port, ok := config.PortOf(address); !ok || port == 0 {
			return &InputError{Where: "--on", Message: fmt.Sprintf("%.80q is not an address; write HOST:PORT as its worker printed it", address)}
		}
		if slices.Contains(addresses[:i], address) {
			return &InputError{Where: "--on", Message: fmt.Sprintf("%.80q is listed twice; remove one", address)}
		}
	}
	return nil
}

func dialTrialWorker(ctx context.Context, endpoint *mesh.Endpoint, address string) (_ *trialWorker, err error) {
	w := &trialWorker{hello: make(chan int, 1), sent: map[string]parcel{}}
	if w.link, err = endpoint.Dial(ctx, address, trialServiceName, trialVersion, w.receive); err != nil {
		return nil, err
	}
	select {
	case w.cores = <-w.hello:
		return w, nil
	case <-w.link.Done():
		return nil, w.link.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *trialWorker) receive(link *mesh.Link, message []byte) {
	header, _, err := readTrialMessage(message)
	answer, awaited := w.answers.LoadAndDelete(header.Number)
	switch {
	case err == nil && awaited && header.Outcome != nil:
		answer.(chan Outcome) <- *header.Outcome
	case err == nil && header.Cores > 0 && len(w.hello) == 0:
		w.hello <- header.Cores
	default:
		link.Abort(mesh.ErrProtocol)
	}
}

func (w *trialWorker) run(ctx context.Context, t Trial, cores int) (Outcome, error) {
	defer context.AfterFunc(ctx, func() { w.link.Abort(ctx.Err()) })() // Sending may be waiting for room.
	answer := make(chan Outcome, 1)
	if err := w.order(ctx, t, cores, answer); err != nil {
		return Outcome{Error: err.Error()}, w.link.Err()
	}
	select {
	case outcome := <-answer:
		return outcome, nil
	case <-w.link.Done():
		return Outcome{}, w.link.Err()
	}
}

func (w *trialWorker) order(ctx context.Context, t Trial, cores int, answer chan Outcome) error {
	e := portable(t.experiment)
	e.Seed = t.seed
	text, err := yaml.Marshal(e)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	order := &trialOrder{Step: t.step, Cores: cores, Digest: t.digest}
	for into, path := range map[*parcel]string{&order.Train: t.experiment.Data.Train, &order.Test: t.experiment.Data.Test, &order.Load: t.experiment.Network.Load} {
		if *into, err = w.ship(ctx, path); err != nil {
			return err
		}
	}
	w.orders++
	w.answers.Store(w.orders, answer)
	return sendTrialMessage(w.link, trialHeader{Order: order, Number: w.orders}, text)
}

// ship sends the files that a path stands for, unless the worker has them.
func (w *trialWorker) ship(ctx context.Context, path string) (parcel, error) {
	if path == "" || dataset.Embedded(path) {
		return parcel{Name: path}, nil
	}
	if p, ok := w.sent[path]; ok {
		return p, nil
	}
	files, folder, err := dataset.FilesOf(ctx, path)
	if err != nil {
		return parcel{}, err
	}
	w.bundles++
	p := parcel{Bundle: w.bundles}
	for _, file := range files {
		p.Name = filepath.Base(file)
		if err := w.sendFile(file, p); err != nil {
			return parcel{}, err
		}
	}
	if folder {
		p.Name = ""
	}
	w.sent[path] = p
	return p, nil
}

func (w *trialWorker) sendFile(path string, as parcel) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for piece := make([]byte, pieceBytes); ; {
		n, err := file.Read(piece)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := cmp.Or(err, sendTrialMessage(w.link, trialHeader{Piece: &as}, piece[:n])); err != nil {
			return err
		}
	}
}
