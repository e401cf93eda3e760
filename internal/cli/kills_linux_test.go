package cli

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/settle-sim/settle/runner"
)

var (
	fleetKills = flag.Int("fleet-kills", 0, "how many kills 16 workers in network namespaces are to survive; 50 take minutes")
	fleetSeed  = flag.Uint64("fleet-seed", 1, "chooses the victims and the moments")
)

// fleet is a run, its listed workers, and a supervisor that kills them and starts them again.
type fleet struct {
	*testing.T
	head      computer
	machines  []computer
	addresses []string
	workers   []*trial
	run       *trial
	random    *rand.Rand
	kills     int
	epoch     int // the highest that the run was seen to have reached at a kill
}

func (f *fleet) startWorker(i int) {
	m := f.machines[i]
	m.config = f.head.config // for its credentials
	w := m.settle(f.TempDir(), "worker", "--listen", f.addresses[i])
	w.says("listening on", 1, time.Now().Add(time.Minute))
	f.workers[i], f.addresses[i] = w, regexp.MustCompile(m.host+`:\d+`).FindString(w.file("output"))
}

func (f *fleet) epochs() int { return strings.Count(f.run.file("run/metrics.csv"), "\n") - 1 }

func (f *fleet) await(what string, holds func() bool) {
	f.Helper()
	deadline := time.Now().Add(time.Minute)
	if f.run.until(func() bool { return holds() || time.Now().After(deadline) }); !holds() {
		f.Fatalf("after %d kills, waited in vain for %s:\n%s", f.kills, what, f.run.file("output"))
	}
}

func (f *fleet) awaitEpoch(epoch int) {
	f.Helper()
	f.await(fmt.Sprint("epoch ", epoch), func() bool { return f.epochs() >= epoch })
}

// since returns what follows the last mark in one of the run's files.
func (f *fleet) since(file, mark string) string {
	text := f.run.file(file)
	return text[max(strings.LastIndex(text, mark), 0):]
}

func (f *fleet) leftOut(worker int) bool {
	return strings.Contains(f.since("output", "from the last checkpoint"), fmt.Sprintf("going on without worker %d (", worker+1))
}

// kill waits a random part of the given time first.
func (f *fleet) kill(worker int, within time.Duration) {
	time.Sleep(time.Duration(f.random.Int64N(int64(within))))
	if err := f.workers[worker].command.Process.Kill(); err != nil {
		f.Fatalf("worker %d had ended by itself: %v\n%s", worker+1, err, f.workers[worker].file("output"))
	}
	<-f.workers[worker].ended
	f.kills, f.epoch = f.kills+1, max(f.epoch, f.epochs())
}

// allowCheckpoint keeps a round from using up the run's restarts. Checkpoints are due by the clock, so it stops the run
// for a while, which costs no epochs however fast the machine is.
func (f *fleet) allowCheckpoint() {
	const margin = 3 // A round has two kills at most, and a checkpoint may be logged after the loss that followed it.
	for strings.Count(f.since("run/log.jsonl", "checkpoint saved"), "worker lost") > runner.MostRestarts-margin {
		_ = f.run.command.Process.Signal(syscall.SIGSTOP) // If the run has ended, the wait below says so.
		time.Sleep(time.Second)
		_ = f.run.command.Process.Signal(syscall.SIGCONT)
		f.awaitEpoch(f.epochs() + 3)
	}
}

// round kills a worker that is in use, and returns once the run has got further than before. If the worker stays down,
// the run must go on without it. If twice, another kill falls at about the time of the restart.
func (f *fleet) round(staysDown, twice bool) {
	f.allowCheckpoint()
	victim := f.random.IntN(len(f.workers))
	for f.leftOut(victim) {
		victim = f.random.IntN(len(f.workers))
	}
	f.kill(victim, 30*time.Millisecond)
	if staysDown {
		f.await("the run to go on with fewer workers", func() bool { return f.leftOut(victim) })
	}
	f.startWorker(victim)
	if twice {
		victim = f.random.IntN(len(f.workers))
		f.kill(victim, 500*time.Millisecond)
		f.startWorker(victim)
	}
	f.awaitEpoch(f.epoch + 2) // One more epoch may have ended as the worker died.
}

// survives compares a run through so many kills with one in a single process.
func (f *fleet) survives(kills, epochs int, settings []string, onWorkers ...string) {
	f.random, f.workers = rand.New(rand.NewPCG(*fleetSeed, 0)), make([]*trial, len(f.machines))
	for i, m := range f.machines {
		f.addresses = append(f.addresses, m.host+":0")
		f.startWorker(i)
	}
	start := func(overrides ...string) *trial {
		dir := f.TempDir()
		return f.head.settle(dir, slices.Concat([]string{
			"run", "--json", "--out", dir + "/run", "data.train=iris", "network.hidden=[6,5,4]", fmt.Sprintf("learning={batch: 22, epochs: %d}", epochs),
		}, settings, overrides)...)
	}
	want := start()
	want.end(0)
	f.run = start(append(onWorkers, "workers=["+strings.Join(f.addresses, ", ")+"]", "network.nodes.h1.worker=1", "network.nodes.h2.worker=2")...)
	rounds := 0
	for ; f.kills < kills; rounds++ {
		f.awaitEpoch(1 + f.kills*epochs/2/kills)
		f.round(rounds%7 == 1, rounds%4 == 3 && f.kills+2 <= kills)
	}
	got, output := f.run.end(0), f.run.file("output")
	f.Logf("%d kills, %d restarts, %d times without a worker", f.kills, got.Restarts, strings.Count(output, "going on without"))
	if got.Status != "finished" || got.Restarts < rounds || rounds <= runner.MostRestarts {
		f.Errorf("got %+v after %d rounds:\n%s", got, rounds, output)
	}
	if strings.Count(output, "going on without") >= rounds {
		f.Errorf("the run did not wait for the workers that were started again at once:\n%s", output)
	}
	if model := want.file("run/model.safetensors"); model == "" || f.run.file("run/model.safetensors") != model {
		f.Errorf("the model differs from the undisturbed run's:\n%s", output)
	}
}

func TestReplicasOnLoopbackSurviveKills(t *testing.T) {
	t.Parallel()
	f := &fleet{T: t, head: computer{T: t, config: t.TempDir()}}
	for i := range 4 { // Each has its own address, so that no other socket takes its port while it is down.
		f.machines = append(f.machines, computer{T: t, host: fmt.Sprint("127.0.7.", i+1)})
	}
	f.survives(7, 100, []string{"replicas=2", "learning.in_flight=2"}, "simulation.delay=1") // The delay makes it outlast the kills.
}

func TestReplicasInNamespacesSurviveKills(t *testing.T) {
	if *fleetKills == 0 {
		t.Skip("needs -fleet-kills")
	}
	for _, lanes := range []string{"learning.in_flight=1", "learning.in_flight=2"} {
		t.Run(lanes, func(t *testing.T) {
			f := &fleet{T: t, head: newComputer(t, "10.0.0.100")}
			f.head.ip("link", "add", "eth0", "type", "bridge")
			f.head.goOnline()
			for i := range 16 {
				m, port := newComputer(t, fmt.Sprint("10.0.0.", i+1)), fmt.Sprint("port", i)
				f.head.ip("link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", m.namespace)
				f.head.ip("link", "set", port, "master", "eth0", "up")
				m.goOnline()
				f.machines = append(f.machines, m)
			}
			f.survives(*fleetKills, 8**fleetKills, []string{"replicas=4", lanes}, "network.nodes.h3.worker=3", "network.nodes.y.worker=4")
		})
	}
}
