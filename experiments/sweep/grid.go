package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/runner"
)

// MaxTrials is the most cells × seeds in a sweep.
const MaxTrials = 100_000

// Axis is a key and the values that it takes, each written as in an override. A single value is a fixed override.
type Axis struct {
	Key    string
	Values []string
}

// ParseGrid reads arguments such as "learning.rate=1e-3,1e-2". Commas inside brackets, braces, parentheses or quotes
// do not split.
func ParseGrid(arguments ...string) ([]Axis, error) {
	grid := make([]Axis, len(arguments))
	for i, argument := range arguments {
		key, list, ok := strings.Cut(argument, "=")
		if !ok || key == "" {
			return nil, refuse("", "%.80q is not a setting; write key=a,b,c, as in learning.rate=1e-3,1e-2", argument)
		}
		values, closed := split(list)
		if !closed && strings.Contains(list, ",") {
			return nil, refuse(key, "a bracket or a quote in %.80q is never closed; close it", list)
		}
		if len(values) > 1 && slices.Contains(values, "") {
			return nil, refuse(key, "%.80q has an empty value; remove the spare comma, and put no space after one", list)
		}
		grid[i] = Axis{key, values}
	}
	return grid, nil
}

func split(list string) (values []string, closed bool) {
	var quote byte
	start, depth, last := 0, 0, byte(',')
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case quote == '"' && c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote != 0 || c == ' ':
			continue
		case (c == '"' || c == '\'') && strings.IndexByte(",[{(:'", last) >= 0: // elsewhere it is an apostrophe
			quote = c
		case c == '[' || c == '(' || c == '{':
			depth++
		case c == ']' || c == ')' || c == '}':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			values, start = append(values, strings.TrimSpace(list[start:i])), i+1
		}
		last = list[min(i, len(list)-1)]
	}
	return append(values, strings.TrimSpace(list[start:])), depth == 0 && quote == 0
}

func refuse(key, format string, args ...any) error {
	return &runner.InputError{Key: key, Message: fmt.Sprintf(format, args...)}
}

// checkGrid refuses repeats, and a sweep that is too large.
func checkGrid(grid []Axis, seeds int) error {
	if seeds < 0 {
		return refuse("--seeds", "%d is negative; use 1 or more", seeds)
	}
	size, keys := float64(max(seeds, 1)), map[string]bool{}
	for _, axis := range grid {
		if keys[axis.Key] || len(axis.Values) == 0 {
			return refuse(axis.Key, "give this key once, with all its values, as in key=a,b,c")
		}
		keys[axis.Key], size = true, size*float64(len(axis.Values))
		if len(slices.Compact(slices.Sorted(slices.Values(axis.Values)))) < len(axis.Values) {
			return refuse(axis.Key, "a value is listed twice; remove one, or repeat trials with --seeds")
		}
	}
	if size > MaxTrials {
		return refuse("", "%.6g trials are more than the limit of %d; use fewer values or seeds", size, MaxTrials)
	}
	return nil
}

// takeSeeds takes the key seed out of the grid, since seeds are averaged over and not compared.
func takeSeeds(grid []Axis, first uint64, count int) (rest []Axis, seeds []uint64, err error) {
	seeds = []uint64{first}
	if i := slices.IndexFunc(grid, func(a Axis) bool { return a.Key == "seed" }); i >= 0 {
		seeds = nil
		for _, value := range grid[i].Values {
			seed, err := strconv.ParseUint(value, 10, 64)
			if err != nil {
				return nil, nil, refuse("seed", "%.40q is not a seed; use a whole number from 0 up", value)
			}
			seeds = append(seeds, seed)
		}
		grid = slices.Delete(slices.Clone(grid), i, i+1)
	}
	if len(seeds) > 1 && count > 1 {
		return nil, nil, refuse("seed", "--seeds gives the seeds already; remove one of the two")
	}
	for len(seeds) < cmp.Or(count, 1) {
		seeds = append(seeds, seeds[len(seeds)-1]+1)
	}
	return grid, seeds, nil
}

// combinations lists every choice of one value for each axis. The last axis varies fastest.
func combinations(grid []Axis) []Overrides {
	all := []Overrides{{}}
	for _, axis := range grid {
		var longer []Overrides
		for _, earlier := range all {
			for _, value := range axis.Values {
				cell := maps.Clone(earlier)
				cell[axis.Key] = value
				longer = append(longer, cell)
			}
		}
		all = longer
	}
	return all
}
