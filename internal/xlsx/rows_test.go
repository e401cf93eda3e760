package xlsx

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const someStrings = `<?xml version="1.0"?><sst><si><t>low</t></si><si><r><rPr><b/></rPr><t xml:space="preserve"> very </t></r><r><t>high</t></r>` +
	`<rPh><t>guide</t></rPh></si><si/><si><t>a_x000D_b _x005F_x000D_ _xD83D__xDE00_</t></si></sst>`

// dump writes each cell as row.column=text, and marks dates with @. Style 1 shows a date.
func dump(shared, sheet io.Reader) (string, error) {
	book := &Book{dateStyles: []bool{false, true}}
	if err := book.shared.read(&tags{source: shared}); err != nil {
		return "", err
	}
	rows := &Rows{book: book, tags: tags{source: sheet}}
	var all []string
	for {
		cells, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(all, "|"), nil
		} else if err != nil {
			return "", err
		}
		for i, c := range cells {
			if len(c.Text) == 0 || c.Column < 0 || c.Column >= maxColumns || i > 0 && c.Column <= cells[i-1].Column {
				panic(fmt.Sprintf("row %d has the cells %v", rows.Number, cells))
			}
			all = append(all, fmt.Sprintf("%d.%d=%s%s", rows.Number, c.Column, c.Text, map[bool]string{true: "@"}[c.IsDate]))
		}
	}
}

func inSheet(rows string) string { return "<worksheet><sheetData>" + rows + "</sheetData></worksheet>" }

// A case is a sheet, and its cells or a phrase of its refusal.
var sheets = map[string]string{
	inSheet(`<row r="2"><c r="B2"><v>1.5</v></c><c r="AB2" s="1" t="n"><v>4E-2</v></c></row><row/><row><c/><c><v>3</v></c></row>`): "2.1=1.5|2.27=4E-2@|4.1=3",
	inSheet(`<row><c t="s" s="1"><v>0</v></c><c t="s"><v> 1 </v></c><c t="s"><v>2</v></c><c t="s"><v>3</v></c></row>`):             "1.0=low|1.1=very high|1.3=a\rb _x000D_ 😀",
	inSheet(`<row><c t="inlineStr"><is><t>a&amp;lt;&#233;<![CDATA[<c>&amp;]]><!-- </t> -->b</t></is></c></row>`):                   "1.0=a&lt;é<c>&amp;b",
	inSheet(`<row><c t="str"><f>IF(A1>1,"a")</f><v>a</v></c><c><f t="shared"/><v/></c><c t="e"><v>#N/A</v></c></row>`):             "1.0=a|1.2=#N/A",
	"<x:sheetData>\n<x:row\tnote='/>' r = '3' >\n<x:c r='c3' ><x:v>7</x:v >\n</x:c></x:row></x:sheetData>":                         "3.2=7",
	"<worksheet><sheetData/></worksheet>":                  "",
	`<sheetData><row><c><v>1</v></c></row>`:                "cut short",
	inSheet(`<row r="2"/><row r="2"/>`):                    "out of order",
	inSheet(`<row r="1048577"/>`):                          "past row",
	inSheet(`<row><c r="B1"/><c r="A1"/></row>`):           "row 1: a cell is out of order",
	inSheet(`<row><c r="ZZZZZZZZZZZZZZZZZZZZZZ1"/></row>`): "past column",
	inSheet(`<row><c t="s"><v>4</v></c></row>`):            "lacks",
}

func TestSheets(t *testing.T) {
	for sheet, want := range sheets {
		got, err := dump(strings.NewReader(someStrings), strings.NewReader(sheet))
		if err == nil && got != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %q, %v; want %q", sheet, got, err, want)
		}
	}
}

func TestLongRowsAreRefused(t *testing.T) {
	shared := "<sst><si><t>" + strings.Repeat("a", maxText/4) + "</t></si></sst>"
	for _, sheet := range []string{
		inSheet("<row>" + strings.Repeat(`<c t="s"><v>0</v></c>`, 5) + "</row>"),
		inSheet("<row><c><v>" + strings.Repeat("1", maxText+1) + "</v></c></row>"),
	} {
		if _, err := dump(strings.NewReader(shared), strings.NewReader(sheet)); !errors.Is(err, errLong) {
			t.Errorf("%.60s gave %v", sheet, err)
		}
	}
}

func TestFormatsThatShowDates(t *testing.T) {
	for code, want := range map[string]bool{
		"yyyy-mm-dd": true, `[$-409]d\-mmm;@`: true, "[h]:mm": true, "mm:ss.00": true, `yyyy"年"m"月"`: true, "DD/MM/YY": true,
		"General": false, `General\ "days"`: false, "0.00E+00": false, "# ?/?": false, "000-0000": false, `0.0 "ms"`: false,
		"[Red]0;[Red]-0": false, "0.00 USD": false, "@": false,
	} {
		if showsDate(code) != want {
			t.Errorf("%s shows a date: %t", code, !want)
		}
	}
}

// Any XML is refused or gives cells in order, and the same ones however it is cut into reads.
func FuzzSheet(f *testing.F) {
	for sheet := range sheets {
		f.Add(someStrings, sheet)
	}
	f.Fuzz(func(t *testing.T, shared, sheet string) {
		whole, err := dump(strings.NewReader(shared), strings.NewReader(sheet))
		pieces, piecesErr := dump(iotest.OneByteReader(strings.NewReader(shared)), iotest.OneByteReader(strings.NewReader(sheet)))
		if whole != pieces || fmt.Sprint(err) != fmt.Sprint(piecesErr) {
			t.Errorf("whole it gave %q, %v, and in pieces %q, %v", whole, err, pieces, piecesErr)
		}
	})
}
