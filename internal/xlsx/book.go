// Package xlsx streams the cells of an Excel workbook's sheets.
//
// The small parts of a workbook are read by encoding/xml. Its sheets and shared strings, which grow with the data, go
// through tags.go, since encoding/xml and the libraries built on it are ten times slower.
package xlsx

import (
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"
)

// Book is an open workbook.
type Book struct {
	Sheets []Sheet // without those that are only a chart

	parts      map[string]*zip.File // by name, in lower case
	shared     sharedStrings
	dateStyles []bool
	from1904   bool
}

// Sheet is a worksheet.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// Open reads all but the sheets' cells. The caller has checked how far the entries unpack.
func Open(entries []*zip.File) (*Book, error) {
	b := &Book{parts: map[string]*zip.File{}}
	for _, f := range entries {
		b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	var related struct {
		Parts []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := b.decode("xl/_rels/workbook.xml.rels", &related); err != nil {
		return nil, err
	}
	worksheets := map[string]string{}
	var shared, styles string
	for _, p := range related.Parts {
		switch path.Base(p.Type) {
		case "worksheet":
			worksheets[p.ID] = partName(p.Target)
		case "sharedStrings":
			shared = partName(p.Target)
		case "styles":
			styles = partName(p.Target)
		}
	}
	if err := b.readSheets(worksheets); err != nil {
		return nil, err
	}
	if err := b.readStyles(styles); err != nil {
		return nil, err
	}
	return b, b.readShared(shared)
}

// partName resolves a link from the workbook.
func partName(target string) string {
	target = strings.ToLower(strings.ReplaceAll(target, `\`, "/"))
	if path.IsAbs(target) {
		return path.Clean(target)[1:]
	}
	return path.Join("xl", target)
}

// readSheets is given the parts of the worksheets, by the IDs of their links.
func (b *Book) readSheets(parts map[string]string) error {
	var workbook struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	err := b.decode("xl/workbook.xml", &workbook)
	b.from1904 = workbook.Properties.From1904
	for _, s := range workbook.Sheets {
		if part, ok := parts[s.ID]; ok {
			b.Sheets = append(b.Sheets, Sheet{s.Name, s.State != "" && s.State != "visible", part})
		}
	}
	return err
}

func (b *Book) open(part string) (io.ReadCloser, error) {
	if b.parts[part] == nil {
		return nil, fmt.Errorf("it lacks %.60q", part)
	}
	return b.parts[part].Open()
}

func (b *Book) decode(part string, into any) error {
	contents, err := b.open(part)
	if err != nil {
		return err
	}
	defer contents.Close()
	if err := xml.NewDecoder(contents).Decode(into); err != nil {
		return fmt.Errorf("%.60q: %w", part, err)
	}
	_, err = io.Copy(io.Discard, contents) // A checksum is tested at the end.
	return err
}
