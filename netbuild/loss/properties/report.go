package properties

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/settle-sim/settle/netbuild/loss"
)

// Report says which of the thesis's definitions a loss meets, and what follows.
type Report struct {
	Loss       string `json:"loss"`
	Proper     bool   `json:"proper"`     // Def. 1
	Difference bool   `json:"difference"` // Def. 4
	// Counterexample is the first of those in Conditions, or nil if the loss meets both definitions.
	Counterexample *string     `json:"counterexample"`
	Conditions     []Condition `json:"conditions"`
	// Theorems lists those whose demands on a hidden node's loss are met, and OutputTheorems on an output's.
	Theorems       []int   `json:"theorems"`
	OutputTheorems []int   `json:"output_theorems"`
	Distribution   Reading `json:"distribution"`
}

// Condition is one demand of a definition.
type Condition struct {
	Name           string `json:"name"`
	Holds          bool   `json:"holds"`
	Counterexample string `json:"counterexample,omitempty"`
}

// Reading is the statistical reading of a loss (§3.2.5).
type Reading struct {
	Exists bool   `json:"exists"`
	Reason string `json:"reason,omitempty"` // why not
	// NormaliserVaries with the prediction. The energy then lacks a term of the negative log posterior.
	NormaliserVaries bool            `json:"normaliser_varies"`
	At               []*Distribution `json:"at,omitempty"`
}

// atOne is the likelihood loss as the thesis has it, which ignores the value: the named one expects a value of 1.
type atOne struct{ loss.Pointwise }

func (l atOne) Loss(_, b float64) float64 { return l.Pointwise.Loss(1, b) }
func (l atOne) Gradient(_, b float64) (da, db float64) {
	_, db = l.Pointwise.Gradient(1, b)
	return 0, db
}

// Examine probes a loss. It takes some milliseconds.
func Examine(name string, l loss.Pointwise) *Report {
	if name == loss.Likelihood {
		l = atOne{l}
	}
	r := &Report{Loss: name, Distribution: read(l)}
	meets := func(name, counterexample string) bool {
		r.Conditions = append(r.Conditions, Condition{name, counterexample == "", counterexample})
		if counterexample != "" && r.Counterexample == nil {
			r.Counterexample = new("not " + name + ": " + counterexample)
		}
		return counterexample == ""
	}
	gap := undefined(l)
	defined := meets("defined for all a and b", gap)
	smooth := meets("differentiable everywhere", cmp.Or(gap, findKink(l)))
	bounded := meets("bounded below", Unbounded(l))
	rising := meets("rising or level as a and b part", findDip(l))
	inB := meets("infinite as b → ±∞", findPlateau(l, false))
	inA := meets("infinite as a → ±∞", findPlateau(l, true))
	r.Proper = defined && smooth && bounded && rising && inB && inA
	r.Difference = meets("a function of a − b alone", cmp.Or(shifted(l), gap))

	squared, strict, output := isSquared(l), leastOnlyWhereEqual(l), defined && bounded
	both := r.Proper && r.Difference
	r.Theorems = numbered(squared, squared, r.Proper, r.Proper && strict, both, both && strict)
	r.OutputTheorems = numbered(squared, squared, output, output && strict, output, output)
	return r
}

// numbered lists the positions, from 1, of what is true.
func numbered(applies ...bool) []int {
	numbers := []int{}
	for i, yes := range applies {
		if yes {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func read(l loss.Pointwise) (r Reading) {
	for _, b := range []float64{0.5, 0, 1, -1, 3, -3} {
		d, err := NewDistribution(l, b)
		if err != nil {
			return Reading{Reason: err.Error()}
		}
		r.At = append(r.At, d)
		r.NormaliserVaries = r.NormaliserVaries || math.Abs(d.LogNormaliser-r.At[0].LogNormaliser) > 1e-5
	}
	slices.SortFunc(r.At, func(x, y *Distribution) int { return cmp.Compare(x.Prediction, y.Prediction) })
	r.Exists = true
	return r
}

var theorems = []string{
	"pc and pc-e share their equilibria", "the squared energy has a minimum", "the energy has a minimum",
	"pc and bp share their minimisers, if the data can be fitted exactly", "the updates obey bp's recursion",
	"the updates tend to bp's as the hidden loss weight grows",
}

// String sets the report out for a terminal.
func (r *Report) String() string {
	var page strings.Builder
	table := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	word := map[bool]string{true: "yes", false: "no"}
	fmt.Fprintf(table, "%s, by numerical evidence and not by proof\n\nproper (Def. 1): %s\n", r.Loss, word[r.Proper])
	for i, c := range r.Conditions {
		if i == len(r.Conditions)-1 {
			fmt.Fprintf(table, "difference loss (Def. 4): %s\n", word[r.Difference])
		}
		fmt.Fprintf(table, "  %-3s  %s\n", word[c.Holds], strings.TrimSuffix(c.Name+": "+c.Counterexample, ": "))
	}
	fmt.Fprintln(table, "\napplies\tif hidden\tif output\tstatement")
	for i, statement := range theorems {
		fmt.Fprintf(table, "Theorem %d\t%s\t%s\t%s\n", i+1, word[slices.Contains(r.Theorems, i+1)], word[slices.Contains(r.OutputTheorems, i+1)], statement)
	}
	fmt.Fprint(table, "\nnode distribution (Eq. 29): ")
	switch {
	case !r.Distribution.Exists:
		fmt.Fprintln(table, "none;", r.Distribution.Reason)
	case r.Distribution.NormaliserVaries:
		fmt.Fprintln(table, "its normaliser depends on the prediction, so the least energy need not be the posterior's mode")
	default:
		fmt.Fprintln(table, "its normaliser does not depend on the prediction, so the least energy is the posterior's mode")
	}
	if r.Distribution.Exists {
		fmt.Fprintln(table, "  prediction\tnormaliser\tmean\tspread")
	}
	for _, d := range r.Distribution.At {
		fmt.Fprintf(table, "  %g\t%.5g\t%s\t%s\n", d.Prediction, d.Normaliser(), moment(d.Mean), moment(d.Spread))
	}
	table.Flush()
	return page.String()
}

func moment(m *float64) string {
	switch {
	case m == nil:
		return "none"
	case math.Abs(*m) < 1e-10: // the integration's rounding
		return "0"
	}
	return fmt.Sprintf("%.5g", *m)
}
