package conditions

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild"
)

// directory finds the actors that a name in a [Description] stands for.
type directory struct {
	layout *netbuild.Layout
	byNode map[string][]int // made on first use
}

var (
	withUnits = regexp.MustCompile(`^(.+)\[(\d{1,9})(?::(\d{1,9}))?\]$`)
	wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")
)

func (d *directory) nodes() map[string][]int {
	if d.byNode == nil {
		d.byNode = map[string][]int{}
		for i := range d.layout.Parts {
			name := d.layout.Parts[i].Node.Name
			d.byNode[name] = append(d.byNode[name], i)
		}
	}
	return d.byNode
}

// actors returns at least one actor, in the layout's order, or an error. A node's own name is never taken for a pattern.
func (d *directory) actors(name string) ([]int, error) {
	units := withUnits.FindStringSubmatch(name)
	if units == nil || d.nodes()[name] != nil {
		return d.ofNodes(name)
	}
	all, err := d.ofNodes(units[1])
	if err != nil {
		return nil, err
	}
	from, _ := strconv.Atoi(units[2])
	to := from + 1
	if units[3] != "" {
		to, _ = strconv.Atoi(units[3])
	}
	return d.holding(all, from, to)
}

func (d *directory) ofNodes(pattern string) (found []int, err error) {
	if exact := d.nodes()[pattern]; exact != nil {
		return exact, nil
	}
	if !strings.ContainsAny(pattern, "*?") {
		return nil, fmt.Errorf("no node %.80q; %s", pattern, suggest.Fix(pattern, slices.Sorted(maps.Keys(d.nodes()))))
	}
	matcher, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil {
		return nil, err
	}
	for name, actors := range d.nodes() {
		if matcher.MatchString(name) {
			found = append(found, actors...)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("no node matches %.80q; in a pattern, * stands for any text and ? for one character", pattern)
	}
	slices.Sort(found)
	return found, nil
}

// holding keeps the actors that hold the units from one up to another, and no others.
func (d *directory) holding(actors []int, from, to int) (found []int, err error) {
	for _, actor := range actors {
		p := &d.layout.Parts[actor]
		switch end := p.From + p.Units; {
		case from >= to || to > p.Node.Size:
			return nil, fmt.Errorf("%q has the units 0 to %d; name one as in %[1]s[0], or a range as in %[1]s[0:%[3]d]", p.Node.Name, p.Node.Size-1, p.Node.Size)
		case end <= from || p.From >= to:
		case p.From < from || end > to:
			return nil, fmt.Errorf("one actor holds %s[%d:%d]; name all those units, or make actors smaller with network.split", p.Node.Name, p.From, end)
		default:
			found = append(found, actor)
		}
	}
	return found, nil
}

// widestFirst orders names so that those that say more exactly whom they mean come later.
func (d *directory) widestFirst(a, b string) int {
	rank := func(name string) int {
		switch {
		case d.nodes()[name] != nil:
			return 1
		case withUnits.MatchString(name):
			return 2
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// port is one direction of a link: the actor that sends, and its port.
type port struct{ actor, number int }

// between lists the links from the actors of one name to those of another, and unless oneWay also those back.
func (d *directory) between(names [2]string, oneWay bool) ([]port, error) {
	senders, errFrom := d.actors(names[0])
	receivers, errTo := d.actors(names[1])
	if err := cmp.Or(errFrom, errTo); err != nil {
		return nil, err
	}
	found := d.leaving(senders, oneWay, func(peer int) bool { return has(receivers, peer) })
	if found == nil {
		return nil, fmt.Errorf("no edge joins %q and %q; name a node and one of its parents", names[0], names[1])
	}
	return found, nil
}

// leaving lists the links from some actors to the peers that are wanted, and unless oneWay also those back.
func (d *directory) leaving(actors []int, oneWay bool, wanted func(peer int) bool) (found []port) {
	for _, actor := range actors {
		for number, end := range d.layout.Wires[actor] {
			if !wanted(int(end.Part)) {
				continue
			}
			found = append(found, port{actor, number})
			if !oneWay {
				found = append(found, port{int(end.Part), int(end.Port)})
			}
		}
	}
	return found
}

func has(sorted []int, actor int) bool {
	_, found := slices.BinarySearch(sorted, actor)
	return found
}
