package table

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"

	"github.com/settle-sim/settle/internal/mapped"
)

// A packed file may unpack to freeBytes, and to maxPacking times its size on top.
const freeBytes, maxPacking = 4 << 20, 400

var errBomb = fmt.Errorf("unpacks to more than %d times its size, or to more than %d GiB (.npz: 1 TiB); if it is real data, unpack or shorten it", maxPacking, maxFileBytes>>30)

// Open reads file up to its first row. The contents tell the format. The table, or a failure, closes the file.
func Open(ctx context.Context, file fs.File, options Options) (*Table, error) {
	t := &Table{Nominal: map[int]bool{}, ctx: ctx, options: options, file: file}
	if err := t.start(ctx, file); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) start(ctx context.Context, file fs.File) error {
	info, err := file.Stat()
	if err != nil {
		return t.Refuse("%v", err)
	}
	contents := bufio.NewReaderSize(Cancellable(ctx, file), 1<<16)
	at, seekable := file.(io.ReaderAt)
	seekable = seekable && info.Mode().IsRegular()
	whole := mapped.Source{Reader: contents, Known: int(info.Size())}
	if named, ok := file.(*os.File); ok && seekable {
		whole.Path, whole.Info = named.Name(), info
	}
	switch {
	case startsWith(contents, numpyMagic):
		return t.startArray(whole)
	case seekable && startsWith(contents, "PK\x03\x04"):
		return t.startZip(at, whole)
	case info.Size() > maxFileBytes:
		return t.Refuse("is larger than %d GiB; use a part of it", maxFileBytes>>30)
	case seekable && startsWith(contents, "PAR1\x15"):
		return t.startParquet(ctx, at, info.Size())
	case startsWith(contents, "\x1f\x8b"):
		packed := &countingReader{reader: contents} // It follows the buffer, whose unread bytes would raise a bomb's allowance.
		unpacked, err := gzip.NewReader(packed)
		if err != nil {
			return t.refuseDamaged(err)
		}
		contents = bufio.NewReaderSize(&countingReader{reader: unpacked, packed: packed}, 1<<16)
	}
	if startsWith(contents, numpyMagic) {
		return t.startArray(mapped.Source{Reader: contents})
	}
	head, _ := contents.Peek(512) // A shorter file gives what it has.
	if advice := foreignFormat(head, t.Path()); advice != "" {
		return t.Refuse("%s", advice)
	}
	return t.startText(contents)
}

func startsWith(contents *bufio.Reader, magic string) bool {
	head, _ := contents.Peek(len(magic))
	return string(head) == magic
}

// startZip reads a workbook, or an archive of NumPy arrays.
func (t *Table) startZip(file io.ReaderAt, whole mapped.Source) error {
	archive, err := zip.NewReader(file, int64(whole.Known))
	if err != nil {
		return t.refuseDamaged(err)
	}
	has := func(suffix string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, suffix) })
	}
	switch {
	case has(".npy"):
		return t.startArchive(archive.File, whole)
	case has("xl/workbook.xml") && unpacksTooFar(archive.File, whole.Known, maxFileBytes):
		return t.Refuse("%v", errBomb)
	case has("xl/workbook.xml"):
		return t.startWorkbook(archive.File)
	case has("data.pkl"):
		return t.Refuse("is a PyTorch pickle, which is never loaded, as it can run code; %s", saveArrays)
	case has("xl/workbook.bin"), has("content.xml"), has(".iwa"):
		return t.Refuse("is an .xlsb, OpenDocument or Numbers workbook; save it as .xlsx or CSV")
	}
	return t.Refuse("is a ZIP archive; unpack it, and give the table or the folder of images inside")
}

// unpacksTooFar trusts the sizes in the archive's directory, as the zip package holds each entry to its size.
func unpacksTooFar(entries []*zip.File, packed int, most int64) bool {
	var unpacked int64
	for _, f := range entries {
		unpacked += int64(min(f.UncompressedSize64, uint64(most)+1))
	}
	return isBomb(int64(packed), unpacked, most)
}

