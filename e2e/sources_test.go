package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

// shelf is one collection of a site, with a folder of the same name.
type shelf struct {
	site
	name string
}

func (s shelf) path(name string) string  { return filepath.Join(s.dir, s.name, name) }
func (s shelf) put(name, content string) { s.write(s.name+"/"+name, content) }
func (s shelf) remove(name string)       { require.NoError(s.t, os.RemoveAll(s.path(name))) }
func (s shelf) move(from, to string)     { require.NoError(s.t, os.Rename(s.path(from), s.path(to))) }

// sync runs ingest --wait, and returns what it printed.
func (s shelf) sync(exitCode int, args ...string) string {
	s.t.Helper()
	p := s.start(append([]string{"ingest", "--wait", "--delay", "0s", "-c", s.name}, args...)...)
	require.Equal(s.t, exitCode, p.exitCode(), p.stderr.String())
	return p.stderr.String()
}

// listed is the sorted ids without the folder or host, and with a ! after each failed one.
func (s shelf) listed() string {
	p := s.start("docs", "list", "--json", "-c", s.name)
	p.exitCode() // the collection may not exist yet
	var ids []string
	for _, d := range lines[api.Document](p) {
		id := strings.TrimPrefix(d.ID, s.path("")+"/")
		if rest, ok := strings.CutPrefix(id, "http://"); ok {
			_, path, _ := strings.Cut(rest, "/")
			id = "/" + path
		}
		if d.State == api.Failed {
			id += "!"
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func (s shelf) await(listing string) {
	s.t.Helper()
	eventually(s.t, func() bool { return s.listed() == listing })
}

func (s shelf) matches(word string) []string {
	return s.found("-c", s.name, "--preset", "keyword", word)
}

func (p *process) awaitNote(text string) *process {
	eventually(p.t, func() bool { return strings.Contains(p.stderr.String(), text) })
	return p
}

// origin is a web server whose pages can change. A page is its body, a status, or a status and a location.
type origin struct {
	*httptest.Server
	mu    sync.Mutex
	pages map[string]string
	asked []string
	sent  int // pages, in full
}

func serve(t *testing.T, pages map[string]string) *origin {
	o := &origin{pages: pages}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.asked = append(o.asked, r.URL.Path)
		page, status, to := o.pages[r.URL.Path], http.StatusNotFound, ""
		if n, _ := fmt.Sscan(page, &status, &to); n > 0 || page == "" {
			w.Header().Set("Location", to)
			w.WriteHeader(status)
			return
		}
		tag := fmt.Sprintf(`"%x"`, page)
		if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if strings.HasPrefix(page, "<p>") {
			o.sent++
		}
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(o.Close)
	return o
}

// change replaces pages, and returns what has been asked for and sent since the last call.
func (o *origin) change(pages map[string]string) (asked []string, sent int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.Copy(o.pages, pages)
	asked, sent, o.asked, o.sent = o.asked, o.sent, nil, 0
	return asked, sent
}

func TestSources(t *testing.T) {
	shared := running(t)
	for name, test := range map[string]func(*testing.T, shelf){
		"prune": testPrune, "failures": testFailures, "overlap": testOverlap, "survey": testSurvey, "ids": testRepeatedIDs, "types": testTypes,
		"watch": testWatch, "crawl": testCrawl, "feed": testFeed, "stream": testStream,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shelf{shared, name}
			s.t = t
			test(t, s)
		})
	}
}

func testPrune(t *testing.T, s shelf) {
	s.put("a.md", "Alder")
	s.put("sub/b.md", "Birch")
	s.put("rows.csv", "id,text\nr1,Rowan\nr2,Rush\n")
	s.sync(0, "prune")
	assert.Contains(t, s.sync(0, "prune"), "Indexed 4 documents (4 unchanged).")
	assert.Contains(t, s.sync(0, "--force", "prune"), "Indexed 4 documents.")

	s.ok("delete", "-c", "prune", "r1", "prune/a.md")
	assert.Contains(t, s.sync(0, "prune"), "(1 unchanged)", "what was deleted is sent again")
	require.Equal(t, "a.md r1 r2 sub/b.md", s.listed())

	info, err := os.Stat(s.path("a.md"))
	require.NoError(t, err)
	s.put("a.md", "Aspen")
	require.NoError(t, os.Chtimes(s.path("a.md"), info.ModTime(), info.ModTime()))
	s.remove("sub")
	s.put("rows.csv", "id,text\nr2,Rush\n")
	s.sync(0, "prune")
	assert.Len(t, s.matches("aspen"), 1, "an edit that keeps size and time is seen")
	assert.Equal(t, "a.md r1 r2 sub/b.md", s.listed())
	assert.Contains(t, s.sync(0, "--prune", "prune"), "pruned 2")

	s.remove("")
	assert.Contains(t, s.sync(1, "--prune", "prune"), "no such file")
	s.put(".keep", "")
	assert.Contains(t, s.sync(0, "--prune", "prune"), "holds no documents any more")
	assert.Equal(t, "a.md r2", s.listed())

	s.put("other.csv", "id,text\nr2,Reed\n")
	assert.Contains(t, s.sync(0, "prune/other.csv"), "rows.csv: documents with the same ids have replaced 1")
}

func testFailures(t *testing.T, s shelf) {
	s.put("a.md", "Alder")
	s.put("rows.jsonl", `{"id":"r1","text":"Rowan"}`+"\n"+`{"id":"r2","text":"Rush"}`)
	s.put("rows.csv", "id,text\nc1,Cedar\n")
	s.sync(0, "failures")

	s.put("a.md", "")
	s.put("rows.jsonl", `{"id":"r1","text":"Rowan"}`+"\n"+`{"id":"r2","te`)
	s.put("rows.csv", "")
	s.put("caf\xe9.txt", "Soup")
	require.NoError(t, os.Symlink("nowhere", s.path("link.txt")))
	assert.Contains(t, s.sync(1, "--prune", "failures"), fmt.Sprintf("the name is not UTF-8; rename %q", s.path("caf\xe9.txt")))
	assert.Equal(t, "a.md! c1 caf\uFFFD.txt! link.txt! r1 r2 rows.csv! rows.jsonl!", s.listed())
	stored := s.documents("-c", "failures")
	for name, reason := range map[string]string{"a.md": "the file is empty", "rows.jsonl": "line 2", "link.txt": "no such file"} {
		assert.Contains(t, stored[s.path(name)].Error, reason)
	}
	assert.Len(t, s.matches("alder"), 1, "the old version stays")

	s.put("a.md", "Alder")
	s.put("rows.jsonl", `{"id":"r1","text":"Rowan"}`)
	s.remove("rows.csv")
	s.remove("link.txt")
	s.move("caf\xe9.txt", "café.txt")
	s.sync(0, "failures")
	assert.Equal(t, "a.md c1 café.txt r1 r2", s.listed(), "failures go without --prune, and documents stay")
}

func testOverlap(t *testing.T, s shelf) {
	s.put("a.md", "Alder")
	s.put("sub/b.md", "Birch")
	s.put("sub/c.md", "Cedar")
	s.put("sub/NOTES", "Nettle")
	s.put("sub2/d.md", "Damson")
	s.sync(0, "overlap/sub", "overlap/sub/NOTES")
	assert.Contains(t, s.sync(0, "--prune", "overlap"), "(2 unchanged).")
	s.remove("sub/c.md")
	s.remove("sub2")
	s.sync(0, "--prune", "overlap/sub")
	assert.Equal(t, "a.md sub/NOTES sub/b.md sub2/d.md", s.listed())

	s.sync(0, "--metadata", `{"year": 2020}`, "overlap/sub")
	assert.Equal(t, []string{s.path("sub/b.md")}, s.found("-c", s.name, "--filter", `{"year": 2020}`, "trees"))
	s.sync(0, "--label", "board", "overlap/sub")
	assert.Empty(t, s.matches("birch"))
	assert.Contains(t, s.sync(1, "overlap"), "b.md: left as it is, since it was ingested with --label")
	assert.Empty(t, s.matches("birch"))
	s.sync(0, "--force", "overlap")
	assert.Len(t, s.matches("birch"), 1)
}

// testSurvey sends sources that are only a part of their collection.
func testSurvey(t *testing.T, s shelf) {
	rows := func(from, to int, text string) string {
		table := []byte("id,text\n")
		for i := from; i < to; i++ {
			table = fmt.Appendf(table, "r%d,%s\n", i, text)
		}
		return string(table)
	}
	s.put("old.csv", rows(245, 255, "Rowan"))
	s.put("minutes.md", "Minutes")
	s.sync(0, "survey/old.csv")
	s.sync(0, "--label", "board", "--base-url", "https://example.com/", "survey/minutes.md")
	assert.Contains(t, s.sync(1, "survey/minutes.md"), "left as it is", "its source tells, though its id is another")

	s.put("new.csv", rows(0, 253, "Rush"))
	assert.Contains(t, s.sync(0, "survey/new.csv"), "old.csv: documents with the same ids have replaced 8")
	assert.Contains(t, s.sync(0, "survey/new.csv"), "(253 unchanged)")
	s.put("new.csv", rows(0, 250, "Rush"))
	assert.Contains(t, s.sync(0, "--prune", "survey/new.csv"), "pruned 3")
	assert.ElementsMatch(t, []string{"r253", "r254"}, s.matches("rowan"))
}

func testRepeatedIDs(t *testing.T, s shelf) {
	s.put("a.csv", "id,text\nx,Alder\ny,Yarrow\ny,Yew\n")
	s.put("b.csv", "id,text\nx,Birch\n")
	for range 2 {
		printed := s.sync(0, "--prune", "ids")
		assert.Contains(t, printed, `the id "y" is there more than once`)
		assert.Contains(t, printed, `the id "x" also came from `+s.path("a.csv"))
		assert.Equal(t, []string{"x"}, s.matches("birch"))
	}
	s.remove("b.csv")
	s.sync(0, "--prune", "ids")
	assert.Equal(t, []string{"x"}, s.matches("alder"))
}

func testTypes(t *testing.T, s shelf) {
	s.put("empty/.keep", "")
	assert.Contains(t, s.sync(0, "types/empty"), "the folder holds no documents")
	s.put("page", "<!DOCTYPE html><title>Kiln</title><p>It cools overnight.</p>")
	o := serve(t, map[string]string{"/rows.csv": "id,text\nr1,Rowan\n"}) // served as text/plain
	s.sync(0, "types/page", o.URL+"/rows.csv?download=1")
	assert.Equal(t, "page r1", s.listed())
	assert.Equal(t, "Kiln", s.documents("-c", s.name)[s.path("page")].Title)
}

func testWatch(t *testing.T, s shelf) {
	s.put("a.md", "Alder")
	s.put("old/b.md", "Birch")
	s.put("rows.csv", "id,text\nr1,Rowan\nr2,Rush\n")
	p := s.start("ingest", "-c", "watch", "--watch", "watch").awaitNote("Watching")
	s.await("a.md old/b.md r1 r2")

	s.move("a.md", "a.md~")
	s.put(".a.md.swp", "Swap")
	s.put("a.md.tmp", "Aspen")
	s.move("a.md.tmp", "a.md")
	s.move("old", "new")
	s.put("rows.csv", "id,text\nr2,Rush\n")
	s.put("empty.md", "")
	s.await("a.md empty.md! new/b.md r2")
	eventually(t, func() bool { return len(s.matches("aspen")) == 1 })

	s.remove("empty.md")
	s.put("new/c.md", "Cedar")
	s.ok("delete", "--wait", "-c", "watch", "r2")
	s.await("a.md new/b.md new/c.md r2")
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, p.exitCode())

	s.remove("new")
	s.start("ingest", "-c", "watch", "--watch", "watch")
	s.await("a.md r2")
}

