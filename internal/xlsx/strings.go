package xlsx

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf16"
)

// sharedStrings are the texts that cells refer to by number, one after another.
type sharedStrings struct {
	text []byte
	ends []int
}

func (s *sharedStrings) at(i int) []byte {
	if i == 0 {
		return s.text[:s.ends[0]]
	}
	return s.text[s.ends[i-1]:s.ends[i]]
}

// readShared reads the shared strings, which a workbook need not have.
func (b *Book) readShared(part string) error {
	if part == "" {
		return nil
	}
	contents, err := b.open(part)
	if err != nil {
		return err
	}
	defer contents.Close()
	return b.shared.read(&tags{source: contents})
}

func (s *sharedStrings) read(t *tags) error {
	var one []byte
	for !t.ends("sst") {
		err := t.next()
		if err == nil && t.starts("si") {
			one, err = t.appendString(one[:0], "si")
			s.text = append(s.text, bytes.TrimSpace(one)...)
			s.ends = append(s.ends, len(s.text))
		}
		if err != nil {
			return err
		}
	}
	return t.finish()
}

// appendString adds the runs of text in the named element, which has just opened. Guides to pronunciation are left out.
func (t *tags) appendString(to []byte, element string) ([]byte, error) {
	start, inGuide := len(to), false
	for !t.ends(element) {
		err := t.next()
		switch {
		case err != nil:
		case string(t.name) == "rPh":
			inGuide = !t.closes
		case t.starts("t") && !inGuide:
			to, err = t.appendContents(to)
		}
		if err != nil {
			return nil, err
		}
	}
	if bytes.Contains(to[start:], []byte("_x")) {
		to = append(to[:start], escapes.ReplaceAllFunc(to[start:], unescape)...)
	}
	return to, nil
}

// escapes are how a workbook writes the characters that XML forbids, in UTF-16.
var escapes = regexp.MustCompile(`(_x[[:xdigit:]]{4}_)+`)

func unescape(run []byte) []byte {
	var units []uint16
	for ; len(run) > 0; run = run[len("_x0000_"):] {
		unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // The pattern has checked the digits.
		units = append(units, uint16(unit))
	}
	return []byte(string(utf16.Decode(units)))
}