func isBomb(packed, unpacked, most int64) bool {
	return unpacked > min(most, freeBytes+maxPacking*packed)
}

const saveArrays = "save the arrays with numpy.savez(file, x=…, y=…), or the table as CSV or Parquet"

// foreignFormats are not read, but named. Each is told by its first bytes, in hexadecimal, or else by the ending of a
// binary file's name.
var foreignFormats = []struct{ magic, endings, advice string }{
	{"4d41544c414220..2e3.204d4154", ".mat", "is a MATLAB file; in MATLAB, use writetable or writematrix, or load it with scipy.io.loadmat and " + saveArrays},
	{"89484446", ".h5 .hdf5 .hdf", "is an HDF5 file; load it with h5py or pandas, and " + saveArrays},
	{"4344460[125]", ".nc", "is a NetCDF file; load it with xarray, and " + saveArrays},
	{"800[2-5]", ".pkl .pickle .pt .pth .joblib", "is a Python pickle, which is never loaded, as it can run code; " + saveArrays},
	{"89504e47|ffd8ff|474946383[79]61|49492a00|4d4d002a", ".bmp .webp .heic", "this is one image; give a folder that has a folder of PNG or JPEG images for each class"},
	{"d0cf11e0", ".xls", "is an .xls workbook, or one with a password; save it as .xlsx without one, or as CSV"},
	{"4152524f573100", ".feather .arrow", "is an Arrow or Feather file; save it as Parquet"},
	{"53514c69746520666f726d6174", ".db .duckdb", "is a database; export the table as CSV or Parquet"},
	{"524458[23]0a|580a0000", ".rds .rdata .rda", "is an R file; save the table with write.csv"},
	{"24464c[23]|3c73746174615f647461", ".sav .dta .sas7bdat .xpt", "is an SPSS, Stata or SAS file; export the table as CSV"},
	{"0000080[1-4]", "", "is an IDX file; give its folder, with the files named like train-images-idx3-ubyte"},
	{"504b0304|5041523115", "", "is a workbook, an archive or a Parquet file, which cannot be read from gzip or a pipe; give the plain file"},
	{"425a683.314159|fd377a58|28b52ffd|377abcaf|526172211a|.{514}7573746172(00|202000)", "", "is an archive (tar, bzip2, xz, zstd, 7z or RAR); unpack it, and give what is inside"},
	{"255044462d", "", "is a PDF document; give the table as CSV or .xlsx"},
	{"(efbbbf)?3c(3f786d6c|21444f4354595045|21646f6374797065|68746d6c)", "", "is a web page or XML, as a failed download leaves; fetch the raw file, or save the table as CSV"},
}

// foreignFormat says what a file that is not read is, and what to do. For any other file it returns "".
func foreignFormat(head []byte, path string) string {
	digits, ending := fmt.Sprintf("%x", head), strings.ToLower(filepath.Ext(path))
	for _, f := range foreignFormats {
		if regexp.MustCompile("^(" + f.magic + ")").MatchString(digits) {
			return f.advice
		}
	}
	isUTF16 := strings.HasPrefix(digits, "fffe") || strings.HasPrefix(digits, "feff")
	for _, f := range foreignFormats {
		if slices.Contains(strings.Fields(f.endings), ending) && bytes.IndexByte(head, 0) >= 0 && !isUTF16 {
			return f.advice
		}
	}
	return ""
}

// countingReader counts the bytes read. Given that of a packed file, it stops a decompression bomb.
type countingReader struct {
	reader io.Reader
	bytes  int64
	packed *countingReader
}

func (c *countingReader) Read(p []byte) (int, error) {
	if c.packed != nil && isBomb(c.packed.bytes, c.bytes, maxFileBytes) {
		return 0, errBomb
	}
	n, err := c.reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

// Cancellable returns a reader that fails once ctx has ended.
func Cancellable(ctx context.Context, reader io.Reader) io.Reader { return cancellable{ctx, reader} }

type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(p)
}
