package config

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/settle-sim/settle/actors/cluster"
)

// A HostFile names workers in one of two ways, never in both.
type HostFile struct {
	// Hosts are machines on which to start workers, as HOST or USER@HOST, each once for every worker. None can be taken
	// for an option of ssh, or means anything to a shell.
	Hosts []string
	// Addresses are those of workers that listen already.
	Addresses []string
}

const mostHostFileBytes = 1 << 20

// firstUserPort tells an address from MPICH's HOST:COUNT, and from the HOST:22 of other tools.
const firstUserPort = 1024

var (
	hostName  = regexp.MustCompile(`^\w[\w.-]*$`)
	userName  = regexp.MustCompile(`^\w[\w.@-]*$`)
	equalSign = regexp.MustCompile(`\s*=\s*`)
)

// ReadHostFile reads a file with one machine or one address a line.
func ReadHostFile(path string) (HostFile, error) {
	text, err := readStart(path, mostHostFileBytes+1)
	if err != nil {
		return HostFile{}, fmt.Errorf("%.80q is not an address, nor a host file that can be read (%w); "+
			"write HOST:PORT, or list the machines in a file, one a line", path, errors.Unwrap(err))
	}
	if len(text) > mostHostFileBytes {
		return HostFile{}, fmt.Errorf("%s is larger than the 1 MiB that a host file may have", path)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return HostFile{}, fmt.Errorf("%s: %w", path, err)
	}
	var f HostFile
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		if err := f.add(line); err != nil {
			return HostFile{}, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if len(f.Hosts)+len(f.Addresses) == 0 {
		return HostFile{}, fmt.Errorf("%s names no machine; write one a line", path)
	}
	return f, nil
}

func (f *HostFile) add(line string) error {
	line, _, _ = strings.Cut(line, "#")
	words := strings.Fields(equalSign.ReplaceAllString(line, "="))
	if len(words) == 0 {
		return nil
	}
	add := f.addHost
	if _, isAddress := PortOf(words[0]); isAddress {
		add = f.addAddress
	}
	switch err := add(words[0], words[1:]); {
	case err != nil:
		return err
	case len(f.Hosts) > 0 && len(f.Addresses) > 0:
		return errors.New("the file has both machines on which to start workers, and the HOST:PORT of workers that listen; keep one kind")
	case len(f.Hosts)+len(f.Addresses) > cluster.MaxWorkers:
		return fmt.Errorf("there are more workers than the limit of %d; list fewer", cluster.MaxWorkers)
	}
	return nil
}

func (f *HostFile) addAddress(address string, rest []string) error {
	port, _ := PortOf(address)
	switch {
	case port < firstUserPort || strings.Contains(address, "@") || len(rest) > 0:
		return fmt.Errorf("%.80q is ambiguous: HOST:PORT stands alone, for a worker that listens at a port from %d up; "+
			"write a number of workers as HOST slots=N, and the port of ssh in its own configuration", address, firstUserPort)
	case slices.Contains(f.Addresses, address):
		return fmt.Errorf("%.80q is listed twice; remove one", address)
	}
	f.Addresses = append(f.Addresses, address)
	return nil
}

func (f *HostFile) addHost(host string, options []string) (err error) {
	if !isHost(host) {
		return fmt.Errorf("%.80q is not a machine's name; write one HOST or USER@HOST a line", host)
	}
	slots := 1
	for _, option := range options {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "slots":
			slots, err = strconv.Atoi(value)
			if err != nil || slots < 1 || slots > cluster.MaxWorkers {
				return fmt.Errorf("%.80q is not a number of workers; use 1 to %d", option, cluster.MaxWorkers)
			}
		case "max_slots", "max-slots": // MPI's limit on oversubscription, which settle never does.
		default:
			return fmt.Errorf("%.80q is not understood; write one machine a line, and after it only slots=N", option)
		}
	}
	f.Hosts = append(f.Hosts, slices.Repeat([]string{host}, slots)...)
	return nil
}

func isHost(text string) bool {
	at := strings.LastIndexByte(text, '@')
	if at >= 0 && !userName.MatchString(text[:at]) {
		return false
	}
	ip, err := netip.ParseAddr(text[at+1:])
	return hostName.MatchString(text[at+1:]) || err == nil && ip.Zone() == ""
}
