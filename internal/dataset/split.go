package dataset

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// split divides the samples into the data's sets. The test samples may be nil.
func (d *Data) split(spec Spec, train, test *samples) (err error) {
	if !spec.FirstReading {
		d.Split = cmp.Or(spec.Split, Random)
	}
	train.ordered = spec.Split == Ordered || spec.Split == "" && train.times != nil
	if train.ordered {
		d.Split = Ordered
	}
	d.Train = &Set{train, upTo(train.rows), &d.Preprocessing}
	if test != nil {
		d.Test = &Set{test, upTo(test.rows), &d.Preprocessing}
	} else {
		d.Test, err = d.Train.holdOut(keyTestFraction, spec.testFraction(), spec.SplitSeed)
		if err != nil {
			return err
		}
	}
	d.Validation, err = d.Train.holdOut(keyValidationFraction, spec.ValidationFraction, spec.SplitSeed)
	if !spec.FirstReading {
		d.oneClass = d.findOneClass(spec.Limit)
	}
	if err != nil || !train.ordered {
		return err
	}
	for _, b := range train.blocks {
		inTraining, inAll := b.classCounts(d.Train.rows), b.classCounts(upTo(train.rows))
		for class, name := range b.classes {
			if inTraining[class] == 0 && inAll[class] > 0 {
				return refuse(keySplit, "%s: the class %.60q occurs only in the latest rows, which are held out; set data.split=random if the rows are no series", spec.Train, name)
			}
		}
	}
	return nil
}

// classCounts returns how many of the rows each class has. It is empty unless the block has classes.
func (b *block) classCounts(rows []int) []int {
	if b.classes == nil {
		return nil
	}
	counts := make([]int, len(b.classes))
	for _, r := range rows {
		counts[b.labels[r]]++
	}
	return counts
}

// CheckClasses refuses training rows that all have one class, from which nothing can be learned.
func (d *Data) CheckClasses() error { return d.oneClass }

func (d *Data) findOneClass(limit int) error {
	for _, b := range d.Train.samples.blocks {
		counts := b.classCounts(d.Train.rows)
		only := slices.Index(counts, d.Train.Len())
		switch {
		case only >= 0 && limit > 0:
			return refuse("data.limit", "the training rows among the first %d all have the class %.60q; raise it, or shuffle the file's rows", limit, b.classes[only])
		case only >= 0:
			return refuse(keyTrain, "every training row has the class %.60q; give rows of two classes or more", b.classes[only])
		}
	}
	return nil
}

// holdOut moves a fraction of s's rows to a new set, which is nil if the fraction is 0. The key is that of the fraction.
func (s *Set) holdOut(key string, fraction float64, seed uint64) (*Set, error) {
	if fraction == 0 {
		return nil, nil
	}
	var kept, held []int
	if s.samples.ordered {
		kept, held = s.latest(fraction)
	} else { // The key keeps the two splits' draws apart.
		kept, held = s.draw(fraction, rand.New(rand.NewPCG(seed, xxhash.Sum64String(key))))
	}
	if len(held) == 0 {
		return nil, refuse(key, "%v of %d rows leaves nothing to hold out; raise it, or set it to 0", fraction, s.Len())
	}
	slices.Sort(kept)
	slices.Sort(held)
	s.rows = kept
	return &Set{s.samples, held, s.preprocessing}, nil
}

// latest holds out the last rows in time, or else in the file, but never all.
func (s *Set) latest(fraction float64) (kept, held []int) {
	rows := slices.Clone(s.rows)
	if times := s.samples.times; times != nil {
		slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	}
	cut := max(len(rows)-int(math.Round(fraction*float64(len(rows)))), 1)
	return rows[:cut], rows[cut:]
}

// draw holds out random rows. Each class gives its share to within a row, and never its last row.
func (s *Set) draw(fraction float64, random *rand.Rand) (kept, held []int) {
	seen, due := 0, 0
	for _, rows := range s.strata() {
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		// Rounding the running total, not each share, keeps the whole at the fraction.
		seen += len(rows)
		total := int(math.Round(fraction * float64(seen)))
		n := min(total-due, max(len(rows)-1, 0))
		due = total
		held, kept = append(held, rows[:n]...), append(kept, rows[n:]...)
	}
	return kept, held
}

// Spare divides the rows of s as data.validation_fraction would, and leaves s as it is. The key names the fraction.
func (s *Set) Spare(key string, fraction float64, seed uint64) (kept, held *Set, err error) {
	kept = new(*s)
	held, err = kept.holdOut(key, fraction, seed)
	return kept, held, err
}

// strata returns a copy of s's rows, grouped by the first target that has classes.
func (s *Set) strata() [][]int {
	for _, b := range s.samples.blocks {
		if b.classes == nil {
			continue
		}
		strata := make([][]int, len(b.classes))
		for _, r := range s.rows {
			strata[b.labels[r]] = append(strata[b.labels[r]], r)
		}
		return strata
	}
	return [][]int{slices.Clone(s.rows)}
}
