package runfolder

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// WidenMetrics gives metrics.csv more columns after those of [MetricsHeader], unless it has them. They stay empty in the
// rows that it holds already, such as those of an earlier release. Call it before any checkpoint is written.
func (f *Folder) WidenMetrics(more []string) error {
	path, wanted := f.path(metricsFile), slices.Concat(MetricsHeader, more)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	first, rows, _ := bytes.Cut(text, []byte("\n"))
	header, err := csv.NewReader(bytes.NewReader(first)).Read()
	if err != nil {
		return fmt.Errorf("%s has no header; restore it: %w", path, err)
	}
	if len(header) >= len(wanted) {
		return nil
	}
	var wider bytes.Buffer
	if err := WriteCSV(&wider, wanted); err != nil {
		return err
	}
	padding := strings.Repeat(",", len(wanted)-len(header))
	for row := range bytes.Lines(rows[:bytes.LastIndexByte(rows, '\n')+1]) { // A crash may have cut the last one short.
		fmt.Fprintf(&wider, "%s%s\n", bytes.TrimRight(row, "\r\n"), padding)
	}
	if err := f.metrics.Close(); err != nil {
		return err
	}
	f.metrics = nil
	if err := f.replace(metricsFile, wider.Bytes()); err != nil {
		return err
	}
	f.metrics, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// FormatNumber writes a number for a table, with all its digits, and a count without an exponent.
func FormatNumber(v float64) string {
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}
