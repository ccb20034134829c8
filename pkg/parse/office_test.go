package parse

import (
	"archive/zip"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

const wordBody = `<w:p><w:pPr><w:pStyle w:val="Titel"/></w:pPr><w:r><w:t>Boilers</w:t></w:r></w:p>
<w:p><w:pPr><w:pStyle w:val="Mine"/></w:pPr><w:r><w:t>Draining</w:t></w:r></w:p>
<w:p><w:r><w:t>Op</w:t></w:r><w:ins><w:r><w:t>en </w:t></w:r></w:ins><w:del><w:r><w:t>Shut </w:t></w:r></w:del>
<w:hyperlink r:id="r1"><w:r><w:t>taps</w:t></w:r></w:hyperlink><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r></w:p>
<w:p><w:pPr><w:pStyle w:val="Code"/></w:pPr><w:r><w:t>if hot:</w:t></w:r></w:p>
<w:p><w:pPr><w:pStyle w:val="Code"/></w:pPr><w:r><w:tab/><w:t>wait</w:t></w:r></w:p>
<w:tbl><w:tr><w:tc><w:t>Part</w:t></w:tc><w:tc><w:t>Bin</w:t></w:tc></w:tr>
<w:tr><w:tc><w:tcPr><w:vMerge w:val="restart"/></w:tcPr><w:t>Valve</w:t></w:tc><w:tc><w:t>1</w:t></w:tc></w:tr>
<w:tr><w:tc><w:tcPr><w:vMerge/></w:tcPr></w:tc><w:tc><w:t>2</w:t></w:tc></w:tr></w:tbl>`

func wordFile(body string) string {
	return zipped("_rels/.rels", relationships("officeDocument word/document.xml"),
		"word/document.xml", "<w:document><w:body>"+body+"</w:body></w:document>",
		"word/_rels/document.xml.rels", relationships("styles styles.xml", "hyperlink taps.docx", "footnotes /word/notes.xml"),
		"word/notes.xml", "<w:footnotes><w:p><w:t>A note.</w:t></w:p></w:footnotes>",
		"word/styles.xml", `<w:styles><w:style w:styleId="Titel"><w:name w:val="Title"/></w:style>
<w:style w:styleId="Mine"><w:basedOn w:val="H2"/></w:style><w:style w:styleId="H2"><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style></w:styles>`)
}

func TestWord(t *testing.T) {
	d := parsed(t, "/d/a.docx", wordFile(wordBody))
	assert.Equal(t, "Boilers", d.Title)
	assert.Equal(t, []string{"#1 Boilers", "#2 Draining", "Open taps", "code: if hot:\n\twait",
		"table+ Part | Bin\nValve | 1\nValve | 2", "#1", "A note."}, outline(d))
	assert.Equal(t, []string{"taps > /d/taps.docx"}, links(d))
}

const slideBody = `<p:sp><a:p><a:r><a:rPr><a:hlinkClick r:id="r0"/></a:rPr><a:t>Sales rose.</a:t></a:r></a:p></p:sp>
<p:sp><p:nvSpPr><p:ph type="title"/></p:nvSpPr><a:p><a:t>Results</a:t></a:p></p:sp>
<p:sp><p:nvSpPr><p:ph type="sldNum"/></p:nvSpPr><a:p><a:t>1</a:t></a:p></p:sp>
<a:tbl><a:tr><a:tc><a:t>Year</a:t></a:tc><a:tc><a:t>Sum</a:t></a:tc></a:tr><a:tr><a:tc><a:t>2024</a:t></a:tc><a:tc><a:t>9</a:t></a:tc></a:tr></a:tbl>`

func slideFile(body string) string {
	return zipped("_rels/.rels", relationships("officeDocument ppt/p.xml"),
		"ppt/p.xml", `<p:presentation><p:sldIdLst><p:sldId id="256" r:id="r1"/><p:sldId r:id="r0" id="257"/></p:sldIdLst></p:presentation>`,
		"ppt/_rels/p.xml.rels", relationships("slide slides/1.xml", "slide slides/2.xml"),
		"ppt/slides/1.xml", "<p:sld><a:p><a:t>Thanks.</a:t></a:p></p:sld>", "ppt/slides/2.xml", "<p:sld>"+body+"</p:sld>",
		"ppt/slides/_rels/2.xml.rels", relationships("hyperlink https://example.com/s", "notesSlide ../notes.xml"),
		"ppt/notes.xml", "<p:notes><a:p><a:t>Speak up.</a:t></a:p></p:notes>")
}

func TestSlides(t *testing.T) {
	d := parsed(t, "a.pptx", slideFile(slideBody))
	assert.Equal(t, "Results", d.Title)
	require.Equal(t, []string{"#1 Results", "Sales rose.", "table+ Year | Sum\n2024 | 9", "Speak up.", "#1", "Thanks."}, outline(d))
	assert.Equal(t, []int{1, 2}, []int{d.Blocks[3].Page, d.Blocks[5].Page})
	assert.Equal(t, []string{"Sales > https://example.com/s"}, links(d))
}

func TestSheets(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Pay")
	require.NoError(t, err)
	date, err := book.NewStyle(&excelize.Style{NumFmt: 14})
	require.NoError(t, errors.Join(err,
		book.SetCellValue("Sheet1", "B1", "Stock list"),
		book.SetSheetRow("Sheet1", "B3", &[]any{"Part", "Mass", "Due"}),
		book.SetSheetRow("Sheet1", "B5", &[]any{"Valve", 1.5, time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)}),
		book.SetCellStyle("Sheet1", "D5", "D5", date),
		book.SetCellHyperLink("Sheet1", "B5", "https://example.com/v", "External"),
		book.SetCellValue("Pay", "A1", "Private"), book.SetSheetVisible("Pay", false)))
	content, err := book.WriteToBuffer()
	require.NoError(t, err)

	d := parsed(t, "a.xlsx", content.String())
	assert.Equal(t, []string{"#1 Sheet1", "Stock list", "table+ Part | Mass | Due\nValve | 1.5 | 2024-05-01"}, outline(d))
	assert.Equal(t, []string{"Valve > https://example.com/v"}, links(d))
	assert.Equal(t, []string{`the hidden sheet "Pay" was left out`}, d.Warnings)
}

