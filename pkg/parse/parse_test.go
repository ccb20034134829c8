package parse

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/doc"
)

func TestContentType(t *testing.T) {
	for name, want := range map[string]string{"A.MD": "text/markdown", "x.Csv.GZ": "text/csv", "a.png": "", "a.gz": "", "v1.md/x": ""} {
		got, ok := ContentType(name)
		assert.Equal(t, want, got, name)
		assert.Equal(t, want != "", ok, name)
	}
}

func TestEncodings(t *testing.T) {
	const want = "The café’s soup costs €4."
	assert.Equal(t, []string{want}, outline(parsed(t, "menu.txt", "The caf\xe9\x92s soup costs \x804.")))
	filler := strings.Repeat("Plain line.\n\n", 500)
	assert.Equal(t, want, outline(parsed(t, "menu.txt", filler+want))[500])
	assert.Equal(t, want, readAll(t, "menu.csv", "id,text\n"+strings.Repeat("a,b\n", 2000)+"m,"+want)[2000].Text)
	assert.Equal(t, want, readAll(t, "menu.csv", "id,text\nm,The caf\xe9\x92s soup costs \x804.\n")[0].Text)
	assert.Equal(t, []string{"Да"}, outline(parsed(t, "a.html", "<html><meta charset=windows-1251><p>\xc4\xe0")))

	assert.Equal(t, []string{"line 1001: " + errNotUTF8.Error()}, parsed(t, "menu.txt", filler+"caf\xe9.").Warnings)
	assert.Equal(t, []string{"passed"}, outline(parsed(t, "a.log", "\x1b[32mpassed\x1b[0m")))
	_, err := try(t, "photo.txt", "\x89PNG\r\n\x1a\n\x00\x01\x02\x03\x04\x05\x06")
	require.ErrorContains(t, err, "not text; it looks like image/png")

	const page = "---\ntitle: Café\n---\n# Soup\nCosts\n€4.\n\n    a\n    b\n"
	for way, content := range savedOtherwise(page) {
		assert.Equal(t, parsed(t, "a.md", page), parsed(t, "a.md", content), way)
	}
}

func TestTitlesAndMetadata(t *testing.T) {
	parse := func(r api.Record) doc.Document {
		d, err := Document(t.Context(), r)
		require.NoError(t, err)
		return d
	}
	assert.Equal(t, "b.txt", parsed(t, "/a/b.txt", "Hello.").Title)
	assert.Empty(t, parse(api.Record{ID: "b.md", Text: "Hello."}).Title)
	assert.Equal(t, []string{"Alone"}, outline(parse(api.Record{ID: "x", Title: "Alone"})))

	d := parse(api.Record{ID: "x", Title: "Mine", ContentType: "text/markdown", Metadata: map[string]any{"b": "record"},
		Text: "---\ntitle: Its\na: 2024-05-01\nb: file\nc: {1: .inf}\n---\nText."})
	assert.Equal(t, "Mine", d.Title)
	assert.Equal(t, map[string]any{"a": "2024-05-01", "b": "record", "c": map[string]any{"1": "+Inf"}}, d.Metadata)

	d = parse(readAll(t, "n.jsonl", `{"id":"n1","title":"P\u0000","text":"Pump\u0000 manual","metadata":{"by\u0000":"DeskScan\u0000"}}`)[0])
	assert.Equal(t, doc.Document{Title: "P", Blocks: []doc.Block{{Kind: doc.Paragraph, Text: "Pump manual"}},
		Metadata: map[string]any{"by": "DeskScan"}}, d)
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string][2]string{
		"blank.txt":  {" \n\t", "no text found"},
		"shell.html": {"<title>App</title><script>run()</script>", "no text found"},
		"deep.html":  {strings.Repeat("<div>", 600) + "x", "limit is 512 levels"},
		"deep.docx":  {wordFile(strings.Repeat("<a>", 600)), "limit is 512 levels"},
		"cut.txt.gz": {gzipped("Some text.")[:15], "gzip data is damaged"},
		"rows.csv":   {"id,text\na,b\n", "holds many records"},
		"cut.docx":   {wordFile("")[:50], "damaged or cut short"},
		"old.xlsx":   {"\xd0\xcf\x11\xe0", "needs a password"},
		"word.pptx":  {wordFile(""), "holds no presentation"},
	} {
		_, err := try(t, name, c[0])
		assert.ErrorContains(t, err, c[1], name)
	}
	_, err := Document(t.Context(), api.Record{ID: "x", ContentType: "image/png", Content: []byte("x")})
	assert.ErrorIs(t, err, ErrUnsupported)
}

