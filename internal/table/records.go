package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

var (
	errOpenQuote  = errors.New("a quote is never closed; close it, and double any quote inside a quoted cell")
	errAfterQuote = errors.New("text follows a closing quote; double any quote inside a quoted cell")
)

// records splits lines into cells. Unlike encoding/csv, it takes any line end and runs of blanks, leaves the quotes of
// comments alone, and does not allocate.
type records struct {
	head                   [][]byte       // lines that come before the scanner's
	rest                   *bufio.Scanner // may be nil
	separator              byte           // ' ' stands for any run of spaces and tabs
	line                   int            // the last one read
	comments, firstComment int            // how many lines were skipped as such, and the first
	cells                  [][]byte
	joined                 []byte // a record that has quotes
}

// lineEnds finds the ends of lines. It counts the bytes of an unfinished one that it need not search again.
type lineEnds struct{ searched int }

func (l *lineEnds) scan(data []byte, atEOF bool) (advance int, line []byte, err error) {
	from := l.searched
	l.searched = 0
	// Windows keep a file without any \n from being searched to the buffer's end for each line.
	for at := from; at < len(data); at += 512 {
		window := data[at:min(at+512, len(data))]
		end := bytes.IndexByte(window, '\n')
		if end >= 0 {
			window = window[:end]
		}
		if cr := bytes.IndexByte(window, '\r'); cr >= 0 {
			end = cr
		}
		if end < 0 {
			continue
		}
		if end += at; bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		if data[end] == '\n' || end+1 < len(data) || atEOF {
			return end + 1, data[:end], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	l.searched = max(len(data)-1, 0) // a final \r may yet get its \n
	return 0, nil, nil
}

func (r *records) readLine() (line []byte, err error) {
	switch r.line++; {
	case len(r.head) > 0:
		line, r.head = r.head[0], r.head[1:]
		return line, nil
	case r.rest == nil:
		return nil, io.EOF
	case r.rest.Scan() && r.rest.Err() == nil: // after an error, the line is a fragment
		return r.rest.Bytes(), nil
	case errors.Is(r.rest.Err(), bufio.ErrTooLong):
		return nil, fmt.Errorf("the line is longer than %d MiB; check that this is a table", MaxRowBytes>>20)
	case errors.Is(r.rest.Err(), io.ErrUnexpectedEOF):
		return nil, errors.New("the file is truncated; copy it again")
	case r.rest.Err() != nil:
		return nil, r.rest.Err()
	}
	return nil, io.EOF
}

// isComment reports whether a line is no row, whatever its cells. "#1" and "#N/A" may begin one.
func isComment(line []byte) bool {
	return bytes.HasPrefix(line, []byte("# ")) || bytes.HasPrefix(line, []byte("##")) || bytes.HasPrefix(line, []byte("```"))
}

func (r *records) skipComment(line int) {
	r.comments, r.firstComment = r.comments+1, cmp.Or(r.firstComment, line)
}

func filled(cell []byte) bool { return len(cell) > 0 }

// read returns the next record that is neither blank nor a comment, with its cells trimmed, and its first line.
func (r *records) read() (cells [][]byte, at int, err error) {
	for {
		line, err := r.readLine()
		if at = r.line; err != nil {
			return nil, at, err
		}
		if isComment(line) {
			r.skipComment(at)
			continue
		}
		if err := r.split(line); err != nil || slices.ContainsFunc(r.cells, filled) {
			return r.cells, at, err
		}
	}
}

func (r *records) split(line []byte) (err error) {
	r.cells, r.joined = r.cells[:0], r.joined[:0]
	blanks, padding := r.separator == ' ', " \t"
	if r.separator == '\t' {
		padding = " "
	}
	quotes := bytes.IndexByte(line, '"') >= 0
	for len(r.cells) < MaxColumns {
		if blanks || quotes {
			if line = bytes.TrimLeft(line, padding); blanks && len(line) == 0 {
				return nil
			}
		}
		start, quoted := len(r.joined), quotes && len(line) > 0 && line[0] == '"'
		if quoted {
			if line, err = r.unquote(line[1:]); err != nil {
				return err
			}
		}
		end := bytes.IndexByte(line, r.separator)
		if blanks {
			end = bytes.IndexAny(line, padding)
		}
		last := end < 0
		if last {
			end = len(line)
		}
		cell := bytes.TrimSpace(line[:end])
		if quoted && len(cell) > 0 {
			return errAfterQuote
		}
		if quotes { // a later cell may run on to the next line, which overwrites this one
			r.joined = append(r.joined, cell...)
			cell = bytes.TrimSpace(r.joined[start:])
		}
		if r.cells = append(r.cells, cell); last {
			return nil
		}
		line = line[end+1:]
	}
	return errWide
}

// unquote adds a quoted cell to r.joined, and returns what follows it.
func (r *records) unquote(line []byte) (_ []byte, err error) {
	for len(r.joined) <= MaxRowBytes {
		text, rest, closed := bytes.Cut(line, []byte(`"`))
		switch r.joined = append(r.joined, text...); {
		case !closed:
			if line, err = r.readLine(); errors.Is(err, io.EOF) {
				return nil, errOpenQuote
			} else if err != nil {
				return nil, err
			}
			r.joined = append(r.joined, '\n')
		case len(rest) > 0 && rest[0] == '"':
			r.joined, line = append(r.joined, '"'), rest[1:]
		default:
			return rest, nil
		}
	}
	return nil, errOpenQuote
}
