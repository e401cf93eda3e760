package table

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// MaxNumber leaves room to square and sum a column.
const MaxNumber = 1e100

// Cell is a number, or else text. A missing cell has neither, or a mark such as NA.
type Cell struct {
	Number float64 // NaN unless the cell is a number within ±MaxNumber
	Text   []byte  // trimmed, in the file's encoding
}

var missingCell = Cell{Number: math.NaN()}

func textCell(text []byte) Cell { return Cell{math.NaN(), text} }

// numberCell passes on a number that the file holds as one. Only one that is out of range becomes text, to be named.
func numberCell(v float64) Cell {
	if math.Abs(v) > MaxNumber {
		return textCell(strconv.AppendFloat(nil, v, 'g', -1, 64))
	}
	if math.IsNaN(v) {
		return missingCell
	}
	return Cell{Number: v}
}

// missingMarks, in lower case, stand for an absent value in any column.
var missingMarks = []string{"", "na", "n/a", "n.a.", "<na>", "#n/a", "#na", "nan", "-nan", "null", "?", `\n`}

// gapMarks do so only among numbers: "-" and "None" are also categories.
var gapMarks = []string{"-", "--", "–", "—", ".", "..", "none", "missing", "#div/0!", "#value!", "#num!", "#ref!"}

func isMark(marks []string, text string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.EqualFold(mark, text) })
}

// IsMissing reports whether the text stands for an absent value in any column.
func IsMissing(text string) bool { return isMark(missingMarks, text) }

// IsGap reports whether the text is missing, where a number is due.
func IsGap(text string) bool { return IsMissing(text) || isMark(gapMarks, text) }

// Text returns a cell as composed UTF-8. What is not UTF-8 is Windows-1252.
func Text(cell []byte) string {
	if !utf8.Valid(cell) {
		cell, _ = charmap.Windows1252.NewDecoder().Bytes(cell) // every byte has a character
	}
	return strings.TrimSpace(norm.NFC.String(string(cell)))
}

// Tidy removes the characters that cannot be seen, and makes every kind of space a plain one.
func Tidy(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == 0, r == '\u00ad', r == '\u200b', r == '\u200e', r == '\u200f', r == '\u2060', r == '\ufeff':
			return -1
		case r > unicode.MaxASCII && unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text))
}

// Fold gives one spelling to names that differ in letter case, or in what parts their words.
func Fold(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(Tidy(name)), func(r rune) bool { return r == '_' || unicode.IsSpace(r) }), " ")
}

// notation is how a file writes numbers.
type notation struct {
	comma   bool // before the decimals
	grouped bool // the decimal mark is certain, so the other one parts thousands
}

var (
	pointGroups = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+(\.\d*)?$`)
	commaGroups = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+(,\d*)?$`)
	groupMarks  = strings.NewReplacer("'", "", " ", "", "\u00a0", "", "\u202f", "", ",", "")
	swapMarks   = strings.NewReplacer(",", ".", ".", ",")
)

// parse reads a finite number. It does not allocate for a plain one.
func (n notation) parse(cell []byte) (float64, bool) {
	if len(cell) == 0 || cell[0] > '9' && cell[0] != "−"[0] {
		return 0, false
	}
	var room [32]byte
	plain := cell
	if n.comma {
		plain = append(room[:0], cell...)
		for i, b := range plain {
			if b == ',' || b == '.' {
				plain[i] ^= ',' ^ '.'
			}
		}
	}
	if v, err := strconv.ParseFloat(string(plain), 64); err == nil {
		return v, math.Abs(v) <= MaxNumber && bytes.IndexByte(cell, '_') < 0
	}
	if rest, ok := bytes.CutPrefix(cell, []byte("−")); ok && len(rest) > 0 && rest[0] <= '9' {
		v, ok := n.parse(rest)
		return -v, ok
	}
	switch {
	case n.grouped && n.comma && commaGroups.Match(cell):
		return Number(groupMarks.Replace(swapMarks.Replace(string(cell))))
	case n.grouped && !n.comma && pointGroups.Match(cell):
		return Number(groupMarks.Replace(string(cell)))
	}
	return 0, false
}

// cell reads text as a number, if it is one.
func (n notation) cell(text []byte) Cell {
	if v, ok := n.parse(text); ok {
		return Cell{Number: v}
	}
	return textCell(text)
}

// Number reads a plain number with a decimal point.
func Number(text string) (float64, bool) { return notation{}.parse([]byte(text)) }

// parsesAsNumber says under which decimal marks a cell is a number.
func parsesAsNumber(cell []byte) (point, comma bool) {
	_, point = notation{grouped: true}.parse(cell)
	_, comma = notation{comma: true, grouped: true}.parse(cell)
	return point, comma
}

// IsNumeral reports whether a cell is a number under either decimal mark.
func IsNumeral(cell []byte) bool {
	point, comma := parsesAsNumber(cell)
	return point || comma
}

// WhyNoNumber says what is wrong with a cell that should be a number, and how to mend it.
func WhyNoNumber(text string) string {
	point, comma := parsesAsNumber([]byte(text))
	switch v, _ := strconv.ParseFloat(text, 64); {
	case point && comma:
		return fmt.Sprintf("%.60q may have decimals or thousands; name the decimal mark with data.decimal=point or data.decimal=comma", text)
	case point || comma:
		return fmt.Sprintf("%.60q has another decimal mark than the file's first rows; write all numbers alike, or set data.decimal to point or comma", text)
	case amountText.MatchString(text) && HasSign(text):
		return fmt.Sprintf("%.60q has a percent or currency sign, but the column's units or decimal mark are unclear; write its cells alike, or set data.decimal", text)
	case v != 0:
		return fmt.Sprintf("%.60q is not a finite number within ±1e100; correct or empty the cell", text)
	}
	return fmt.Sprintf("%.60q is not a plain number like 1234.5; correct or empty the cell", text)
}
