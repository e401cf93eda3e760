package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/settle-sim/settle/runner"
)

// mostEdgesShown counts each direction apart. The JSON has the rest.
const mostEdgesShown = 20

// byRule names a step rule at the end of a line, if there is one.
func byRule(rule string) string {
	if rule == "" {
		return ""
	}
	return ", by the step rule " + rule
}

// showCosts gives a phase's time and traffic.
func showCosts(w io.Writer, phase *runner.Phase) {
	if phase.StepRule != "" {
		fmt.Fprintln(w, "step rule:", phase.StepRule)
	}
	if phase.Ticks != nil {
		fmt.Fprintf(w, "time: the last step ended at tick %.6g (settled_at), and the phase at %.6g (ticks)\n", *phase.SettledAt, *phase.Ticks)
	}
	fmt.Fprintf(w, "traffic: %d bytes\n", phase.Bytes)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, edge := range phase.Edges[:min(len(phase.Edges), mostEdgesShown)] {
		fmt.Fprintf(table, "  %s → %s\t%d messages\t%d bytes\n", edge.From, edge.To, edge.Messages, edge.Bytes)
	}
	table.Flush()
	if left := len(phase.Edges) - mostEdgesShown; left > 0 {
		fmt.Fprintf(w, "  … and %d more, which --json lists\n", left)
	}
}

// addSpectrum only warns if the phase has ended in a state without one, since the phase is still worth showing.
func addSpectrum(ctx context.Context, network *runner.Network, phase *runner.Phase) (err error) {
	phase.Spectrum, err = network.Spectrum(ctx, phase)
	if _, unsuited := errors.AsType[*runner.InputError](err); unsuited {
		fmt.Fprintln(os.Stderr, "warning:", err)
		return nil
	}
	return err
}

func showSpectrum(w io.Writer, s *runner.Spectrum) {
	if s == nil {
		return
	}
	fmt.Fprintf(w, "spectrum: the Hessian's eigenvalues are from %.5g to %.5g\n", s.Smallest, s.Largest)
	if !s.Converged {
		fmt.Fprintln(w, "  they have not converged, and the true ones lie further out")
	}
	if s.KinkedRows > 0 {
		fmt.Fprintf(w, "  %d samples lie on a kink, and are left out\n", s.KinkedRows)
	}
	if s.Smallest <= 0 {
		fmt.Fprintln(w, "  this state is no strict minimum, so no rate is stable at it")
		return
	}
	fmt.Fprintf(w, "  condition number %.4g; in lock-step, rates below %.4g are stable, and without momentum %.4g is the quickest\n",
		s.Largest/s.Smallest, s.StableRate, s.BestRate)
	if s.StaleRate > 0 {
		fmt.Fprintf(w, "  if the whole gradient were as stale as the stalest answer, rates below %.4g would be\n", s.StaleRate)
	}
}
