package runner

import "github.com/settle-sim/settle/actors/conditions"

type (
	// Hook decides the fate of each message between the actors of a simulated run. It is given the fate that the
	// experiment's own conditions have drawn.
	Hook = conditions.Hook
	// Message is what a hook knows: the [Actor]s From and To, the tick At which it leaves, counted from the start of the
	// phase, and its Bytes. A hook that draws only from its Random repeats with the run's seed.
	Message = conditions.Message
	// Fate has a message's Delay in ticks, whether it is Lost, and whether it is Duplicated, with the copy's CopyDelay.
	Fate = conditions.Fate
)

// RegisterHook lets simulation.hook name a hook. newHook is called for each phase of each network, so a hook can keep
// state, such as a queue, without locks.
func RegisterHook(name string, newHook func() Hook) error {
	if err := checkExtension("hook", name, newHook != nil); err != nil {
		return err
	}
	return conditions.Register(name, newHook)
}
