package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// The user's settings for workers on other machines.
const (
	sshVariable     = "SETTLE_SSH"            // a command in place of ssh, split at spaces
	programVariable = "SETTLE_REMOTE_PROGRAM" // where the program lies there
)

const (
	mostHostsAtOnce = 32
	// mostLoginsAtOnce is for one machine. By default, sshd begins to drop logins when ten are under way.
	mostLoginsAtOnce = 8
)

// host is a machine of a host file.
type host struct {
	login   string // as the file has it
	here    bool   // It is this machine, and so needs no ssh.
	name    string // by which the run and the other workers reach it
	listen  string
	workers []int // positions in the group
	err     error // why it has no name, or why one of its workers did not start
}

// OverSSH starts a worker for each of the logins, which config.ReadHostFile has checked. They end when the group is
// stopped, or with this process. The group lacks the workers of the machines that failed, for each of which there is an
// error in absent.
func OverSSH(ctx context.Context, logins []string) (_ *Group, absent []error, _ error) {
	g, err := newStarted(len(logins))
	if err != nil {
		return nil, nil, err
	}
	self, err := os.Hostname()
	if err != nil {
		return nil, nil, err
	}
	var hosts []*host
	for i, login := range logins {
		first := slices.IndexFunc(hosts, func(h *host) bool { return h.login == login })
		if first < 0 {
			first = len(hosts)
			hosts = append(hosts, &host{login: login, name: login, here: login == "localhost" || login == self})
		}
		hosts[first].workers = append(hosts[first].workers, i)
	}
	eachHost(hosts, func(h *host) error { return h.findName(ctx) })
	chooseInterfaces(hosts, self)
	eachHost(hosts, func(h *host) error {
		starts, ctx := errgroup.WithContext(ctx)
		starts.SetLimit(mostLoginsAtOnce)
		for _, i := range h.workers {
			starts.Go(func() error { return g.startOn(ctx, h, i) })
		}
		return starts.Wait()
	})
	if err := ctx.Err(); err != nil {
		g.Stop()
		return nil, nil, err
	}
	var dropped []int
	for _, h := range hosts {
		if h.err != nil {
			absent = append(absent, fmt.Errorf("%s: %w", h.login, h.err))
			dropped = append(dropped, h.workers...)
		}
	}
	g.Drop(dropped)
	return g, absent, nil
}

// FirstOf sums up the errors of absent machines, which are often all alike.
func FirstOf(absent []error) error {
	if len(absent) > 1 {
		return fmt.Errorf("%w (%d machines fail in all)", absent[0], len(absent))
	}
	return absent[0]
}

// eachHost takes a step on the hosts that have not failed, side by side.
func eachHost(hosts []*host, step func(*host) error) {
	var steps errgroup.Group
	steps.SetLimit(mostHostsAtOnce)
	for _, h := range hosts {
		if h.err == nil {
			steps.Go(func() error {
				h.err = step(h)
				return nil
			})
		}
	}
	_ = steps.Wait() // Each host keeps its own error.
}

// ssh returns the command line that logs in to h. It forbids a terminal, which would echo the credentials, and prompts,
// which nobody could answer for many machines at once.
func (h *host) ssh(options ...string) []string {
	program := strings.Fields(os.Getenv(sshVariable))
	if len(program) == 0 {
		program = []string{"ssh"}
	}
	return slices.Concat(program, options, []string{"-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none", "--", h.login})
}

// findName asks ssh, since the login may be an alias in its configuration.
func (h *host) findName(ctx context.Context) error {
	if h.here {
		return nil
	}
	words := h.ssh("-G")
	settings, err := exec.CommandContext(ctx, words[0], words[1:]...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("ssh cannot read its configuration: %.400q", strings.TrimSpace(string(exit.Stderr)))
	} else if err != nil {
		return fmt.Errorf("%w; install OpenSSH's client, or name it in %s", err, sshVariable)
	}
	for line := range strings.Lines(string(settings)) {
		if name, found := strings.CutPrefix(line, "hostname "); found {
			h.name = strings.TrimSpace(name)
			return nil
		}
	}
	return fmt.Errorf("%s -G gives no host name; use OpenSSH's client", words[0])
}

// chooseInterfaces keeps the workers on loopback if all are there. Otherwise those on loopback take this machine's name,
// so that the others can reach them.
func chooseInterfaces(hosts []*host, self string) {
	onLoopback := func(h *host) bool { return h.name == "localhost" || net.ParseIP(h.name).IsLoopback() }
	spread := slices.ContainsFunc(hosts, func(h *host) bool { return !onLoopback(h) })
	for _, h := range hosts {
		h.listen = net.JoinHostPort(h.name, "0")
		if spread {
			h.listen = everyInterface
		}
		if spread && onLoopback(h) {
			h.name = self
		}
	}
}

const everyInterface = "0.0.0.0:0"

// startOn starts worker i on h.
func (g *Group) startOn(ctx context.Context, h *host, i int) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	var heard greeting
	if h.here {
		heard, err = g.startHere(ctx, i, h.listen)
	} else {
		heard, err = g.startThere(ctx, h, i)
	}
	if err != nil {
		return err
	}
	if heard.version != Version() {
		return fmt.Errorf("it has settle %.80s, and this machine has %s; install the same on both, or name its path there in %s",
			cmp.Or(heard.version, "of an older release"), Version(), programVariable)
	}
	g.addresses[i], err = atHost(h.name, heard.address)
	return err
}

// atHost returns the address at which others reach a listener on that host.
func atHost(name, listener string) (string, error) {
	_, port, err := net.SplitHostPort(listener)
	return net.JoinHostPort(name, port), err
}

// The exit statuses of ssh that say why a worker did not start.
const notFound, sshFailed = 127, 255

// startThere looks for the program in the folder that it has here, and then on the PATH. That of a login without a
// terminal often lacks the user's own folders.
func (g *Group) startThere(ctx context.Context, h *host, i int) (greeting, error) {
	own, err := os.Executable()
	if err != nil {
		return greeting{}, err
	}
	program := cmp.Or(os.Getenv(programVariable), filepath.Base(own))
	role, arguments := workerRole()
	remote := fmt.Sprintf(`exec env %s=%s %s=%s PATH=%s:"$PATH"`, roleVariable, role, listenVariable, quote(h.listen), quote(filepath.Dir(own)))
	for _, word := range append([]string{program}, arguments...) {
		remote += " " + quote(word)
	}
	words := append(h.ssh(), remote)
	command := exec.Command(words[0], words[1:]...)
	heard, err := g.start(ctx, i, command)
	if !errors.Is(err, errEndedEarly) {
		return heard, err
	}
	await(command, startLimit)
	printed := strings.Join(strings.Fields(heard.printed), " ")
	switch command.ProcessState.ExitCode() {
	case sshFailed:
		return heard, fmt.Errorf("ssh says %q; see that \"ssh %s true\" works without asking anything", printed, h.login)
	case notFound:
		return heard, fmt.Errorf("it has no %s in %s or on its PATH; install it there, or name its path in %s",
			program, filepath.Dir(own), programVariable)
	}
	return heard, fmt.Errorf("its %s ended with %v, and printed %q; install the same program as on this machine, built for that one",
		program, command.ProcessState, printed)
}

// quote makes text one word for the shell of a login.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
