package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/tidwall/gjson"
	"github.com/x448/float16"
)

// parquetBatch is how many cells are fetched at a time.
const parquetBatch = 1 << 13

// parquetColumn is a leaf of a Parquet file's schema. A list fills several of the table's columns.
type parquetColumn struct {
	name         string
	start, width int
	cell         func(parquet.Value) Cell
}

// parquetFile reads the row groups in turn.
type parquetFile struct {
	*Table
	groups  []parquet.RowGroup
	rows    parquet.Rows // of the group that is being read
	buffer  []parquet.Row
	batch   []parquet.Row // what is left of the buffer
	columns []parquetColumn
	cells   []Cell
}

// catchPanic turns the library's panic at a malformed file into an error.
func (t *Table) catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = t.refuseDamaged(cause)
	}
}

func (t *Table) startParquet(ctx context.Context, at io.ReaderAt, size int64) (err error) {
	defer t.catchPanic(&err)
	file, err := parquet.OpenFile(at, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return t.refuseDamaged(err)
	}
	if err := checkParquetSize(file); err != nil {
		return t.Refuse("%v", err)
	}
	p := &parquetFile{Table: t, groups: file.RowGroups()}
	p.buffer = make([]parquet.Row, max(parquetBatch/len(file.Schema().Columns()), 1))
	t.binary, t.release = true, p.closeGroup
	if err := p.fetch(); errors.Is(err, io.EOF) {
		return t.Refuse("has no rows; add the data")
	} else if err != nil {
		return err
	}
	if err := p.findColumns(file); err != nil {
		return err
	}
	p.cells = make([]Cell, len(t.Names))
	t.next = func() ([]Cell, error) {
		if len(p.batch) == 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := p.fetch(); err != nil {
				return nil, err
			}
		}
		return p.readRow()
	}
	return nil
}

// checkParquetSize goes by the footer, so that a file past the limits is refused before any of it is unpacked.
func checkParquetSize(file *parquet.File) error {
	var cells, unpacked float64
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			cells += float64(chunk.MetaData.NumValues)
			unpacked += float64(chunk.MetaData.TotalUncompressedSize)
		}
	}
	switch {
	case len(file.Schema().Columns()) > MaxColumns:
		return errWide
	case cells == 0:
		return errors.New("has no rows; add the data")
	case cells > MaxCells:
		return errLarge
	case isBomb(file.Size(), int64(min(unpacked, maxFileBytes+1)), maxFileBytes):
		return errBomb
	}
	return nil
}

func (p *parquetFile) closeGroup() error {
	rows := p.rows
	p.rows = nil
	if rows == nil {
		return nil
	}
	return rows.Close()
}

// fetch fills p.batch, or returns io.EOF.
func (p *parquetFile) fetch() (err error) {
	defer p.catchPanic(&err)
	for {
		if p.rows == nil && len(p.groups) == 0 {
			return io.EOF
		}
		if p.rows == nil {
			p.rows, p.groups = p.groups[0].Rows(), p.groups[1:]
		}
		n, err := p.rows.ReadRows(p.buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return p.refuseDamaged(err)
		}
		if n > 0 {
			p.batch = p.buffer[:n]
			return nil
		}
		_ = p.closeGroup() // Nothing was written.
	}
}

// findColumns takes the lengths of lists from the first rows. The index, which pandas stores last, comes first.
func (p *parquetFile) findColumns(file *parquet.File) error {
	var index, others []int
	pandas, _ := file.Lookup("pandas")
	indexNames := gjson.Get(pandas, "index_columns").Array()
	for i, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		if leaf.MaxRepetitionLevel > 0 && len(path) > 2 {
			path = path[:len(path)-2] // A list's values are at name.list.element.
		}
		column := parquetColumn{name: Text([]byte(strings.Join(path, "."))), width: 1, cell: parquetCell(leaf.Node.Type())}
		p.columns = append(p.columns, column)
		if slices.ContainsFunc(indexNames, func(name gjson.Result) bool { return name.Str == column.name }) {
			index = append(index, i)
		} else {
			others = append(others, i)
		}
	}
	for _, row := range p.batch {
		row.Range(func(i int, values []parquet.Value) bool {
			p.columns[i].width = max(p.columns[i].width, len(values))
			return true
		})
	}
	for _, i := range slices.Concat(index, others) {
		column := &p.columns[i]
		column.start = len(p.Names)
		if column.start+column.width > MaxColumns {
			return p.Refuse("%v", errWide)
		}
		if column.name == "__index_level_0__" {
			column.name = "" // as in a CSV file
		}
		p.Names = append(p.Names, partNames(column.name, column.width)...)
	}
	return nil
}

