package runner

import "math"

// schedule scales the learning rate over a run.
type schedule struct {
	batches, warmup float64
	cosine          bool
}

func (n *Network) schedule() schedule {
	learn := &n.experiment.Learning
	batches := float64(learn.Epochs) * math.Ceil(float64(n.train.len)/float64(n.batch))
	return schedule{batches: batches, warmup: math.Floor(learn.Warmup * batches), cosine: learn.Schedule == "cosine"}
}

// at returns the factor for batch t, from 0, of T: (t + 1)/W during a warm-up of W batches, and then 1 or
// ½(1 + cos(π(t − W)/(T − W))).
func (s schedule) at(batch int64) float64 {
	switch t := float64(batch); {
	case t < s.warmup:
		return (t + 1) / s.warmup
	case s.cosine:
		return (1 + math.Cos(math.Pi*(t-s.warmup)/(s.batches-s.warmup))) / 2
	}
	return 1
}
