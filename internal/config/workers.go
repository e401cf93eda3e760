package config

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/actors/cluster"
)

// Workers says where the nodes run: on Local processes that the network starts, or on the workers at Addresses
// (HOST:PORT). The zero value is this process.
type Workers struct {
	Local     int
	Addresses []string
}

// MaxLocalWorkers is the most processes that a network starts.
const MaxLocalWorkers = 64

// Count returns the number of workers.
func (w Workers) Count() int { return w.Local + len(w.Addresses) }

func (r *Resolved) checkWorkers() error {
	w := r.Workers
	switch {
	case w.Local < 0 || w.Local > MaxLocalWorkers:
		return r.Refuse("workers", "%d is out of range; use 0 to %d local processes, or a list of addresses", w.Local, MaxLocalWorkers)
	case w.Local > 0 && len(w.Addresses) > 0:
		return r.Refuse("workers", "there is both a number and a list; give one of the two")
	}
	if err := CheckAddresses(w.Addresses, ", or a number of local processes"); err != nil {
		return r.Refuse("workers", "%v", err)
	}
	return nil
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
