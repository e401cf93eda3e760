package table

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"github.com/settle-sim/settle/internal/xlsx"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWorkbooksAreReadAsExcelizeReadsThem(t *testing.T) {
	compared := 0
	for _, path := range must(filepath.Glob("testdata/*.xlsx")) {
		archive, reference := must(zip.OpenReader(path)), must(excelize.OpenFile(path))
		book := must(xlsx.Open(archive.File))
		for _, sheet := range book.Sheets {
			got, want := cellsOf(t, book, sheet, reference), map[string]string{}
			for r, row := range must(reference.GetRows(sheet.Name, excelize.Options{RawCellValue: true})) {
				for c, text := range row {
					if text := strings.TrimSpace(text); text != "" {
						want[must(excelize.CoordinatesToCellName(c+1, r+1))] = text
					}
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(want) || sheet.Hidden == must(reference.GetSheetVisible(sheet.Name)) {
				t.Errorf("%s, %+v:\n got %q\nwant %q", path, sheet, got, want)
			}
			compared += len(want)
		}
		if err := errors.Join(archive.Close(), reference.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if compared < 90 {
		t.Errorf("only %d cells were compared", compared)
	}
}

// cellsOf returns a sheet's cells by name, and compares its dates with the reference's on the way.
func cellsOf(t *testing.T, book *xlsx.Book, sheet xlsx.Sheet, reference *excelize.File) map[string]string {
	t.Helper()
	rows, all := must(book.Rows(sheet)), map[string]string{}
	defer rows.Close()
	from1904 := must(reference.GetWorkbookProps()).Date1904
	for {
		cells, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		for _, c := range must(cells, err) {
			all[must(excelize.CoordinatesToCellName(c.Column+1, rows.Number))] = string(c.Text)
			if !c.IsDate {
				continue
			}
			days := must(strconv.ParseFloat(string(c.Text), 64))
			want := must(excelize.ExcelDateToTime(days, from1904 != nil && *from1904)).Round(time.Second)
			if got, _ := book.Time(days); !got.Equal(want) {
				t.Errorf("day %v is %v, want %v", days, got, want)
			}
		}
	}
}

// Every part has a checksum, so a changed byte is refused, or lies in a part that is not used.
func TestDamagedWorkbookIsNeverMisread(t *testing.T) {
	contents := []byte(readTestdata(t, "report.xlsx"))
	want := must(dump(t.Context(), string(contents), Options{}))
	for i := 4; i < len(contents); i += 7 {
		contents[i] ^= 4
		if got, err := dump(t.Context(), string(contents), Options{}); err == nil && got != want {
			t.Errorf("byte %d gave %s", i, got)
		}
		contents[i] ^= 4
	}
}
