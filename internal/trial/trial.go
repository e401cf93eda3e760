// Package trial runs the trials of a sweep side by side, in this process or on workers, to which it sends their
// settings and data. It is given the function that runs one.
package trial

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/setting"
)

// Trial is an experiment that has been checked against its data, to be run or stepped once.
type Trial struct {
	Experiment *config.Experiment // shared by the trials of all seeds
	Seed       uint64             // in place of the experiment's
	Step       bool               // one phase, and not a run
	Digest     string             // what [Digest] gave when it was checked
	DataKey    string             // equal for trials that can share their data; it is not sent to workers
}

// Func runs a trial on at most that many cores. The outcome comes back from a worker as JSON.
type Func[Outcome any] func(ctx context.Context, t Trial, cores int) (Outcome, error)

// ByData orders trials so that those which share data are neighbours, and otherwise as they came.
func ByData(trials []Trial) (order []int) {
	groups := map[string][]int{}
	for i, t := range trials {
		groups[t.DataKey] = append(groups[t.DataKey], i)
	}
	for _, t := range trials {
		order = append(order, groups[t.DataKey]...)
		delete(groups, t.DataKey)
	}
	return order
}

// portable is e without what only this machine can make sense of.
func portable(e *config.Experiment) *config.Experiment {
	p := new(*e)
	p.Data.Train, p.Data.Test, p.Network.Load, p.Credentials = "", "", "", ""
	p.Network.ChangeEdgeFiles(func(_ int, c *config.Connection) { c.File = "sent" })
	return p
}

// Digest hashes all that decides a trial's outcome but the seed, wherever its files lie.
func Digest(e *config.Experiment, step bool, dataHash string) (string, error) {
	p := portable(e)
	p.Seed, p.Data.Inline = 0, nil // The data's hash covers those rows.
	h := sha256.New()
	fmt.Fprintln(h, step, dataHash, string(config.Format(p)))
	if path := e.Network.Load; path != "" {
		file, err := os.Open(path)
		if err == nil {
			defer file.Close()
			_, err = io.Copy(h, file)
		}
		if err != nil {
			return "", setting.Refuse("network.load", "%v; name a safetensors file that can be read", err)
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12]), nil
}
