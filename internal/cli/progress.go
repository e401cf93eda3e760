package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/settle-sim/settle/runner"
)

// mostEpochLines keeps a run of thousands of epochs on one screen; metrics.csv has them all.
const mostEpochLines = 20

// display shows a run's epochs as lines, above a bar if it is on a terminal.
type display struct {
	lines io.Writer
	bars  *mpb.Progress
	bar   *mpb.Bar
}

func newDisplay(file *os.File) *display {
	if !term.IsTerminal(int(file.Fd())) {
		return &display{lines: file}
	}
	bars := mpb.New(mpb.WithOutput(file), mpb.WithWidth(50))
	return &display{lines: bars, bars: bars, bar: bars.AddBar(0,
		mpb.PrependDecorators(decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))}
}

func (d *display) show(p runner.Progress) {
	if d.bar != nil {
		d.bar.SetTotal(p.TotalSamples, false)
		d.bar.SetCurrent(p.Samples)
	}
	e := p.Ended
	if e == nil {
		return
	}
	number, every := fmt.Sprintf("%d/%d", e.Number, p.Epochs), (p.Epochs+mostEpochLines-1)/mostEpochLines
	if p.Patience > 0 { // The end is not known, so the lines thin out as the run goes on.
		number, every = fmt.Sprint(e.Number), spacing(e.Number)
	}
	if e.Number%every != 0 && e.Number != p.Epochs {
		return
	}
	line := fmt.Sprintf("epoch %s: energy %.4g, %.1f%% at equilibrium, %.1f steps",
		number, e.Energy, 100*e.EquilibriumShare, e.MeanSteps)
	if e.Validation != nil {
		line += "; validation " + scoreText(e.Validation)
	} else if e.Test != nil {
		line += "; test " + scoreText(e.Test)
	}
	fmt.Fprintln(d.lines, line)
}

// spacing is the largest power of ten that does not exceed n.
func spacing(n int) int {
	power := 1
	for 10*power <= n {
		power *= 10
	}
	return power
}

func (d *display) note(text string) { fmt.Fprintln(d.lines, text) }

func (d *display) close() {
	if d.bar != nil {
		d.bar.Abort(true)
		d.bars.Wait()
	}
}