func testCrawl(t *testing.T, s shelf) {
	elsewhere := serve(t, map[string]string{})
	o := serve(t, map[string]string{
		"/robots.txt": "User-agent: *\nDisallow: /docs/private\nSitemap: /maps.xml\nSitemap: " + elsewhere.URL + "/map.xml",
		"/maps.xml":   "<sitemapindex><sitemap><loc>/map.xml</loc></sitemap></sitemapindex>",
		"/map.xml":    "<urlset><url><loc>/docs/lone</loc></url><url><loc>/blog/</loc></url></urlset>",
		"/docs":       "301 /docs/",
		"/docs/": `<p>Home</p><nav><a href="a#top">A</a> <a href="private">P</a> <a href="/blog/">B</a> <a href="away">W</a>
			<a href="logo.png">L</a> <a href="broken">X</a> <a href="` + elsewhere.URL + `/docs/">E</a></nav>`,
		"/docs/a": `<p>Alder <a href="b">next</a></p>`, "/docs/b": "<p>Birch</p>", "/docs/lone": "<p>Larch</p>",
		"/docs/away": "302 " + elsewhere.URL + "/docs/away",
	})
	start := o.URL + "/docs"
	s.sync(0, "--crawl", start)
	require.Equal(t, "/docs/ /docs/a /docs/b /docs/lone", s.listed())
	asked, _ := o.change(nil)
	for _, path := range []string{"/docs/private", "/blog/", "/docs/logo.png"} {
		assert.NotContains(t, asked, path)
	}
	assert.Contains(t, s.sync(0, "--crawl", start), "(4 unchanged)")
	_, sent := o.change(nil)
	assert.Zero(t, sent)

	s.ok("delete", "--wait", "-c", s.name, start+"/b")
	s.sync(0, "--crawl", start)
	_, sent = o.change(map[string]string{"/docs/a": "500", "/docs/lone": "404"})
	assert.Equal(t, 1, sent, "the cache alone skips nothing")

	assert.Contains(t, s.sync(1, "--crawl", "--prune", "--max-pages", "6", start), "limit of 6 pages")
	assert.Equal(t, "/docs/ /docs/a! /docs/b /docs/lone", s.listed())
	s.sync(1, "--crawl", "--prune", start)
	assert.Equal(t, "/docs/ /docs/a! /docs/b", s.listed())

	o.change(map[string]string{"/docs/": "404", "/docs/a": "404", "/docs/b": "404", "/map.xml": "404"})
	s.sync(1, "--crawl", "--prune", start)
	o.change(map[string]string{"/docs/": "<p>Back soon</p>"})
	assert.Contains(t, s.sync(0, "--crawl", "--prune", start), "no other pages any more")
	assert.Equal(t, "/docs/ /docs/a! /docs/b", s.listed())

	asked, _ = elsewhere.change(nil)
	assert.Empty(t, asked)
}

