package dataset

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

// maxNumber leaves room to square and sum a column.
const maxNumber = 1e100

// missingMarks, in lower case, stand for an absent value in any column.
var missingMarks = []string{"", "na", "n/a", "n.a.", "<na>", "#n/a", "#na", "nan", "-nan", "null", "?", `\n`}

// gapMarks do so only among numbers: "-" and "None" are also categories.
var gapMarks = []string{"-", "--", "–", "—", ".", "..", "none", "missing", "#div/0!", "#value!", "#num!", "#ref!"}

func isMark(marks []string, text string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.EqualFold(mark, text) })
}

func isMissing(text string) bool { return isMark(missingMarks, text) }

// isGap reports whether the text is missing, where a number is due.
func isGap(text string) bool { return isMissing(text) || isMark(gapMarks, text) }

// textOf returns a cell as composed UTF-8. What is not UTF-8 is Windows-1252.
func textOf(cell []byte) string {
	if !utf8.Valid(cell) {
		cell, _ = charmap.Windows1252.NewDecoder().Bytes(cell) // every byte has a character
	}
	return strings.TrimSpace(norm.NFC.String(string(cell)))
}

// foldName gives one spelling to names that differ in letter case, or in what parts their words.
func foldName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || unicode.IsSpace(r) }), " ")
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
		return v, math.Abs(v) <= maxNumber && bytes.IndexByte(cell, '_') < 0
	}
	if rest, ok := bytes.CutPrefix(cell, []byte("−")); ok && len(rest) > 0 && rest[0] <= '9' {
		v, ok := n.parse(rest)
		return -v, ok
	}
	switch {
	case n.grouped && n.comma && commaGroups.Match(cell):
		return number(groupMarks.Replace(swapMarks.Replace(string(cell))))
	case n.grouped && !n.comma && pointGroups.Match(cell):
		return number(groupMarks.Replace(string(cell)))
	}
	return 0, false
}

func number(text string) (float64, bool) { return notation{}.parse([]byte(text)) }

// parsesAsNumber says under which decimal marks a cell is a number.
func parsesAsNumber(cell []byte) (point, comma bool) {
	_, point = notation{grouped: true}.parse(cell)
	_, comma = notation{comma: true, grouped: true}.parse(cell)
	return point, comma
}

func isNumeral(cell []byte) bool {
	point, comma := parsesAsNumber(cell)
	return point || comma
}

func isAmount(text string) bool {
	return measureText.MatchString(text) && strings.ContainsFunc(text, func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) })
}

// whyNoNumber says what is wrong with a cell that should be a number, and how to mend it.
func whyNoNumber(text string) string {
	point, comma := parsesAsNumber([]byte(text))
	switch v, _ := strconv.ParseFloat(text, 64); {
	case point && comma:
		return fmt.Sprintf("%.60q may have decimals or thousands; name the decimal mark with data.decimal=point or data.decimal=comma", text)
	case point || comma:
		return fmt.Sprintf("%.60q has another decimal mark than the file's first rows; write all numbers alike, or set data.decimal to point or comma", text)
	case isAmount(text):
		return fmt.Sprintf("%.60q has a percent or currency sign; save the column as plain numbers", text)
	case v != 0:
		return fmt.Sprintf("%.60q is not a finite number within ±1e100; correct or empty the cell", text)
	}
	return fmt.Sprintf("%.60q is not a plain number like 1234.5; correct or empty the cell", text)
}

// className gives one spelling to equal numbers, such as 1 and 1.0.
func className(v float64) string { return strconv.FormatFloat(v+0, 'f', -1, 64) } // −0 + 0 = 0

// level returns a cell as the name of a class or category.
func (n notation) level(cell []byte) string {
	if v, ok := n.parse(cell); ok {
		return className(v)
	}
	return textOf(cell)
}
