package config

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/actors/cluster"
)

// Workers says where the nodes run: on Local processes that the network starts, on the workers at Addresses
// (HOST:PORT), or on those that a host File names. The zero value is this process.
type Workers struct {
	Local     int
	Addresses []string
	File      string

	listed HostFile // what File held when the settings were resolved
	ofJob  bool     // The addresses mean nothing once the job has ended, so a run's folder does not keep them.
}

// JobWorkers returns the workers that are the tasks of a Slurm job.
func JobWorkers(addresses []string) Workers { return Workers{Addresses: addresses, ofJob: true} }

// MaxLocalWorkers is the most processes that a network starts.
const MaxLocalWorkers = 64

// Count returns the number of workers. Those of a File count once the settings are resolved.
func (w Workers) Count() int {
	return w.Local + len(w.Addresses) + len(w.listed.Hosts) + len(w.listed.Addresses)
}

// ListedWorkers returns the workers that are not local ones, whether the settings or a host file name them.
func (r *Resolved) ListedWorkers() HostFile {
	if r.Workers.File != "" {
		return r.Workers.listed
	}
	return HostFile{Addresses: r.Workers.Addresses}
}

// readWorkers reads the host file, if there is one. The settings go on naming the file, so a resumed run reads it again.
func (r *Resolved) readWorkers() error {
	var listed HostFile
	if r.Workers.File != "" {
		var err error
		if listed, err = ReadHostFile(r.Workers.File); err != nil {
			return r.Refuse("workers", "%v", err)
		}
	}
	r.chosen.Workers.listed, r.given.Workers.listed, r.Workers.listed = listed, listed, listed
	return nil
}

// Resumes reports whether the settings were loaded to go on with a run.
func (r *Resolved) Resumes() bool { return r.chosen.record != nil && r.chosen.record.binding }

func (r *Resolved) checkWorkers() error {
	w := r.Workers
	switch {
	case w.Local < 0 || w.Local > MaxLocalWorkers:
		return r.Refuse("workers", "%d is out of range; use 0 to %d local processes, or a list of addresses", w.Local, MaxLocalWorkers)
	case w.Local > 0 && len(w.Addresses) > 0:
		return r.Refuse("workers", "there is both a number and a list; give one of the two")
	case w.File != "" && w.Local+len(w.Addresses) > 0:
		return r.Refuse("workers", "there is a host file beside a number or a list; give one of the two")
	}
	if err := CheckAddresses(w.Addresses, ", or a number of local processes"); err != nil {
		return r.Refuse("workers", "%v", err)
	}
	return r.readWorkers()
}

// CheckAddresses refuses a list of workers that is too long or malformed. orElse ends the advice on a bad address.
func CheckAddresses(addresses []string, orElse string) error {
	if len(addresses) > cluster.MaxWorkers {
		return fmt.Errorf("%d workers are more than the limit of %d; list fewer", len(addresses), cluster.MaxWorkers)
	}
	for i, address := range addresses {
		if port, ok := PortOf(address); !ok || port == 0 {
			return fmt.Errorf("%.80q is not an address; write HOST:PORT as its worker printed it%s", address, orElse)
		}
		if slices.Contains(addresses[:i], address) {
			return fmt.Errorf("%.80q is listed twice; remove one", address)
		}
	}
	return nil
}

// PortOf returns the port of HOST:PORT, and whether the address has that form.
func PortOf(address string) (port uint64, ok bool) {
	host, digits, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.ParseUint(digits, 10, 16)
	}
	return port, err == nil && !strings.ContainsAny(host, " /")
}

// Distributed reports whether the nodes run on workers.
func (r *Resolved) Distributed() bool { return r.Workers.Count() > 0 }
