package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
)

// dump reads a file, and writes its names and rows with | between them. Text is quoted, and a missing cell is ?.
func dump(ctx context.Context, contents string, options Options) (string, error) {
	file, err := fstest.MapFS{"t": {Data: []byte(contents)}}.Open("t")
	if err != nil {
		return "", err
	}
	t, err := Open(ctx, file, options)
	if err != nil {
		return "", err
	}
	defer t.Close()
	return dumpRows(t)
}

func dumpRows(t *Table) (string, error) {
	all := []string{strings.Join(t.Names, ",")}
	for size := 0; size < 1<<16; size += len(t.Names) {
		cells, err := t.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		if len(cells) != len(t.Names) {
			panic(fmt.Sprintf("line %d has %d cells under %d names", t.Line, len(cells), len(t.Names)))
		}
		var row []string
		for _, cell := range cells {
			switch {
			case math.Abs(cell.Number) > MaxNumber:
				panic(fmt.Sprintf("line %d has the number %v", t.Line, cell.Number))
			case !math.IsNaN(cell.Number):
				row = append(row, fmt.Sprint(cell.Number))
			case IsMissing(Text(cell.Text)):
				row = append(row, "?")
			default:
				row = append(row, "'"+Text(cell.Text)+"'")
			}
		}
		all = append(all, strings.Join(row, ","))
	}
	return strings.Join(all, "|"), nil
}

const arffHead = "% a note, 'open\r\n@RELATION 'two pumps'\n\n@attribute 'flow rate' REAL\n@attribute\theat\tinteger [0,9]\n@attribute wear{ low, 'very high'}\n@DATA\n"

// A case is a file, and its table or a phrase of its refusal.
var arffCases, libsvmCases, jsonCases = map[string]string{
	arffHead + "1.5, 2 ,low % fine\n% gone\n?,3,'very high'\n": "flow rate,heat,wear|1.5,2,'low'|?,3,'very high'",
	arffHead + "{1 4}\n{0 1, 2 \"very high\"}\n{}":             "flow rate,heat,wear|0,4,'low'|1,0,'very high'|0,0,'low'",
	arffHead + `1,2,'it\'s, 5 %'`:                              "flow rate,heat,wear|1,2,'it's, 5 %'",
	arffHead + "1,2\n":                                         "t:8: 2 values, but 3 attributes",
	arffHead + "1,2,low,{5}\n":                                 "without a weight",
	arffHead + "{3 1}\n":                                       "a sparse row is like",
	arffHead + "1,2,'low\n":                                    "never closed",
	"@relation r\n@attribute bag relational\n":                 "t:2: an attribute needs",
	"@relation r\n@attribute a real\n":                         "no line @data",
}, map[string]string{
	"# made up\n-1 1:0.5 3:2e1 # one\n+1 qid:4 2:-.25\n1\n": "1,2,3,label|0.5,0,20,-1|0,-0.25,0,1|0,0,0,1",
	"2.5 0:1 1:nan\n":  "0,1,label|1,?,2.5",
	"1:4 2:5\n":        "1,2,label|4,5,?",
	"3 10:05\n4 9:30":  "1,2|3,'10:05'|4,'9:30'",
	"1 2:1 1:1\n":      "t:1: the index 1 follows 2",
	"1,2 1:1\n":        "is not one number",
	"1 2000000000:1\n": "more than 100000 columns",
}, map[string]string{
	"\ufeff{\"a\": 1, \"y\": \"p\"}\r\n\n{\"y\": \"s\\u00ed\", \"a\": \"2.5\"}":      "a,y|1,'p'|2.5,'sí'",
	`{"a": NaN, "y": true}` + "\n" + `{"a": 1, "b": 2, "y": null}`:                   "a,b,y|?,?,'true'|1,2,?",
	`{"x": [1, 2], "at": {"t": 3}, "y": 0}`:                                          "x.1,x.2,at.t,y|1,2,3,0",
	`{"a": 1e999, "b": -Infinity}`:                                                   "a,b|'+Inf','-Inf'",
	"```json\n// note\n{\"a\": 1}\n```":                                              "a|1",
	`{"a": 1, "a": 2}`:                                                               "twice",
	`{"a": 1}` + "\n" + `{"a": 1`:                                                    "t:2: is not one whole JSON object",
	"[\n {\"a\": 1}\n]":                                                              "lines=True",
	`{"a":{"0":1,"1":2},"y":{"0":3,"1":4}}`:                                          "lines=True",
	strings.Repeat("{\"a\": 1}\n", sampleLines) + `{"a": 1, "b": 2}`:                 `t:1001: the key "b"`,
	`{"a": 1, "b": ` + strings.Repeat("[", 40) + "1" + strings.Repeat("]", 40) + "}": "nested",
}

