package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

func isARFF(head [][]byte) bool {
	first := firstContent(head, "%")
	keyword, _ := cutWord(first)
	return strings.EqualFold(string(keyword), "@relation")
}

// cutWord splits text at its first run of blanks.
func cutWord(text []byte) (word, rest []byte) {
	for i, b := range text {
		if b == ' ' || b == '\t' {
			return text[:i], bytes.TrimSpace(text[i:])
		}
	}
	return text, nil
}

// arff reads Weka's format, with dense or sparse rows.
type arff struct {
	*Table
	zeros []Cell // what a sparse row leaves out: 0, or an attribute's first category
	cells []Cell
}

func (t *Table) startARFF(r *records) error {
	a := &arff{Table: t}
	for {
		line, err := t.readContent(r, "%")
		if errors.Is(err, io.EOF) {
			return t.Refuse("is ARFF, but has no line @data; add it above the rows")
		} else if err != nil {
			return err
		}
		keyword, rest := cutWord(line)
		switch strings.ToLower(string(keyword)) {
		case "@relation":
		case "@attribute":
			if err := a.declare(rest); err != nil {
				return t.RefuseLine(t.Line, "%v", err)
			}
		case "@data":
			if len(t.Names) == 0 {
				return t.RefuseLine(t.Line, "no @attribute comes before @data; declare the columns")
			}
			t.next = func() ([]Cell, error) { return a.readRow(r) }
			return nil
		default:
			return t.RefuseLine(t.Line, "%.40q is none of @relation, @attribute and @data; start a comment with %%", line)
		}
	}
}

// declare adds the column of an @attribute line.
func (a *arff) declare(text []byte) error {
	name, kind, err := cutValue(text, " \t{")
	if err != nil {
		return err
	}
	zero := Cell{}
	switch word, _ := cutWord(bytes.ToLower(kind)); {
	case len(a.Names) == MaxColumns:
		return errWide
	case bytes.HasPrefix(kind, []byte("{")):
		first, _, err := cutValue(kind[1:], ",}")
		if err != nil {
			return err
		}
		zero = notation{}.cell(bytes.Clone(first))
		a.Nominal[len(a.Names)] = true
	case string(word) == "string", string(word) == "date":
		zero = missingCell
	case !slices.ContainsFunc([]string{"numeric", "real", "integer"}, func(known string) bool { return bytes.HasPrefix(word, []byte(known)) }):
		return errors.New("an attribute needs a name, and the type numeric, string, date or {a, b, …}; quote a name with spaces, and flatten a relational one")
	}
	a.Names, a.zeros = append(a.Names, Text(name)), append(a.zeros, zero)
	return nil
}

// cutValue returns a value, which is quoted or runs up to one of the ends, and what follows it.
func cutValue(text []byte, ends string) (value, rest []byte, _ error) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '\'' && text[0] != '"' {
		end := bytes.IndexAny(text, ends)
		if end < 0 {
			end = len(text)
		}
		return bytes.TrimSpace(text[:end]), bytes.TrimSpace(text[end:]), nil
	}
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return bytes.TrimSpace(value), bytes.TrimSpace(text[i+1:]), nil
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		value = append(value, text[i])
	}
	return nil, nil, errors.New(`a quote is never closed; close it, and write \' for one inside a value`)
}

func (a *arff) readRow(r *records) ([]Cell, error) {
	line, err := a.readContent(r, "%")
	if err != nil {
		return nil, err
	}
	if line[0] == '{' {
		err = a.splitSparse(line[1:])
	} else {
		err = a.splitDense(line)
	}
	if err != nil {
		return nil, a.RefuseLine(a.Line, "%v", err)
	}
	if len(a.cells) != len(a.Names) {
		return nil, a.RefuseLine(a.Line, "%d values, but %d attributes; give one for each, separated by commas and without a weight", len(a.cells), len(a.Names))
	}
	return a.cells, nil
}

func (a *arff) splitDense(line []byte) error {
	a.cells = a.cells[:0]
	for len(a.cells) <= MaxColumns {
		value, rest, err := cutValue(line, ",")
		if err != nil {
			return err
		}
		if len(a.cells) == len(a.Names)-1 && bytes.HasSuffix(line, value) { // A comment may follow the last value.
			value, _, _ = bytes.Cut(value, []byte(" %"))
		}
		a.cells = append(a.cells, notation{}.cell(bytes.TrimSpace(value)))
		switch {
		case len(rest) == 0 || rest[0] == '%':
			return nil
		case rest[0] != ',':
			return errors.New("text follows a closing quote; separate values by commas")
		}
		line = rest[1:]
	}
	return errWide
}

// splitSparse reads the rest of a row like {0 1.5, 3 red}.
func (a *arff) splitSparse(line []byte) error {
	malformed := errors.New("a sparse row is like {0 1.5, 3 red}, with rising attribute numbers from 0 and no weight; correct it")
	a.cells = append(a.cells[:0], a.zeros...)
	line = bytes.TrimSpace(line)
	for last := -1; !bytes.HasPrefix(line, []byte("}")); {
		index, rest := cutWord(line)
		c, err := strconv.Atoi(string(index))
		if err != nil || c <= last || c >= len(a.cells) {
			return malformed
		}
		value, rest, err := cutValue(rest, ",}")
		if err != nil {
			return err
		}
		a.cells[c], last = notation{}.cell(value), c
		line = bytes.TrimSpace(bytes.TrimPrefix(rest, []byte(",")))
	}
	if rest := bytes.TrimSpace(line[1:]); len(rest) > 0 && rest[0] != '%' {
		return malformed
	}
	return nil
}
