package office

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/doc"
	"github.com/sheaf/sheaf/pkg/parse/internal/build"
)

// Sheets parses an XLSX file. Each visible sheet is a table under its name, with values as Excel shows them.
func Sheets(ctx context.Context, b *build.Builder, content []byte, _ string) error {
	a, err := open(b, content)
	if err != nil {
		return err
	}
	root, related, err := a.main("workbook")
	if err != nil {
		return err
	}
	book, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{
		UnzipSizeLimit: maxUnpackedBytes, UnzipXMLSizeLimit: maxUnpackedBytes, ShortDatePattern: "yyyy-mm-dd",
	})
	if err != nil {
		return fmt.Errorf("the workbook is damaged: %w", err)
	}
	defer book.Close()
	w := workbook{Builder: b, archive: a, book: book}
	for sheet := range root.all("sheet") {
		name := sheet.attr("name")
		if cmp.Or(sheet.attr("state"), "visible") != "visible" {
			b.Warn("the hidden sheet %q was left out", name)
		} else if err := w.sheet(ctx, name, related.byID[sheet.attr("id")]); err != nil {
			return fmt.Errorf("sheet %q: %w", name, err)
		}
	}
	return nil
}

type workbook struct {
	*build.Builder
	archive archive
	book    *excelize.File
	size    int // of the text so far, which shared strings can make far larger than the file
}

func (w *workbook) sheet(ctx context.Context, name, part string) error {
	source, err := w.book.Rows(name)
	if err != nil {
		return err
	}
	defer source.Close()
	var rows [][]string
	var numbers []int
	margin := excelize.MaxColumns
	for number := 1; source.Next(); number++ {
		row, err := source.Columns()
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, cell := range row {
			w.size += len(cell) + len(" | ")
		}
		if w.size > api.MaxDocumentBytes {
			return fmt.Errorf("the workbook's text is larger than the limit of %d MiB", api.MaxDocumentBytes>>20)
		}
		if build.Filled(row) > 0 {
			rows, numbers = append(rows, row), append(numbers, number)
			margin = min(margin, slices.IndexFunc(row, func(cell string) bool { return cell != "" }))
		}
	}
	if len(rows) == 0 {
		return source.Error()
	}

	links, err := w.links(ctx, part, rows, numbers)
	if err != nil {
		return err
	}
	cells := make([][]doc.Block, len(rows))
	for y, row := range rows {
		for x := margin; x < len(row); x++ {
			cells[y] = append(cells[y], w.Flatten(func() {
				if target := links[place{x, y}]; target != "" && row[x] != "" {
					w.Link(target)
				}
				w.Write(row[x])
			}))
		}
	}
	w.Heading(1, doc.Block{Text: build.Line(name)})
	header, names := findHeader(rows, margin)
	if names != nil {
		cells = slices.Delete(cells, header, header+1)
		cells[header] = nil
		for _, name := range names {
			cells[header] = append(cells[header], doc.Block{Text: build.Line(name)})
		}
	}
	for _, title := range cells[:header] {
		w.Add(build.Join(" ", slices.DeleteFunc(title, func(cell doc.Block) bool { return cell.Text == "" })...))
	}
	w.Table(cells[header:], true)
	return source.Error()
}

// findHeader returns the header's place, and its names if it has two rows.
func findHeader(rows [][]string, margin int) (header int, names []string) {
	sample := slices.Clone(rows[:min(len(rows), build.HeaderSample)])
	width := len(slices.MaxFunc(sample, func(a, b []string) int { return len(a) - len(b) }))
	for i, row := range sample { // a sheet does not store the empty cells that end a row
		sample[i] = build.Pad(row, width)[margin:]
	}
	header, _ = build.FindHeader(sample)
	return build.StackHeader(sample, header)
}

// place is a cell, by its indexes into the rows that were kept.
type place struct{ x, y int }

// links finds the cells' links out of the workbook. Excelize would search all of a sheet's links for each cell.
func (w *workbook) links(ctx context.Context, part string, rows [][]string, numbers []int) (map[place]string, error) {
	links, related := map[place]string{}, w.archive.relations(part)
	if related.byKind["hyperlink"] == "" {
		return links, nil
	}
	root, err := w.archive.part(part, "row")
	for _, link := range slices.Backward(slices.Collect(root.all("hyperlink"))) { // where they overlap, the first wins
		from, to, _ := strings.Cut(link.attr("ref"), ":")
		left, top, badFrom := excelize.CellNameToCoordinates(from)
		right, bottom, badTo := excelize.CellNameToCoordinates(cmp.Or(to, from))
		target := related.byID[link.attr("id")]
		if cmp.Or(badFrom, badTo, ctx.Err()) != nil || placeInBook.MatchString(target) {
			continue
		}
		for y, _ := slices.BinarySearch(numbers, top); y < len(rows) && numbers[y] <= bottom; y++ {
			for x := left - 1; x < min(right, len(rows[y])); x++ {
				links[place{x, y}] = target
			}
		}
	}
	return links, cmp.Or(err, ctx.Err())
}

var placeInBook = regexp.MustCompile(`^[^/.]*$|![$A-Z]+\d`)
