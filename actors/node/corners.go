package node

import "github.com/settle-sim/settle/netbuild/loss"

// The corners of a node's loss are kinks like those of its activation, but its own value can also move onto them.

func (a *activity[T]) watchCorners(kind *loss.Kind) {
	a.WatchCorners(kind, a.Part.Units)
	for _, c := range a.Corners {
		a.kinks.all = append(a.kinks.all, &c.Multipliers)
	}
}

// beginCorners comes after the node's multipliers have begun as its drive needs, and starts these as its value needs.
func (a *activity[T]) beginCorners(lightest, heaviest float64) {
	free := a.source == FromStepper && a.pace.Relaxes() && a.Settings.Tolerance != 0 && !a.traits.has(Idle)
	on := free || a.kinks.on && a.Clamped
	for _, c := range a.Corners {
		c.Free = free
		c.Begin(on, len(a.All), lightest, heaviest)
		a.kinks.on = a.kinks.on || on
	}
}
