package trial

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

	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/setting"
)

// A message of the service is a [header], as a line of JSON, and then a body. The worker first says how many
// cores it has. The sender then sends pieces of files and orders, and the worker answers each order with its outcome.
const (
	serviceName = "trials"
	version     = 3
	pieceBytes  = 1 << 20
)

type header struct {
	Cores   int             `json:",omitempty"`
	Piece   *sentFile       `json:",omitempty"` // The body is the next bytes of that file.
	Order   *order          `json:",omitempty"` // The body is the experiment, with no paths.
	Number  int             `json:",omitempty"` // of an order and its answer, from 1
	Outcome json.RawMessage `json:",omitempty"`
	Error   string          `json:",omitempty"` // why the trial failed, and so has no outcome
}

// sentFile names data that was sent: a file of a bundle, or without a Name the bundle as a folder. Bundle 0 stands for
// the embedded data set Name, or for nothing.
type sentFile struct {
	Bundle uint
	Name   string
}

type order struct {
	Step              bool
	Cores             int
	Digest            string
	Train, Test, Load sentFile
	Edges             []sentFile `json:",omitempty"` // in the order of [config.Topology.EdgeFiles]
}

func send(link *mesh.Link, h header, body []byte) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return link.Send(slices.Concat(text, []byte("\n"), body))
}

func parse(message []byte) (h header, body []byte, err error) {
	text, body, _ := bytes.Cut(message, []byte("\n"))
	err = json.Unmarshal(text, &h)
	return h, body, err
}

// worker is the sender's end of a link to a worker.
type worker struct {
	link  *mesh.Link
	hello chan int
	cores int

	answers sync.Map // by order, a chan header

	mu     sync.Mutex
	orders int
	// bundles counts failed attempts too, whose pieces the worker still has.
	bundles uint
	sent    map[string]sentFile // by path
}

// gatherWorkers returns the workers that o lists. From a host file it starts one on each machine, since a worker runs a
// trial on each core, and makes do with those that start.
func gatherWorkers(ctx context.Context, o Options) (_ *launch.Group, err error) {
	listed := config.HostFile{Addresses: o.On}
	if _, isAddress := config.PortOf(o.On[0]); len(o.On) == 1 && !isAddress {
		listed, err = config.ReadHostFile(o.On[0])
	} else {
		err = config.CheckAddresses(o.On, "")
	}
	if err != nil {
		return nil, &setting.Error{Where: "--on", Message: err.Error()}
	}
	if len(listed.Hosts) == 0 {
		credentials, err := mesh.LoadCredentials(o.Credentials)
		if err != nil {
			return nil, &setting.Error{Key: "credentials", Message: err.Error()}
		}
		return launch.Listed(listed.Addresses, credentials), nil
	}
	group, absent, err := launch.OverSSH(ctx, slices.Compact(slices.Sorted(slices.Values(listed.Hosts))))
	if err != nil {
		return nil, err
	}
	if len(group.Addresses()) == 0 {
		group.Stop()
		return nil, &setting.Error{Where: "--on", Message: fmt.Sprint("cannot use ", launch.FirstOf(absent))}
	}
	for _, why := range absent {
		o.Notify(fmt.Sprint("going on without ", why))
	}
	return group, nil
}

// dialWorkers makes do with the workers that answer, unless one has other credentials or another release.
func dialWorkers(ctx context.Context, group *launch.Group, notify func(string)) (workers []*worker, hangUp func(), err error) {
	endpoint, err := mesh.New(mesh.Config{Credentials: group.Credentials})
	if err != nil {
		return nil, nil, err
	}
	addresses := group.Addresses()
	workers, errs := make([]*worker, len(addresses)), make([]error, len(addresses))
	var dials sync.WaitGroup
	for i, address := range addresses {
		dials.Go(func() { workers[i], errs[i] = dial(ctx, endpoint, address) })
	}
	dials.Wait()
	workers, err = slices.DeleteFunc(workers, func(w *worker) bool { return w == nil }), errors.Join(errs...)
	switch {
	case errors.Is(err, mesh.ErrCredentials) || errors.Is(err, mesh.ErrRefused):
		endpoint.Close()
		return nil, nil, &setting.Error{Where: "--on", Message: err.Error()}
	case len(workers) == 0:
		endpoint.Close()
		return nil, nil, fmt.Errorf("no worker answers: %w", err)
	case err != nil:
		notify("going on without " + err.Error())
	}
	return workers, endpoint.Close, nil
}

