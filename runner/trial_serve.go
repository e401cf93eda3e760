package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
)

// trialService runs the trials that sweeps send to a worker.
type trialService struct {
	log    *zap.Logger
	cores  *semaphore.Weighted // shared by all sweeps
	guests sync.WaitGroup
}

func newTrialService(log *zap.Logger) *trialService {
	return &trialService{log: log, cores: semaphore.NewWeighted(int64(actors.Cores()))}
}

// guest is one sweep's stay on a worker. It reaches no file outside dir.
type guest struct {
	*trialService
	link   *mesh.Link
	dir    string // made on first need
	shelf  shelf
	trials sync.WaitGroup
}

func (s *trialService) accept(link *mesh.Link) mesh.Receiver {
	mail := make(chan []byte)
	s.guests.Go(func() { (&guest{trialService: s, link: link}).stay(mail) })
	return func(link *mesh.Link, message []byte) {
		select {
		case mail <- message:
		case <-link.Done():
		}
	}
}

func (g *guest) stay(mail <-chan []byte) {
	log := g.log.With(zap.String("sender", g.link.Peer()))
	log.Info("sweep started")
	ctx, cancel := context.WithCancel(context.Background())
	err := sendTrialMessage(g.link, trialHeader{Cores: actors.Cores()}, nil)
	for err == nil {
		select {
		case message := <-mail:
			if err = g.handle(ctx, message); err != nil {
				log.Warn("sweep failed", zap.Error(err))
			}
		case <-g.link.Done():
			err = g.link.Err()
		}
	}
	g.link.Abort(err)
	cancel()
	g.trials.Wait()
	if err := os.RemoveAll(g.dir); err != nil {
		log.Warn("its data stays behind", zap.Error(err))
	}
	log.Info("sweep ended")
	g.shelf.source = nil
	debug.FreeOSMemory()
}

func (g *guest) handle(ctx context.Context, message []byte) error {
	header, body, err := readTrialMessage(message)
	switch {
	case err == nil && header.Piece != nil && header.Piece.Bundle > 0:
		return g.store(*header.Piece, body)
	case err != nil || header.Order == nil:
		return mesh.ErrProtocol
	}
	t, err := g.admit(header.Order, body)
	cores := min(max(header.Order.Cores, 1), actors.Cores())
	g.trials.Go(func() {
		var outcome Outcome
		if err != nil {
			outcome.Error = err.Error()
		} else if g.cores.Acquire(ctx, int64(cores)) == nil {
			outcome = t.run(ctx, cores)
			g.cores.Release(int64(cores))
		}
		if err := sendTrialMessage(g.link, trialHeader{Number: header.Number, Outcome: &outcome}, nil); err != nil {
			g.link.Abort(err)
		}
	})
	return nil
}

// place returns where a parcel lies on this machine: inside g.dir, unless it is embedded or nothing.
func (g *guest) place(p parcel) (_ string, err error) {
	if p.Bundle == 0 && (p.Name == "" || dataset.Embedded(p.Name)) {
		return p.Name, nil
	}
	if p.Bundle == 0 || p.Name != "" && (!filepath.IsLocal(p.Name) || p.Name != filepath.Base(p.Name)) {
		return "", fmt.Errorf("%.80q is not data that was sent", p.Name)
	}
	if g.dir == "" {
		if g.dir, err = os.MkdirTemp("", "settle-sweep-"); err != nil {
			return "", err
		}
	}
	return filepath.Join(g.dir, strconv.FormatUint(uint64(p.Bundle), 10), p.Name), nil
}

func (g *guest) store(p parcel, piece []byte) error {
	path, err := g.place(p)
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
func (g *guest) admit(order *trialOrder, text []byte) (Trial, error) {
	e, err := Parse(text, "the trial")
	if err != nil {
		return Trial{}, err
	}
	if cmp.Or(e.Data.Train, e.Data.Test, e.Network.Load, e.Credentials) != "" || e.Workers.Count() > 0 || order.Load.Bundle == 0 && order.Load.Name != "" {
		return Trial{}, errors.New("a trial may not name files or workers")
	}
	for into, p := range map[*string]parcel{&e.Data.Train: order.Train, &e.Data.Test: order.Test, &e.Network.Load: order.Load} {
		if *into, err = g.place(p); err != nil {
			return Trial{}, err
		}
	}
	return Trial{experiment: (*config.Resolved)(e), step: order.Step, seed: e.Seed, dataKey: dataKeyOf((*config.Resolved)(e)), digest: order.Digest, shelf: &g.shelf}, nil
}
