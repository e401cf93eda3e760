package netbuild

// Parameters returns about how many learned parameters the part holds.
func (p *Part) Parameters() float64 {
	if p.Node.Input() {
		return 0
	}
	return functions.Find(p.Node.Function).parameters(p.Node, p.branch().Parents) * float64(p.Units) / float64(p.Node.Size)
}