func TestUnpackedSizeIsLimited(t *testing.T) {
	_, failures := read("big.txt.gz", strings.Repeat(gzipped(strings.Repeat("a", 1<<20)), 257), Options{})
	assert.Equal(t, []string{"the document is larger than the limit of 256 MiB"}, failures)

	limit := entryLimit{Reader: strings.NewReader("more"), used: api.MaxDocumentBytes + 1}
	_, err := io.ReadAll(&limit)
	assert.ErrorIs(t, err, errTooLarge)
}

func TestGuard(t *testing.T) {
	_, err := guard(t.Context(), func(context.Context) (doc.Document, error) { panic("lost") })
	require.ErrorContains(t, err, "the parser failed on this document: lost")

	for _, err = range Records("a.csv", "", nil, Options{}) { // reading from nil panics
		break
	}
	require.ErrorContains(t, err, "nil pointer")
	assert.PanicsWithValue(t, "mine", func() {
		for range Records("a.txt", "", strings.NewReader("x"), Options{}) {
			panic("mine")
		}
	})

	ctx, cancel := context.WithCancel(t.Context())
	_, err = guard(ctx, func(context.Context) (doc.Document, error) {
		cancel()
		<-t.Context().Done()
		return doc.Document{}, nil
	})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAParserThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := guard(t.Context(), func(context.Context) (doc.Document, error) {
			<-t.Context().Done()
			return doc.Document{}, nil
		})
		assert.ErrorContains(t, err, "parsing did not finish: the limit is 15 minutes")
	})
}

// checkStorable asserts what the store and the chunker rely on, for whatever content parses.
func checkStorable(t require.TestingT, name, content string) {
	records, _ := read(name, content, Options{})
	for _, record := range records {
		require.NoError(t, record.Validate())
		d, err := document(context.Background(), record) // unguarded, so that a panic shows
		if err != nil {
			continue
		}
		encoded, err := json.Marshal(d)
		require.NoError(t, err)
		require.NotContains(t, strings.ReplaceAll(string(encoded), `\\`, ""), `\u0000`)
		require.NotContains(t, string(encoded), bom)
		for _, b := range d.Blocks {
			require.True(t, utf8.ValidString(b.Text))
			require.True(t, b.Text != "" || b.Kind == doc.Heading)
			for _, link := range b.Links {
				require.LessOrEqual(t, link.Offset, len(b.Text))
			}
		}
	}
}

var textFormats = []string{"a.html", "a.md", "a.txt", "a.csv", "a.tsv", "a.json", "a.jsonl", "a.rss"}

func TestAnyMarkupIsStorable(t *testing.T) {
	pieces := strings.Split("<dl>~<dt>~<dd>~</dl>~<table>~<tr>~<td rowspan=2>~<th colspan=2>~<a href=b>~</a>~<pre>~<h2>~<ol><li>~"+
		"<div class=note>~</div>~word ~:~\n~\n\n~[[w]]~\x00~\xff~"+bom+"~\"~,~id~text~|~---\n~    ", "~")
	rapid.Check(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 60).Draw(t, "pieces"), "")
		for _, name := range textFormats {
			checkStorable(t, name, content)
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{manualPage, feed, "id,text\na,\"b\"\"\n\"\n", `[{"id":1,"text":"x"}]`, "---\na: b\n---\n# T\n[[w|x]] <T>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range textFormats {
			checkStorable(t, name, content)
		}
	})
}

func FuzzOffice(f *testing.F) {
	f.Add(wordBody)
	f.Add(slideBody)
	f.Fuzz(func(t *testing.T, body string) {
		checkStorable(t, "a.docx", wordFile(body))
		checkStorable(t, "a.pptx", slideFile(body))
	})
}

func FuzzPDF(f *testing.F) {
	f.Add(at(72, 700, "One split mainte-") + at(320, 700, "two") + at(72, 686, "nance.") + at(320, 686, "three"))
	f.Fuzz(func(t *testing.T, page string) { checkStorable(t, "a.pdf", pdfFile{}.with(page)) })
}
