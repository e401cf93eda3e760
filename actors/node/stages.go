package node

import (
	"slices"

	"github.com/settle-sim/settle/tensor"
)

// passWork is one element-wise pass over one element, in the units of [tensor.ShareWork].
const passWork = 12

// stage is a part of the cycle that treats each row on its own. run says what each does.
type stage uint8

const (
	driveStage stage = iota
	predictStage
	forwardStartStage
	compareStage
	measureStage
	stepStage
	onePassStage
	outgoingStage
	relayStage
	peakDeltaStage
	feedbackStage
	energyStage
	scoreStage
)

// stageRunner runs a node's stages, in parallel over rows where that pays. There it gathers stages until join is called,
// so that a core takes its rows through all of them while they are in its cache.
type stageRunner[T tensor.Float] struct {
	activity *activity[T]
	executor tensor.Executor
	rowWork  int   // of predicting
	block    int32 // of rows, which its products take at once
	grain    int32 // the fewest blocks of rows that are worth sharing

	gathered []task
}

type task struct {
	stage stage
	rows  tensor.Rows
}

func (f *stageRunner[T]) build(a *activity[T], e tensor.Executor) {
	work, block := 4*passWork*a.Part.Units, tensor.RowBlock
	for p, parent := range a.Part.Parents {
		work += a.Synapses.function.Cost(p) + 4*passWork*parent.Size
		if parent.Pattern != nil {
			block = tensor.SparseRowBlock[T]()
		}
	}
	*f = stageRunner[T]{activity: a, executor: e, rowWork: work, block: int32(block)}
	f.grain = f.grainOf(work)
}

func (f *stageRunner[T]) grainOf(rowWork int) int32 {
	return int32(1 + tensor.ShareWork/(rowWork*int(f.block)))
}

// firstDrive starts a phase's first product. If all parents are fixed, it is also the last.
func (f *stageRunner[T]) firstDrive() {
	a := f.activity
	only := !slices.Contains(a.FixedParents, false)
	// Where the weights outweigh the batch, sharing by columns, as learning does, keeps them in their cores' caches.
	byColumns := a.Synapses.optimizer.size > 4*len(a.All)*a.Part.Units && tensor.Panels[T](a.Part.Units)%f.executor.Workers() == 0
	switch {
	case only && a.Resume: // The drive is as it was.
	case only && byColumns:
		f.run(driveStage, a.All, f.executor)
	default:
		f.start(driveStage, a.All)
	}
	if only && a.traits.has(Symmetric) {
		// The many steps that follow have no product. Sharing a few rows of them would only move those between caches.
		f.grain = f.grainOf(2 * passWork * a.Part.Units)
	}
}

// start runs a stage, now or by the next join. Until then the list must stay as it is. Once one stage is shared among
// cores, so are the light ones after it, or the rows would have to move between caches.
func (f *stageRunner[T]) start(s stage, rows tensor.Rows) {
	if len(f.gathered) > 0 || len(rows) >= int(2*f.grain*f.block) {
		f.gathered = append(f.gathered, task{s, rows})
	} else if len(rows) > 0 {
		f.run(s, rows, f.executor)
	}
}

// join completes the stages that have been started.
func (f *stageRunner[T]) join() {
	if len(f.gathered) > 0 {
		f.executor.Run((len(f.longest())+int(f.block)-1)/int(f.block), int(f.grain), f)
		f.gathered = f.gathered[:0]
	}
}

func (f *stageRunner[T]) longest() (rows tensor.Rows) {
	for _, t := range f.gathered {
		if len(t.rows) > len(rows) {
			rows = t.rows
		}
	}
	return rows
}

// Do implements [tensor.Task].
func (f *stageRunner[T]) Do(_, from, to int) {
	longest := f.longest()
	from, to = from*int(f.block), to*int(f.block)
	for _, t := range f.gathered {
		rows := t.rows
		if to < len(longest) {
			end, _ := slices.BinarySearch(rows, longest[to])
			rows = rows[:end]
		}
		if from > 0 {
			start, _ := slices.BinarySearch(rows, longest[from])
			rows = rows[start:]
		}
		f.run(t.stage, rows, nil)
	}
}

// run does a stage. spare, if any, may share out the columns of a large product.
func (f *stageRunner[T]) run(s stage, rows tensor.Rows, spare tensor.Executor) {
	switch a := f.activity; s {
	case driveStage:
		a.Synapses.function.Forward(rows, &a.Drive, a.Parents, a.newWeights, spare)
	case predictStage:
		a.Prediction.Apply(rows, &a.Drive)
	case forwardStartStage:
		a.forwardStartRows(rows)
	case compareStage:
		a.term.Compare(&a.State, rows)
	case measureStage:
		a.measureRows(rows)
	case stepStage:
		a.stepper.Move(&a.State, rows)
		a.term.Stepped(&a.State, rows)
	case onePassStage:
		a.stepper.Move(&a.State, rows)
	case outgoingStage:
		a.copyOutgoing(rows)
	case relayStage:
		a.relayRows(rows)
	case peakDeltaStage:
		tensor.Peak(rows, &a.Delta, a.Scratch)
	case feedbackStage:
		a.feedbackRows(rows, spare)
	case energyStage:
		a.term.Energies(&a.State, rows)
	case scoreStage:
		a.scoreRows(rows)
	}
}
