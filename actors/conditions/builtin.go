package conditions

// The built-in conditions are hooks, in the order of this file.

// lose drops and duplicates messages at random.
func (n *Network) lose(m *Message, fate Fate) Fate {
	l := n.links[m.link]
	fate.Lost = n.Uniform() < l.Drop
	fate.Duplicated = !fate.Lost && n.Uniform() < l.Duplicate
	return fate
}

// delay gives a message, and its copy, the time that they travel.
func (n *Network) delay(m *Message, fate Fate) Fate {
	l := n.links[m.link]
	if fate.Duplicated {
		fate.CopyDelay += n.latency(l)
	}
	fate.Delay += n.latency(l)
	return fate
}

func (n *Network) latency(l *Link) float64 { return n.draw(&l.Delay) + l.Jitter*n.Uniform() }

// queue makes a message wait until the link has sent those before it, and then itself. One that is lost takes its turn too.
func (n *Network) queue(m *Message, fate Fate) Fate {
	bandwidth := n.links[m.link].Bandwidth
	if bandwidth == 0 {
		return fate
	}
	n.freeAt[m.link] = max(n.freeAt[m.link], m.At) + float64(m.Bytes)/bandwidth
	wait := n.freeAt[m.link] - m.At
	fate.Delay += wait
	fate.CopyDelay += wait
	return fate
}

// sever loses the messages of a link that an event has cut.
func (n *Network) sever(m *Message, fate Fate) Fate {
	if n.severed(m.link) {
		fate.Lost, fate.Duplicated = true, false
	}
	return fate
}
