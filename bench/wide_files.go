package main

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"slices"
	"strings"
)

// formats write paragraphs as a file. A container makes a record of each, and the others one document of all.
var formats = []struct {
	extension string
	write     func(paragraphs []string) string
}{
	{"txt", func(p []string) string { return strings.Join(p, "\n\n") }},
	{"md", func(p []string) string { return marked(p, "## Part %d\n\n%s\n\n") }},
	{"html", func(p []string) string { return "<main>" + marked(p, "<h2>Part %d</h2><p>%s</p>") + "</main>" }},
	{"pdf", writePDF},
	{"docx", func(p []string) string {
		return office("word/document.xml", "<document><body>"+marked(p, "<p><r><t>%[2]s</t></r></p>")+"</body></document>", nil)
	}},
	{"pptx", func(p []string) string {
		var slides []string
		for some := range slices.Chunk(p, 3) {
			slides = append(slides, "<sld><sp><txBody>"+marked(some, "<p><r><t>%[2]s</t></r></p>")+"</txBody></sp></sld>")
		}
		return office("ppt/presentation.xml", "<presentation><sldIdLst>"+marked(slides, `<sldId id="part%[1]d"/>`)+"</sldIdLst></presentation>", slides)
	}},
	{"xlsx", func(p []string) string {
		const spaces = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + relationships + `"`
		rows := marked(append([]string{"note"}, p...), `<row><c t="inlineStr"><is><t>P-%d</t></is></c><c t="inlineStr"><is><t>%s</t></is></c></row>`)
		return office("xl/workbook.xml", `<workbook`+spaces+`><sheets><sheet name="Notes" sheetId="1" r:id="part0"/></sheets></workbook>`,
			[]string{"<worksheet" + spaces + "><sheetData>" + rows + "</sheetData></worksheet>"})
	}},
	{"jsonl", func(p []string) string { return strings.Join(objects(p), "\n") }},
	{"json", func(p []string) string { return "[" + strings.Join(objects(p), ",") + "]" }},
	{"csv", func(p []string) string { return table(p, ',') }},
	{"tsv", func(p []string) string { return table(p, '\t') }},
	{"rss", func(p []string) string {
		return `<rss version="2.0"><channel>` + marked(p, "<item><guid>%d</guid><description>%s</description></item>") + "</channel></rss>"
	}},
	{"atom", func(p []string) string {
		return `<feed xmlns="http://www.w3.org/2005/Atom">` + marked(p, "<entry><id>%d</id><content>%s</content></entry>") + "</feed>"
	}},
}

// marked puts each paragraph's number and escaped text into a template.
func marked(paragraphs []string, template string) string {
	var b strings.Builder
	for i, p := range paragraphs {
		fmt.Fprintf(&b, template, i, html.EscapeString(p))
	}
	return b.String()
}

func objects(paragraphs []string) (lines []string) {
	for i, p := range paragraphs {
		lines = append(lines, asJSON(map[string]any{"id": i, "text": p}))
	}
	return lines
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // the benchmark's values can all be encoded
	return string(data)
}

func table(paragraphs []string, delimiter rune) string {
	rows := [][]string{{"id", "text"}}
	for i, p := range paragraphs {
		rows = append(rows, []string{fmt.Sprint(i), p})
	}
	var b strings.Builder
	w := csv.NewWriter(&b)
	w.Comma = delimiter
	_ = w.WriteAll(rows) // to memory
	return b.String()
}

const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

// office packs a main part, and the parts that it refers to as part0, part1 and so on.
func office(name, main string, parts []string) string {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	add := func(name, content string) {
		w, _ := z.Create(name) // in memory
		_, _ = w.Write([]byte(content))
	}
	related := func(list string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` + list + "</Relationships>"
	}
	folder, file, _ := strings.Cut(name, "/")
	add(name, main)
	add("_rels/.rels", related(`<Relationship Id="main" Type="`+relationships+`/officeDocument" Target="`+name+`"/>`))
	add(folder+"/_rels/"+file+".rels", related(marked(parts, `<Relationship Id="part%[1]d" Target="worksheets/part%[1]d.xml"/>`)))
	for i, part := range parts {
		add(fmt.Sprintf("%s/worksheets/part%d.xml", folder, i), part) // the folder in which a workbook's parts are looked for
	}
	_ = z.Close()
	return b.String()
}

// writePDF sets ten paragraphs on a page.
func writePDF(paragraphs []string) string {
	escape := strings.NewReplacer(`\`, `\\`, "(", `\(`, ")", `\)`)
	objects, pages := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}, []string{}
	for some := range slices.Chunk(paragraphs, 10) {
		steps := []string{"BT /F 10 Tf 12 TL 50 760 Td"}
		for _, p := range some {
			for _, line := range windows(p, 10) {
				steps = append(steps, "("+escape.Replace(line)+")'")
			}
			steps = append(steps, "T*")
		}
		text := strings.Join(steps, " ") + " ET"
		objects = append(objects, fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(text), text),
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)+1))
		pages = append(pages, fmt.Sprintf("%d 0 R", len(objects)))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), strings.Join(pages, " "))
	var body, places strings.Builder
	body.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&places, "%010d 00000 n \n", body.Len())
		fmt.Fprintf(&body, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%[1]sxref\n0 %[2]d\n0000000000 65535 f \n%[3]strailer\n<</Size %[2]d/Root 1 0 R>>\nstartxref\n%[4]d\n%%%%EOF\n",
		&body, len(objects)+1, &places, body.Len())
}