func TestASheetsHeaderMayHaveTwoRows(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, errors.Join(
		book.SetSheetRow("Sheet1", "B1", &[]any{"Region", 2023, nil, 2024}),
		book.SetSheetRow("Sheet1", "C2", &[]any{"Q1", "Q2", "Q1", "Q2"}),
		book.SetSheetRow("Sheet1", "B3", &[]any{"North", 1, 2, 3, 4})))
	content, err := book.WriteToBuffer()
	require.NoError(t, err)
	assert.Equal(t, []string{"#1 Sheet1", "table+ Region | 2023 Q1 | 2023 Q2 | 2024 Q1 | 2024 Q2\nNorth | 1 | 2 | 3 | 4"},
		outline(parsed(t, "a.xlsx", content.String())))
}

func TestOfficeUnpackedSizeIsLimited(t *testing.T) {
	var content strings.Builder
	z := zip.NewWriter(&content)
	_, err := z.CreateRaw(&zip.FileHeader{Name: "word/document.xml", UncompressedSize64: 2 << 30})
	require.NoError(t, errors.Join(err, z.Close()))
	_, err = try(t, "a.docx", content.String())
	assert.ErrorContains(t, err, "unpacks to more than the limit of 1024 MiB")
}

func TestSheetLinksReachTheirOwnCells(t *testing.T) {
	const sheet = `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>
<row r="2"><c r="B2"><v>22</v></c><c r="C2"><v>32</v></c></row>
<row r="5"><c r="B5"><v>25</v></c><c r="C5"><v>35</v></c><c r="D5"><v>45</v></c></row>
<row r="9"><c r="B9"><v>29</v></c><c r="C9"><v>39</v></c></row></sheetData><hyperlinks>
<hyperlink ref="C5" r:id="r0"/><hyperlink ref="C3:XFD1048576" r:id="r1"/><hyperlink ref="B9" location="my.place"/><hyperlink ref="?" r:id="r0"/>
</hyperlinks></worksheet>`
	strict := strings.NewReplacer(`Type="`, `Type="http://schemas.openxmlformats.org/officeDocument/2006/`,
		"<Relationships", `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"`).Replace
	d := parsed(t, "a.xlsx", zipped("_rels/.rels", strict(relationships("officeDocument xl/workbook.xml")),
		"xl/workbook.xml", `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"
xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="S" sheetId="1" r:id="r0"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", strict(relationships("worksheet worksheets/s.xml")),
		"xl/worksheets/s.xml", sheet,
		"xl/worksheets/_rels/s.xml.rels", relationships("hyperlink https://example.com/one", "hyperlink https://example.com/range")))
	assert.Equal(t, []string{"35 > https://example.com/one", "45 > https://example.com/range", "39 > https://example.com/range"}, links(d))
}
