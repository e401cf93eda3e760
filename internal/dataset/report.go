package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/table"
)

// The values of Report.Role.
const (
	RoleNumber   = "number"
	RoleCategory = "category"
	RoleTarget   = "target"
	RoleIgnored  = "ignored"
)

// Report says how one column was understood, over the rows that have a target.
type Report struct {
	Name       string   `json:"name"`
	Role       string   `json:"role"` // number, category, target or ignored
	Missing    int      `json:"missing"`
	Mean       *float64 `json:"mean"`                 // of the numbers present; nil for text
	Categories int      `json:"categories,omitempty"` // or classes
	Reason     string   `json:"reason,omitempty"`     // for leaving it out
}

// report describes every column, and notes what was done to them.
func (t *tableFile) report(g *grid, s *samples, reasons map[int]string) []Report {
	reports, sums, values := make([]Report, g.width), make([]float64, g.width), make([][]float64, g.width)
	for c, f := range g.fields {
		reports[c] = Report{Name: t.Names[c], Role: RoleIgnored, Reason: reasons[c], Categories: len(f.levels)}
		for _, level := range f.levels {
			v, _ := table.Number(level)
			values[c] = append(values[c], v)
		}
	}
	for _, b := range s.blocks {
		for _, c := range b.columns {
			switch r := &reports[c]; {
			case b.target:
				r.Role = RoleTarget
			case r.Role == RoleTarget:
			case r.Categories > 0:
				r.Role = RoleCategory
			default:
				r.Role = RoleNumber
			}
		}
	}
	for r := range g.rows {
		for c, v := range g.row(r) {
			if math.IsNaN(v) {
				if _, isWord := unboxWord(v); !isWord || reports[c].Role != RoleIgnored {
					reports[c].Missing++
				}
			} else if values[c] != nil {
				sums[c] += values[c][int(v)]
			} else {
				sums[c] += v
			}
		}
	}
	var categories, amounts, gaps []string
	left := map[string][]string{}
	for c := range reports {
		r, f := &reports[c], &g.fields[c]
		if (len(f.words) == 0 || r.Role != RoleIgnored && f.levels == nil) && r.Missing < g.rows {
			r.Mean = new(sums[c] / float64(g.rows-r.Missing))
		}
		if r.Role == RoleCategory {
			categories = append(categories, r.Name)
		}
		if r.Role != RoleIgnored && f.amounts != nil {
			amounts = append(amounts, r.Name)
		}
		if r.Role != RoleIgnored && r.Missing > 0 {
			gaps = append(gaps, r.Name)
		}
		if r.Reason != "" && r.Reason != keyIgnore {
			left[r.Reason] = append(left[r.Reason], cmp.Or(r.Name, fmt.Sprint("column ", c+1)))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(left)) {
		t.Note("left out as %s: %s; data.keep keeps a column", reason, list(left[reason]))
	}
	if categories != nil {
		t.Note("read as categories: %s", list(categories))
	}
	if amounts != nil {
		t.Note("read as amounts, where 5%% is 0.05, 5K is 5000 and (5) is −5: %s", list(amounts))
	}
	if gaps != nil {
		t.Note("missing cells get the training rows' mean or commonest category in: %s", list(gaps))
	}
	return reports
}