func TestTextFormats(t *testing.T) {
	for _, cases := range []map[string]string{arffCases, libsvmCases, jsonCases} {
		for contents, want := range cases {
			got, err := dump(t.Context(), contents, Options{Path: "t"})
			if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%.200q gave %.200s, %v; want %s", contents, got, err, want)
			}
		}
	}
}

func TestLaterLIBSVMHasTheTrainingColumns(t *testing.T) {
	got, err := dump(t.Context(), "1 2:7\n", Options{Later: true, Expected: []string{"0", "3", "label"}})
	if want := "0,1,2,3,label|0,0,7,0,1"; got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for contents, want := range map[string]string{
		"MATLAB 5.0 MAT-file, Platform": "MATLAB", "\x89HDF\r\n\x1a\n": "HDF5", "\x80\x04\x95": "pickle", "\x89PNG\r\n": "this is one image",
		"\xff\xd8\xff\xe0": "this is one image", "\xd0\xcf\x11\xe0\xa1": ".xls", "ARROW1\x00\x00": "Feather", "<!DOCTYPE html>": "web page",
		"\x00\x00\x08\x03": "IDX", "BZh91AY&SY": "unpack it", "\x01\x00\x02": "Stata",
	} {
		if _, err := dump(t.Context(), contents, Options{Path: "t.dta"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", contents, err, want)
		}
	}
	if got, err := dump(t.Context(), "PAR1,MATLAB\n1,2\n", Options{Path: "t.mat"}); got != "PAR1,MATLAB|1,2" {
		t.Errorf("text was read as %s, %v", got, err)
	}
}

var amounts = map[string]Amount{
	"$2,639.78": {2639.78, "$"}, "1.05%": {0.0105, "%"}, "10.77K": {10770, ""}, "(0.012)": {-0.012, ""}, "($1,200)": {-1200, "$"},
	"-$5": {-5, "$"}, "$-5": {-5, "$"}, "$ (5.00)": {-5, "$"}, "1.234,50\u00a0€": {1234.5, "€"}, "12,5 %": {0.125, "%"},
	"(3%)": {-0.03, "%"}, "$1.234B": {1.234e9, "$"}, "1.234%": {0.01234, "%"}, "EUR 7": {7, "EUR"},
	"0.25-": {-0.25, ""}, "1.234,50- €": {-1234.5, "€"},
}

func TestAmounts(t *testing.T) {
	for text, want := range amounts {
		if got, ok := new(Table).Amount(text); !ok || got != want {
			t.Errorf("%s gave %v, %t; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"1.234 €", "1,234%", "(1,234)", "(5", "-(5)", "-5-", "(5-)", "$5%", "5 kg", "5m", "$", "1.2.3K", "5"} {
		if got, ok := new(Table).Amount(text); ok {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

func TestLinesEndAcrossReads(t *testing.T) {
	scanner := bufio.NewScanner(iotest.OneByteReader(strings.NewReader("ab\r\ncd\r\ref\ng\r")))
	scanner.Split(new(lineEnds).scan)
	var got []string
	for scanner.Scan() {
		got = append(got, scanner.Text())
	}
	if !slices.Equal(got, []string{"ab", "cd", "", "ef", "g"}) {
		t.Errorf("got %q", got)
	}
}

// fuzz checks that a file of one format is refused, or gives whole rows of numbers within range. dumpRows panics otherwise.
func fuzz(f *testing.F, cases map[string]string, start func(*Table, *records) error) {
	for contents := range cases {
		f.Add(contents[:min(len(contents), 500)])
	}
	f.Fuzz(func(t *testing.T, contents string) {
		table := &Table{Nominal: map[int]bool{}}
		if start(table, &records{head: bytes.Split([]byte(contents), []byte("\n"))}) == nil {
			_, _ = dumpRows(table)
		}
	})
}

func FuzzARFF(f *testing.F)      { fuzz(f, arffCases, (*Table).startARFF) }
func FuzzLIBSVM(f *testing.F)    { fuzz(f, libsvmCases, (*Table).startLIBSVM) }
func FuzzJSONLines(f *testing.F) { fuzz(f, jsonCases, (*Table).startJSONLines) }
