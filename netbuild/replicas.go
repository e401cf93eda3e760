package netbuild

// Repeat gives the layout so many replicas of its parts, one after the other. No wire joins two replicas, and First
// still describes the first.
func (l *Layout) Repeat(replicas int) *Layout {
	each := len(l.Parts)
	for r := 1; r < replicas; r++ {
		for i, part := range l.Parts[:each] {
			part.Replica = r
			wires := make([]End, len(l.Wires[i]))
			for port, end := range l.Wires[i] {
				wires[port] = End{Part: end.Part + int32(r*each), Port: end.Port}
			}
			l.Parts, l.Wires = append(l.Parts, part), append(l.Wires, wires)
		}
	}
	return l
}

// PerReplica returns the number of parts in one replica.
func (l *Layout) PerReplica() int { return l.First[len(l.First)-1] }

// Replicas returns how many there are.
func (l *Layout) Replicas() int { return len(l.Parts) / l.PerReplica() }

// CopyOf returns the part that holds the same units in another replica.
func (l *Layout) CopyOf(part, replica int) int { return replica*l.PerReplica() + part%l.PerReplica() }