func testFeed(t *testing.T, s shelf) {
	feed := func(guid string) map[string]string {
		return map[string]string{"/news": `<?xml version="1.0"?><rss><channel><item><guid>` + guid + `</guid><title>Ferry</title></item></channel></rss>`}
	}
	o := serve(t, feed("g1"))
	s.start("ingest", "-c", "feed", "--watch", "--every", "50ms", o.URL+"/news")
	s.await("g1")
	o.change(map[string]string{"/news": "503"})
	s.await("/news! g1")
	o.change(feed("g2"))
	s.await("g1 g2")
	assert.Equal(t, "Ferry", s.documents("-c", "feed")["g1"].Title)
}

func testStream(t *testing.T, s shelf) {
	command := exec.CommandContext(t.Context(), binary, "ingest", "-c", "stream", "-")
	var printed output
	command.Env, command.Stderr, command.WaitDelay = s.env, &printed, time.Second
	input, err := command.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	_, err = io.WriteString(input, `{"id":"s1","text":"Sorrel"}`+"\n"+`{"id":"half","te`)
	require.NoError(t, err)
	s.await("s1")
	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.NoError(t, command.Wait(), printed.String())
	assert.Contains(t, printed.String(), "Accepted 1 document.")
}

func TestIngestSaysWhatItWaitsFor(t *testing.T) {
	s := external(t)
	p := s.start("ingest", "--wait", s.write("a.md", "Alder")).awaitNote("Waiting for the ingest role")
	s.start("worker", "ingest", "grouper")
	p.awaitNote("Waiting for the embedder role")
	s.start("worker", "embedder")
	assert.Zero(t, p.exitCode())
}
