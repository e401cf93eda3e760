package dataset

func isFlag(v float64) bool { return v == 0 || v == 1 }

func isProbability(v float64) bool { return v >= 0 && v <= 1 }

// firstOther returns the first cell that fails the test, and the name of its column.
func (b *block) firstOther(rows int, is func(float64) bool) (column string, cell float64, found bool) {
	for r := range rows {
		for i, c := range b.columns {
			if v := b.grid.row(r)[c]; !is(v) {
				return b.names[i], v, true
			}
		}
	}
	return "", 0, false
}

// readProbabilities marks the numeric targets that are labels of 0 or 1, or other probabilities. Those are not scaled,
// since a sigmoid or a softmax could not reach them then. The test samples may be nil.
func readProbabilities(bindings []Binding, train, test *samples) error {
	for i, binding := range bindings {
		b := &train.blocks[i]
		if !b.target || b.classes != nil || b.grid == nil {
			continue
		}
		_, _, others := b.firstOther(train.rows, isFlag)
		b.flags = binding.Task == Classification || binding.Flags && len(b.columns) > 1 && !others
		b.unscaled = b.flags || binding.Probabilities
		for _, s := range []*samples{train, test} {
			if s == nil || !b.unscaled {
				continue
			}
			if err := s.checkProbabilities(i, binding, b.flags); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *samples) checkProbabilities(block int, binding Binding, flags bool) error {
	fits := isProbability
	problem := "the loss of " + binding.Node + " takes numbers from 0 to 1; choose another loss, such as squared"
	if flags {
		fits = isFlag
		problem = "classification takes one target column, or several of 0s and 1s; name one, or ask for regression by data.task or the loss"
	}
	if column, cell, found := s.blocks[block].firstOther(s.rows, fits); found {
		return refuse(binding.Key, "%s: the column %q has %v, but %s", s.file.Path(), column, cell, problem)
	}
	return nil
}