func dial(ctx context.Context, endpoint *mesh.Endpoint, address string) (_ *worker, err error) {
	w := &worker{hello: make(chan int, 1), sent: map[string]sentFile{}}
	if w.link, err = endpoint.Dial(ctx, address, serviceName, version, w.receive); err != nil {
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

func (w *worker) receive(link *mesh.Link, message []byte) {
	h, _, err := parse(message)
	answers, awaited := w.answers.LoadAndDelete(h.Number)
	switch {
	case err == nil && awaited:
		answers.(chan header) <- h
	case err == nil && h.Cores > 0 && len(w.hello) == 0:
		w.hello <- h.Cores
	default:
		link.Abort(mesh.ErrProtocol)
	}
}

// runOn is a [slot] on a worker.
func runOn[Outcome any](ctx context.Context, w *worker, t Trial, cores int) (outcome Outcome, err error) {
	defer context.AfterFunc(ctx, func() { w.link.Abort(ctx.Err()) })() // Sending may be waiting for room.
	answers := make(chan header, 1)
	if err := w.sendOrder(ctx, t, cores, answers); err != nil && w.link.Err() == nil {
		return outcome, err
	}
	select {
	case a := <-answers:
		if a.Error != "" {
			return outcome, errors.New(a.Error)
		}
		err = json.Unmarshal(a.Outcome, &outcome)
		return outcome, err
	case <-w.link.Done():
		return outcome, lostError{w.link.Err()}
	}
}

func (w *worker) sendOrder(ctx context.Context, t Trial, cores int, answers chan header) (err error) {
	e := portable(t.Experiment)
	e.Seed = t.Seed
	text := config.Format(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	o := &order{Step: t.Step, Cores: cores, Digest: t.Digest}
	for into, path := range map[*sentFile]string{&o.Train: t.Experiment.Data.Train, &o.Test: t.Experiment.Data.Test, &o.Load: t.Experiment.Network.Load} {
		if *into, err = w.ship(ctx, path); err != nil {
			return err
		}
	}
	for _, edges := range t.Experiment.Network.EdgeFiles() {
		var sent sentFile
		if t.Experiment.Network.Load == "" { // A model brings its own wiring.
			sent, err = w.shipFile(edges.Path)
		}
		if err != nil {
			return err
		}
		o.Edges = append(o.Edges, sent)
	}
	w.orders++
	w.answers.Store(w.orders, answers)
	return send(w.link, header{Order: o, Number: w.orders}, text)
}

// ship sends the files that a path stands for, unless the worker has them.
func (w *worker) ship(ctx context.Context, path string) (sentFile, error) {
	if path == "" || dataset.Embedded(path) {
		return sentFile{Name: path}, nil
	}
	if p, ok := w.sent[path]; ok {
		return p, nil
	}
	files, folder, err := dataset.FilesOf(ctx, path)
	if err != nil {
		return sentFile{}, err
	}
	w.bundles++
	p := sentFile{Bundle: w.bundles}
	for _, file := range files {
		name, err := filepath.Rel(cmp.Or(folder, filepath.Dir(file)), file)
		if err != nil {
			return sentFile{}, err
		}
		p.Name = filepath.ToSlash(name)
		if err := w.sendFile(file, p); err != nil {
			return sentFile{}, err
		}
	}
	if folder != "" {
		p.Name = ""
	}
	w.sent[path] = p
	return p, nil
}

// shipFile is ship for a path that stands for nothing but one file.
func (w *worker) shipFile(path string) (sentFile, error) {
	if p, ok := w.sent[path]; ok {
		return p, nil
	}
	w.bundles++
	p := sentFile{Bundle: w.bundles, Name: filepath.Base(path)}
	if err := w.sendFile(path, p); err != nil {
		return sentFile{}, err
	}
	w.sent[path] = p
	return p, nil
}

func (w *worker) sendFile(path string, as sentFile) error {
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
		if err := cmp.Or(err, send(w.link, header{Piece: &as}, piece[:n])); err != nil {
			return err
		}
	}
}
