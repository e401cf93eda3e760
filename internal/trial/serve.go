package trial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/settle-sim/settle/actors/live"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
)

// NewService returns the service by which a worker runs the trials that sweeps send. Each sweep gets a function of its
// own from newFunc, which may therefore keep its data. Once the links are closed, wait returns when all have cleaned up.
func NewService[Outcome any](log *zap.Logger, newFunc func() Func[Outcome]) (service mesh.Service, wait func()) {
	var sweeps sync.WaitGroup
	cores := semaphore.NewWeighted(int64(live.Cores()))
	accept := func(link *mesh.Link) mesh.Receiver {
		mail := make(chan []byte)
		s := &sweep[Outcome]{link: link, run: newFunc(), cores: cores}
		sweeps.Go(func() { s.serve(mail, log.With(zap.String("sender", link.Peer()))) })
		return func(link *mesh.Link, message []byte) {
			select {
			case mail <- message:
			case <-link.Done():
			}
		}
	}
	return mesh.Service{Name: serviceName, Version: version, Accept: accept}, sweeps.Wait
}

// sweep is the worker's end of a link from a sweep.
type sweep[Outcome any] struct {
	inbox
	link   *mesh.Link
	run    Func[Outcome]
	cores  *semaphore.Weighted // shared by all sweeps
	trials sync.WaitGroup
}

func (s *sweep[Outcome]) serve(mail <-chan []byte, log *zap.Logger) {
	log.Info("sweep started")
	ctx, cancel := context.WithCancel(context.Background())
	err := send(s.link, header{Cores: live.Cores()}, nil)
	for err == nil {
		select {
		case message := <-mail:
			if err = s.handle(ctx, message); err != nil {
				log.Warn("sweep failed", zap.Error(err))
			}
		case <-s.link.Done():
			err = s.link.Err()
		}
	}
	s.link.Abort(err)
	cancel()
	s.trials.Wait()
	if err := os.RemoveAll(s.dir); err != nil {
		log.Warn("its data stays behind", zap.Error(err))
	}
	log.Info("sweep ended")
	s.run = nil // with the data that it keeps
	debug.FreeOSMemory()
}

func (s *sweep[Outcome]) handle(ctx context.Context, message []byte) error {
	h, body, err := parse(message)
	switch {
	case err == nil && h.Piece != nil && h.Piece.Bundle > 0:
		return s.store(*h.Piece, body)
	case err != nil || h.Order == nil:
		return mesh.ErrProtocol
	}
	t, err := s.admit(h.Order, body)
	cores := min(max(h.Order.Cores, 1), live.Cores())
	s.trials.Go(func() {
		reply := header{Number: h.Number}
		if err == nil {
			reply.Outcome, err = s.runToJSON(ctx, t, cores)
		}
		if err != nil {
			reply.Error = err.Error()
		}
		if err := send(s.link, reply, nil); err != nil {
			s.link.Abort(err)
		}
	})
	return nil
}

func (s *sweep[Outcome]) runToJSON(ctx context.Context, t Trial, cores int) ([]byte, error) {
	if err := s.cores.Acquire(ctx, int64(cores)); err != nil {
		return nil, err
	}
	defer s.cores.Release(int64(cores))
	outcome, err := s.run(ctx, t, cores)
	if err != nil {
		return nil, err
	}
	return json.Marshal(outcome)
}

// inbox holds the files that a sweep has sent. Its trials reach no others.
type inbox struct {
	dir string // made on first need
}

// place returns where a file lies on this machine: inside the inbox, unless it is embedded or nothing.
func (in *inbox) place(p sentFile) (_ string, err error) {
	if p.Bundle == 0 && (p.Name == "" || dataset.Embedded(p.Name)) {
		return p.Name, nil
	}
	if p.Bundle == 0 || p.Name != "" && !filepath.IsLocal(p.Name) {
		return "", fmt.Errorf("%.80q is not data that was sent", p.Name)
	}
	if in.dir == "" {
		if in.dir, err = os.MkdirTemp("", "settle-sweep-"); err != nil {
			return "", err
		}
	}
	return filepath.Join(in.dir, strconv.FormatUint(uint64(p.Bundle), 10), p.Name), nil
}

func (in *inbox) store(p sentFile, piece []byte) error {
	path, err := in.place(p)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(piece)
	return errors.Join(err, file.Close())
}

// admit reads an order. Every setting that names a file, a download or another machine is the worker's to fill in.
func (in *inbox) admit(o *order, text []byte) (Trial, error) {
	e, err := config.Parse(text, "the trial")
	if err != nil {
		return Trial{}, err
	}
	if cmp.Or(e.Data.Train, e.Data.Test, e.Network.Load, e.Credentials, e.Workers.File) != "" || e.Workers.Count() > 0 || o.Load.Bundle == 0 && o.Load.Name != "" {
		return Trial{}, errors.New("a trial may not name files or workers")
	}
	for into, p := range map[*string]sentFile{&e.Data.Train: o.Train, &e.Data.Test: o.Test, &e.Network.Load: o.Load} {
		if *into, err = in.place(p); err != nil {
			return Trial{}, err
		}
	}
	if err := in.placeEdges(&e.Network, o.Edges); err != nil {
		return Trial{}, err
	}
	return Trial{Experiment: e, Seed: e.Seed, Step: o.Step, Digest: o.Digest}, nil
}

// placeEdges names the files of edges that were sent. Beside a model to load, none is read.
func (in *inbox) placeEdges(net *config.Topology, sent []sentFile) (err error) {
	unsent := func(p sentFile) bool { return p.Bundle == 0 }
	if len(sent) != len(net.EdgeFiles()) || net.Load == "" && slices.ContainsFunc(sent, unsent) {
		return errors.New("a trial may not name files of edges that were not sent")
	}
	net.ChangeEdgeFiles(func(i int, c *config.Connection) {
		if err == nil && net.Load == "" {
			c.File, err = in.place(sent[i])
		}
	})
	return err
}
