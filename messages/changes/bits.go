package changes

import "math/bits"

// writer appends bits to a slice, lowest first.
type writer struct {
	bytes []byte
	held  uint64
	count int // of the bits held, below 8 between calls
}

// put writes the lowest n bits of x.
func (w *writer) put(x uint64, n int) {
	if n > 32 {
		w.put(x, 32)
		x, n = x>>32, n-32
	}
	w.held |= x & (1<<n - 1) << w.count
	for w.count += n; w.count >= 8; w.count -= 8 {
		w.bytes = append(w.bytes, byte(w.held))
		w.held >>= 8
	}
}

func (w *writer) flag(set bool) {
	if set {
		w.put(1, 1)
	} else {
		w.put(0, 1)
	}
}

// number writes x in an exponential Golomb code, which is shortest for numbers of about that many bits.
func (w *writer) number(x uint64, usual int) {
	extra := max(bits.Len64(x)-usual, 0)
	w.put(1<<extra-1, extra)
	w.put(0, 1)
	w.put(x, usual+max(extra-1, 0))
}

// finish fills the last byte.
func (w *writer) finish() []byte {
	w.put(0, 7)
	return w.bytes
}

// reader is the inverse of writer. Past the end it reads zeros, and notes the fault.
type reader struct {
	bytes  []byte
	held   uint64
	count  int
	faulty bool
}

func (r *reader) get(n int) uint64 {
	if n > 32 {
		low := r.get(32)
		return low | r.get(n-32)<<32
	}
	for ; r.count < n; r.count += 8 {
		if len(r.bytes) == 0 {
			r.faulty = true
			return 0
		}
		r.held |= uint64(r.bytes[0]) << r.count
		r.bytes = r.bytes[1:]
	}
	x := r.held & (1<<n - 1)
	r.held, r.count = r.held>>n, r.count-n
	return x
}

func (r *reader) flag() bool { return r.get(1) == 1 }

func (r *reader) number(usual int) uint64 {
	length := usual
	for r.flag() {
		length++
	}
	switch {
	case length > 64:
		r.faulty = true
		return 0
	case length == usual:
		return r.get(usual)
	}
	return 1<<(length-1) | r.get(length-1)
}
