package table

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const currency = `(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)`

// amountText has the groups: sign, currency, sign, numeral, multiplier, a trailing minus, and percent or currency.
var amountText = regexp.MustCompile(`^([-+−(]?)(` + currency + `?)[ \x{a0}]?([-+−(]?)(\.?\d(?:[\d.,' \x{a0}\x{202f}]*\d)?)([kKMBT]?)(-?)\)?[ \x{a0}\x{202f}]?(%|` + currency + `)?\)?$`)

var powersOfTen = map[string]int{"k": 3, "K": 3, "M": 6, "B": 9, "T": 12, "%": -2}

// HasSign reports whether text has a percent or currency sign.
func HasSign(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) })
}

// Amount is a number as accounts write it: $2,639.78, 1.05%, 10.77K, (0.012) or 0.012-.
type Amount struct {
	Value float64
	Unit  string // "%", a currency, or ""
}

// Amount reads text that is not a plain number. A percentage becomes a fraction, and brackets a minus.
func (t *Table) Amount(text string) (Amount, bool) {
	match := amountText.FindStringSubmatch(text)
	if match == nil {
		return Amount{}, false
	}
	sign, before, numeral, multiplier, after := match[1]+match[3]+match[6], match[2], match[4], match[5], match[7]
	bare := sign != "(" && match[6]+before+multiplier+after == ""
	doubled := utf8.RuneCountInString(sign) > 1 || before != "" && after != ""
	if bare || doubled || strings.Count(text, "(") != strings.Count(text, ")") {
		return Amount{}, false
	}
	power := powersOfTen[multiplier] + powersOfTen[after]
	v, ok := t.readNumeral([]byte(numeral), before, power != 0)
	if power != 0 { // Shifting the digits gives the nearest number to 0.0105, which a division may miss.
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'f', -1, 64)+"e"+strconv.Itoa(power), 64)
	}
	if sign != "" && sign != "+" {
		v = -v
	}
	return Amount{v, cmp.Or(before, after)}, ok && math.Abs(v) <= MaxNumber
}

// readNumeral settles the two readings of 1,234 and 1.234: by the file's other numbers, or else by the custom of dollars
// and pounds, or else as decimals in a short form such as 1.234M.
func (t *Table) readNumeral(numeral []byte, currency string, short bool) (float64, bool) {
	withPoint, isPoint := notation{grouped: true}.parse(numeral)
	withComma, isComma := notation{comma: true, grouped: true}.parse(numeral)
	switch {
	case !isPoint:
		return withComma, isComma
	case !isComma || withPoint == withComma:
		return withPoint, true
	case t.notation.grouped:
		return t.notation.parse(numeral)
	case currency == "$" || currency == "£":
		return withPoint, true
	}
	return withPoint, short && withPoint < withComma
}
