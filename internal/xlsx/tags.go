package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"strings"
)

// maxText bounds a tag with the text before it, a string, and the text of a row.
const maxText = 16 << 20

var (
	errCutShort = errors.New("its XML is cut short")
	errLong     = fmt.Errorf("a row or a text is longer than %d MiB", maxText>>20)
)

// tags steps through the tags of an XML document, without allocating. It does not check that they nest.
type tags struct {
	source       io.Reader
	buffer, rest []byte
	err          error // of the source, once rest is all that is left

	// The present tag's parts last until the next is read.
	text       []byte // before it, as it is written
	name       []byte // without a prefix; empty for a comment, CDATA or an instruction
	attributes []attribute
	cdata      []byte
	// <a> opens, </a> closes, and <a/> does both.
	opens, closes bool
}

type attribute struct{ name, value []byte }

func (t *tags) starts(name string) bool { return t.opens && string(t.name) == name }
func (t *tags) ends(name string) bool   { return t.closes && string(t.name) == name }

// next reads a tag. Callers stop at one that they expect, so the document's end is an error.
func (t *tags) next() error {
	for !t.cut() {
		switch {
		case errors.Is(t.err, io.EOF), errors.Is(t.err, io.ErrUnexpectedEOF):
			return errCutShort
		case t.err != nil:
			return t.err
		case len(t.rest) > maxText:
			return errLong
		}
		t.fill()
	}
	return nil
}

// fill at least doubles what is in hand, so that a long text is not searched many times.
func (t *tags) fill() {
	have := len(t.rest)
	if 2*have >= len(t.buffer) {
		t.buffer = make([]byte, max(4*have, 1<<15))
	}
	copy(t.buffer, t.rest)
	var n int
	n, t.err = io.ReadAtLeast(t.source, t.buffer[have:], max(have, 1))
	t.rest = t.buffer[:have+n]
}

// finish reads to the end, where a checksum is tested.
func (t *tags) finish() error {
	if t.err != nil && !errors.Is(t.err, io.EOF) && !errors.Is(t.err, io.ErrUnexpectedEOF) {
		return t.err
	}
	_, err := io.Copy(io.Discard, t.source)
	return err
}

// cut takes the next tag, if all of it is in hand.
func (t *tags) cut() bool {
	rest, at := t.rest, 0
	if len(rest) > 0 && rest[0] != '<' {
		at = bytes.IndexByte(rest, '<')
	}
	if at < 0 || at+1 >= len(rest) {
		return false
	}
	t.text, t.attributes, t.cdata = rest[:at], t.attributes[:0], nil
	at++
	if rest[at] == '!' || rest[at] == '?' {
		return t.cutSpecial(rest[at:])
	}
	t.closes = rest[at] == '/'
	t.opens = !t.closes
	if t.closes {
		at++
	}
	start := at
	for ; at < len(rest) && rest[at] > ' ' && rest[at] != '>' && rest[at] != '/'; at++ {
		if rest[at] == ':' {
			start = at + 1
		}
	}
	t.name = rest[start:at]
	return t.cutAttributes(rest[at:])
}

// cutAttributes takes what follows a tag's name.
func (t *tags) cutAttributes(rest []byte) bool {
	start, end := 0, 0 // of the last word
	for at := 0; at < len(rest); at++ {
		switch b := rest[at]; {
		case b == '>':
			t.closes = t.closes || at > 0 && rest[at-1] == '/'
			t.rest = rest[at+1:]
			return true
		case b == '"' || b == '\'':
			at++
			from := at
			for at < len(rest) && rest[at] != b {
				at++
			}
			t.attributes = append(t.attributes, attribute{rest[start:end], rest[from:at]})
		case b > ' ' && b != '=':
			if at != end {
				start = at
			}
			end = at + 1
		}
	}
	return false
}

// cutSpecial takes a comment, CDATA or an instruction, from after its <.
func (t *tags) cutSpecial(rest []byte) bool {
	opening, closing := "", ">"
	switch {
	case bytes.HasPrefix(rest, []byte("!--")):
		opening, closing = "!--", "-->"
	case bytes.HasPrefix(rest, []byte("![CDATA[")):
		opening, closing = "![CDATA[", "]]>"
	case rest[0] == '?':
		closing = "?>"
	}
	inside, after, whole := bytes.Cut(rest[len(opening):], []byte(closing))
	if !whole {
		return false
	}
	if closing == "]]>" {
		t.cdata = inside
	}
	t.name, t.opens, t.closes, t.rest = nil, false, false, after
	return true
}

// appendContents adds the text of the element that has just opened, and moves to its end.
func (t *tags) appendContents(to []byte) ([]byte, error) {
	for !t.closes {
		if err := t.next(); err != nil {
			return nil, err
		}
		if bytes.IndexByte(t.text, '&') < 0 && bytes.IndexByte(t.text, '\r') < 0 {
			to = append(to, t.text...)
		} else {
			to = append(to, html.UnescapeString(lineEnds.Replace(string(t.text)))...)
		}
		to = append(to, t.cdata...)
		if len(to) > maxText {
			return nil, errLong
		}
	}
	return to, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
