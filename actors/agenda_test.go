package actors

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheAgendaIsAStableSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(0, 0))
	var a agenda
	var want []entry
	for added, now := 0, 0.0; added < 20_000; {
		for range rng.IntN(6) {
			e := entry{at: now + float64(rng.IntN(4)), rank: rank(rng.IntN(int(ranks))), to: added}
			a.add(e)
			want, added = append(want, e), added+1
		}
		slices.SortStableFunc(want, func(x, y entry) int { return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.rank, y.rank)) })
		for range min(rng.IntN(7), len(want)) {
			if got := a.next(); got != want[0] {
				t.Fatalf("got %+v, want %+v", got, want[0])
			}
			now, want = want[0].at, want[1:]
		}
		if a.empty() != (len(want) == 0) {
			t.Fatalf("empty is %v with %d entries", a.empty(), len(want))
		}
	}
}