func (p *parquetFile) readRow() ([]Cell, error) {
	row := p.batch[0]
	p.batch = p.batch[1:]
	p.Line++
	for len(row) > 0 {
		column, n := &p.columns[row[0].Column()], 1
		for n < len(row) && row[n].RepetitionLevel() > 0 {
			n++
		}
		if n != column.width && (n > 1 || !row[0].IsNull()) {
			return nil, p.RefuseLine(p.Line, "the list %.60q has %d values, and others have %d; give them all one length", column.name, n, column.width)
		}
		for i := range column.width {
			p.cells[column.start+i] = missingCell
			if i < n && !row[i].IsNull() {
				p.cells[column.start+i] = column.cell(row[i])
			}
		}
		row = row[n:]
	}
	return p.cells, nil
}

// parquetCell returns the function that reads a value of the given type.
func parquetCell(of parquet.Type) func(parquet.Value) Cell {
	var logical format.LogicalTypeValue
	if of.LogicalType() != nil {
		logical = of.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.DateType:
		return func(v parquet.Value) Cell { return timeCell(time.Unix(int64(v.Int32())*24*60*60, 0)) }
	case *format.TimestampType:
		unit := logical.Unit.Value.Duration()
		perSecond := int64(time.Second / unit)
		return func(v parquet.Value) Cell {
			return timeCell(time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit)))
		}
	case *format.DecimalType:
		return func(v parquet.Value) Cell { return decimalCell(v, logical.Scale) }
	case *format.Float16Type:
		return func(v parquet.Value) Cell {
			bits := v.ByteArray()
			return numberCell(float64(float16.Frombits(uint16(bits[0]) | uint16(bits[1])<<8).Float32()))
		}
	case *format.UUIDType:
		return func(v parquet.Value) Cell { return textCell(fmt.Appendf(nil, "uuid %x", v.ByteArray())) }
	case *format.IntType:
		if !logical.IsSigned && of.Kind() == parquet.Int32 {
			return func(v parquet.Value) Cell { return Cell{Number: float64(v.Uint32())} }
		} else if !logical.IsSigned {
			return func(v parquet.Value) Cell { return Cell{Number: float64(v.Uint64())} }
		}
	}
	return plainParquetCell
}

func plainParquetCell(v parquet.Value) Cell {
	const julianDayOf1970 = 2_440_588
	switch v.Kind() {
	case parquet.Boolean:
		return textCell(strconv.AppendBool(nil, v.Boolean()))
	case parquet.Int32:
		return Cell{Number: float64(v.Int32())}
	case parquet.Int64:
		return Cell{Number: float64(v.Int64())}
	case parquet.Float:
		return numberCell(float64(v.Float()))
	case parquet.Double:
		return numberCell(v.Double())
	case parquet.Int96: // Spark's timestamp
		return timeCell(time.Unix((int64(v.Int96()[2])-julianDayOf1970)*24*60*60, v.Int96().Int64()))
	}
	return notation{}.cell(bytes.TrimSpace(v.ByteArray()))
}

// decimalCell reads an integer, which may be big-endian bytes, with so many of its digits after the point.
func decimalCell(v parquet.Value, scale int32) Cell {
	var digits big.Int
	switch v.Kind() {
	case parquet.Int32:
		digits.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		digits.SetInt64(v.Int64())
	default:
		packed := v.ByteArray()
		digits.SetBytes(packed)
		if len(packed) > 0 && packed[0] > math.MaxInt8 {
			digits.Sub(&digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(packed))))
		}
	}
	return notation{}.cell(fmt.Appendf(nil, "%se%d", &digits, -scale))
}
