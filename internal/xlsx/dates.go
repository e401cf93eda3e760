package xlsx

import (
	"math"
	"regexp"
	"strings"
	"time"
)

// A workbook keeps a date as a number of days. Only the format of its cell's style tells it from other numbers.

// readStyles finds the styles that show dates. A workbook need have none.
func (b *Book) readStyles(part string) error {
	if part == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	err := b.decode(part, &styles)
	custom := map[int]bool{}
	for _, f := range styles.Custom {
		custom[f.ID] = showsDate(f.Code)
	}
	for _, style := range styles.Cells {
		isDate, isCustom := custom[style.ID]
		b.dateStyles = append(b.dateStyles, isDate || !isCustom && isBuiltInDate(style.ID))
	}
	return err
}

// isBuiltInDate takes in the formats of East Asian and Thai editions, from 27 to 36 and from 50 on.
func isBuiltInDate(id int) bool {
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
}

var (
	// literals are a format's quoted and escaped text, padding, colours and locales.
	literals         = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
	secondsFractions = regexp.MustCompile(`s[.,]0+`)
)

// showsDate reports whether a format has places for the parts of a date or a time, and none for digits.
func showsDate(code string) bool {
	code, _, _ = strings.Cut(literals.ReplaceAllString(strings.ToLower(code), ""), ";")
	code = secondsFractions.ReplaceAllString(code, "s")
	return strings.ContainsAny(code, "ymdhs") && !strings.ContainsAny(code, "0#?") && !strings.Contains(code, "general")
}

// Time returns the time that a number of days stands for, to the second, unless a spreadsheet could not show it.
func (b *Book) Time(days float64) (time.Time, bool) {
	const year10000, secondsInDay = 2_958_466, 24 * 60 * 60
	if days < 0 || days >= year10000 {
		return time.Time{}, false
	}
	start := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if b.from1904 {
		start = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Unix(start.Unix()+int64(math.Round(days*secondsInDay)), 0).UTC(), true
}
