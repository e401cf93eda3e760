package formula

// Program computes up to three results from x and y. It is safe for concurrent use.
type Program struct {
	steps     []step
	results   []result
	registers int
	inputs    int // the first registers: x, y and the slopes at corners
}

type step struct {
	op       op
	to, x, y int
	k        float64
}

// result is k times a register.
type result struct {
	register int
	k        float64
}

// input returns a variable's register.
func (n *node) input() int { return int(n.op) + int(n.k) }

// compile orders the nodes that the results need, and reuses each register once its last reader has run.
func compile(results ...*node) *Program {
	var order []*node
	inputs := 2
	readers := map[*node]int{}
	var visit func(n *node)
	visit = func(n *node) {
		if n == nil {
			return
		}
		if n.op <= varSide {
			inputs = max(inputs, n.input()+1)
			return
		}
		if readers[n]++; readers[n] == 1 {
			visit(n.x)
			visit(n.y)
			order = append(order, n)
		}
	}
	for _, n := range results {
		_, rest := n.factor()
		visit(rest)
	}
	p, registers := &Program{registers: inputs, inputs: inputs}, map[*node]int{}
	var free []int
	read := func(n *node) int {
		switch {
		case n == nil:
			return 0
		case n.op <= varSide:
			return n.input()
		}
		if readers[n]--; readers[n] == 0 {
			free = append(free, registers[n])
		}
		return registers[n]
	}
	for _, n := range order {
		x, y := read(n.x), read(n.y)
		if len(free) == 0 {
			free = append(free, p.registers)
			p.registers++
		}
		registers[n], free = free[len(free)-1], free[:len(free)-1]
		p.steps = append(p.steps, step{n.op, registers[n], x, y, n.k})
	}
	for _, n := range results {
		k, rest := n.factor()
		p.results = append(p.results, result{read(rest), k})
	}
	return p
}

// At returns the results at one point.
func (p *Program) At(x, y float64) (results [3]float64) {
	r := make([]float64, 16)
	if p.registers > len(r) {
		r = make([]float64, p.registers)
	}
	r[varX], r[varY] = x, y
	for _, s := range p.steps {
		r[s.to] = s.op.at(r[s.x], r[s.y], s.k)
	}
	for i, out := range p.results {
		results[i] = out.k * r[out.register]
	}
	return results
}
