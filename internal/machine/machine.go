// Package machine says how much memory this process may use, and keeps the garbage collector within that.
package machine

import (
	"os"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// Memory returns the bytes of the machine, or the limit of the process's container or job if that is lower. It is 0 if
// neither is known.
var Memory = sync.OnceValue(func() uint64 {
	total := memory.TotalMemory()
	limit, err := memlimit.FromCgroup()
	if err != nil || total != 0 && total < limit {
		return total
	}
	return limit
})

// OfHost returns the bytes of the whole machine, or 0 if they are unknown.
func OfHost() uint64 { return memory.TotalMemory() }

// A large network lives to the end of its run, and the collector's default would let garbage double its memory.
const (
	large          = 100 << 20
	garbagePercent = 15
)

// Garbage is how many times its live bytes a large heap may take, after [Expect].
const Garbage = 1 + garbagePercent/100.0

// ProgramBytes is what a process takes without a network or data.
const ProgramBytes = 40e6

// Peak is the memory that a process takes for a network of that many bytes.
func Peak(bytes float64) float64 { return ProgramBytes + Garbage*bytes }

// Expect tunes the whole process's collector for a network of that many bytes, unless the environment has done so.
func Expect(bytes float64) {
	if bytes >= large && os.Getenv("GOGC") == "" {
		tuned.Do(func() { debug.SetGCPercent(garbagePercent) })
	}
}

var tuned sync.Once

// Limit makes the collector work harder as the process nears its [Memory], unless the environment has set a limit.
func Limit() {
	if have := Memory(); have > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(have / 10 * 9))
	}
}
