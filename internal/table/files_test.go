package table

import (
	"os"
	"strings"
	"testing"
)

// pandas, pyarrow, openpyxl and XlsxWriter wrote these files, from made-up rows.
func readTestdata(t *testing.T, name string) string {
	t.Helper()
	contents, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(contents)
}

func TestBinaryFormats(t *testing.T) {
	const frame = "day,flow,n,town,wear|'2024-01-30',0.1234567890123,1,'Ford','low'|'2024-01-31',?,2,'Sí','high'|'2024-02-01 12:30:00',-2e-09,3,?,'low'"
	for _, c := range []struct{ file, sheet, want string }{
		{"pandas.xlsx", "", frame},
		{"pandas.parquet", "", frame}, // The index is stored last, and the rows in two groups.
		{"arrow.parquet", "", "d,price,u,half,ok,x.1,x.2,at.a,at.b,t,none|'2024-02-29',-12.34,4e+09,0.5,'true',1.5,?,1,'p','1969-12-31 23:59:59',?|" +
			"?,0.05,1,-2,'false',?,?,2,?,'1969-12-31 23:59:59',?"},
		{"report.xlsx", "", "when,price,share,wear|'2024-01-05',2639.784,0.0105,'low'|'2024-01-06',-5,?,'high'|'2024-01-07',7.5,0.5,'low'"},
		{"from1904.xlsx", "", `when,note,n,ok,at|'2024-01-05','a < b & "c"',1.25e-07,1,'1904-01-01 09:30:00'|` +
			"'1999-12-31 23:59:59','Sí 😀',-3,0,'1904-01-01 23:05:01'|'1905-03-01 06:00:00','very high',?,1,?|" +
			"'2031-07-09 12:30:00','A is text',1.23456789012345e+14,0,'1904-01-01 00:00:01'"},
		{"inline.xlsx", "", `when,note,n,ok,at|'2024-01-05','a < b & "c"',1.25e-07,1,'1899-12-30 09:30:00'|` +
			"'1999-12-31 23:59:59','Sí 😀',-3,0,'1899-12-30 23:05:01'|'1905-03-01 06:00:00','two\nlines',?,1,?|" +
			"'2024-02-29','bell\a',3,0,'1899-12-30 00:00:01'"},
		{"sheets.xlsx", "two", "b,y|3,4"},
		{"sheets.xlsx", "", "choose one with data.sheet"},
		{"sheets.xlsx", "Three", `no sheet "Three"`},
		{"ragged.parquet", "", `row 1: the list "x" has 2 values`},
	} {
		got, err := dump(t.Context(), readTestdata(t, c.file), Options{Form: Form{Sheet: c.sheet}})
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %s, %v; want %s", c.file, got, err, c.want)
		}
	}
}

func TestTruncatedFilesAreRefused(t *testing.T) {
	for _, name := range []string{"pandas.xlsx", "pandas.parquet"} {
		contents := readTestdata(t, name)
		for length := 8; length < len(contents); length += 37 {
			if got, err := dump(t.Context(), contents[:length], Options{}); err == nil {
				t.Fatalf("%d bytes of %s gave %s", length, name, got)
			}
		}
	}
}

// A Parquet file need not have checksums, so damage may go unseen. It must not end the program.
func TestDamagedParquetDoesNotPanic(t *testing.T) {
	contents, refused := []byte(readTestdata(t, "arrow.parquet")), 0
	for i := range contents {
		contents[i] ^= 5
		if _, err := dump(t.Context(), string(contents), Options{}); err != nil {
			refused++
		}
		contents[i] ^= 5
	}
	if refused == 0 {
		t.Error("no damage was seen")
	}
}
