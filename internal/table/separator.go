package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// separators are in the order that settles a tie: the earlier ones are rarer inside cells.
var separators, separatorNames = "\t;|, ", []string{"tab", "semicolon", "pipe", "comma", "space"}

func separatorName(separator byte) string {
	return separatorNames[bytes.IndexByte([]byte(separators), separator)]
}

// chooseSeparator takes the one that gives the most rows of one width. Failing any, there is one column.
func (t *Table) chooseSeparator(head [][]byte) (best sample, separator byte, _ error) {
	candidates, skip := t.separatorsToTry(head)
	most := -1
	for _, candidate := range []byte(candidates) {
		split, agree, err := splitHead(head, skip, candidate)
		if err != nil {
			return best, 0, t.Refuse("%v", err)
		}
		if agree > most {
			best, separator, most = split, candidate, agree
		}
	}
	if len(best.records) == 0 {
		return best, 0, t.Refuse("is empty; it needs rows of data")
	}
	single := 0
	for _, r := range best.records {
		if len(r.cells) == 1 {
			single++
		}
	}
	// A column of numbers may have a title with a separator in it.
	if best.width == 0 || single > 2*most && IsNumeral(best.records[len(best.records)-1].cells[0]) {
		best.width = 1
	}
	if separator != ',' && best.width > 1 {
		t.Note("the separator is a %s", separatorName(separator))
	}
	return best, separator, nil
}

// separatorsToTry also returns how many lines come before the table. Excel's first line may be "sep=;".
func (t *Table) separatorsToTry(head [][]byte) (candidates string, skip int) {
	form := t.options.Form
	candidates, skip = separators, min(max(form.headerLine()-1, 0), len(head))
	if len(head) > 0 && len(head[0]) == len("sep=;") && bytes.HasPrefix(head[0], []byte("sep=")) && bytes.ContainsAny(head[0][4:], separators) {
		candidates, skip = string(head[0][4:]), max(skip, 1)
	}
	if i := slices.Index(separatorNames, form.Separator); i >= 0 {
		candidates = separators[i : i+1]
	}
	return candidates, skip
}

// splitHead splits the first lines by one separator, and counts the records that have the commonest width.
func splitHead(head [][]byte, skip int, separator byte) (s sample, agree int, _ error) {
	r, widths := records{head: head[skip:], line: skip, separator: separator}, map[int]int{}
	hasOtherSeparator := func(cell []byte) bool { return bytes.ContainsAny(cell, ",;") && !IsNumeral(cell) }
	for {
		cells, at, err := r.read()
		switch {
		case errors.Is(err, io.EOF):
			return s, agree, nil
		case errors.Is(err, errWide):
			return s, 0, err
		case err != nil: // A title may have any quotes. In a row, the error comes again.
			r.head, r.line = head[at:], at
			continue
		}
		row := record{make([][]byte, len(cells)), at, r.line}
		for c, cell := range cells {
			row.cells[c] = bytes.Clone(cell)
		}
		s.records = append(s.records, row)
		// "a, b" has a space in it, but is not separated by one.
		if separator == ' ' && bytes.IndexByte(head[at-1], '"') < 0 && slices.ContainsFunc(cells, hasOtherSeparator) {
			continue
		}
		widths[len(cells)]++
		if len(cells) > 1 && widths[len(cells)] >= agree {
			s.width, agree = len(cells), widths[len(cells)]
		}
	}
}

// findNotation takes the decimal mark from the numbers that have only one reading.
func (t *Table) findNotation(rows []record, separator byte, width int) error {
	points, commas := 0, 0
	unclear, unclearLine := "", 0 // the first number like 1.234
	for _, r := range rows {
		for _, cell := range r.cells {
			if !bytes.ContainsAny(cell, ".,") {
				continue
			}
			switch point, comma := parsesAsNumber(cell); {
			case point && !comma:
				points++
			case comma && !point:
				commas++
			case point && unclear == "" && bytes.ContainsRune(cell, '.'):
				unclear, unclearLine = string(cell), r.line
			}
		}
	}
	t.notation = notation{comma: commas > points, grouped: (points == 0) != (commas == 0)}
	given, later := t.options.Form.Decimal, t.options.Later
	switch doubt := points+commas == 0 && unclear != ""; {
	case doubt && separator == ',' && later && given == "comma": // Such a file has points, whatever the training file had.
	case given != "" && (!later || points+commas == 0): // A later file may be written another way.
		t.notation = notation{comma: given == "comma", grouped: true}
	case doubt && separator == ';' && !later: // Semicolons mostly come with decimal commas.
		return t.RefuseLine(unclearLine, "%s", WhyNoNumber(unclear))
	case doubt && (separator == '\t' || separator == '|') && width > 1 && !later && !t.options.Guesses: // These come with either mark.
		return t.RefuseLine(unclearLine, "%s", WhyNoNumber(unclear))
	}
	if t.notation.comma {
		t.Note("numbers have decimal commas")
	}
	return nil
}
