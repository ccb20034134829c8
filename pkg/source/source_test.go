package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stored is a collection that has these items, all out of date.
type stored []string

func (stored) Holds(string, string) bool { return false }
func (s stored) Items(string) []string   { return s }
func (stored) Failures(string) []string  { return nil }

func scan(t *testing.T, r Reader, name string, known stored) (read, gone []string, problems string) {
	r.Cache = t.TempDir()
	s, err := r.Open(name)
	require.NoError(t, err)
	for item := range s.Scan(t.Context(), known, &Skipped{}) {
		switch {
		case item.Err != nil:
			problems += fmt.Sprintln(item.Name, item.Err)
		case !item.Gone:
			read = append(read, item.ID)
		case item.Name != "":
			gone = append(gone, item.Name)
		}
	}
	return read, gone, problems
}

func TestAnUnreadableFolderHidesItsFilesFromPruning(t *testing.T) {
	dir, err := Path(t.TempDir())
	require.NoError(t, err)
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	deep := strings.Repeat(strings.Repeat("d", 200)+"/", 21) // a path too long to list, even for the superuser
	require.NoError(t, root.MkdirAll(deep, 0o755))
	require.NoError(t, root.WriteFile("a.md", []byte("Alder"), 0o644))

	read, gone, problems := scan(t, Reader{}, dir, stored{dir + "/" + deep + "b.md", dir + "/c.md"})
	assert.Equal(t, []string{dir + "/a.md"}, read)
	assert.Equal(t, []string{dir + "/c.md"}, gone)
	assert.Contains(t, problems, "too long")
}

func TestASuddenlyEmptySubfolderIsNotPruned(t *testing.T) {
	dir, err := Path(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, errors.Join(os.Mkdir(dir+"/mount", 0o755), os.Mkdir(dir+"/single", 0o755), os.WriteFile(dir+"/a.md", []byte("Alder"), 0o644)))
	known := stored{dir + "/mount/b.md", dir + "/mount/deep/c.md", dir + "/single/d.md"}

	_, gone, problems := scan(t, Reader{}, dir, known)
	assert.Equal(t, []string{dir + "/single/d.md"}, gone)
	assert.Contains(t, problems, dir+"/mount the folder is suddenly empty")

	require.NoError(t, os.Remove(dir+"/mount"))
	_, gone, _ = scan(t, Reader{}, dir, known)
	assert.ElementsMatch(t, known, gone)
}

func TestOnlyAPagesFirstBaseCounts(t *testing.T) {
	page := &url.URL{Scheme: "http", Host: "example.com", Path: "/"}
	assert.Equal(t, []string{"http://example.com/a/x"}, pageLinks(page, "text/html", []byte(`<base href="a/"><base href="b/"><a href="x">`)))
}

func TestAWatchHoldsBackWhatIsStillChanging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatcher(true)
		w.start.Do(func() {}) // a share that sends no events
		rescan := func() {
			w.Wait(t.Context())
			w.begin(t.Context())
		}
		ahead := time.Now().Add(time.Hour) // and whose clock is wrong
		w.begin(t.Context())
		assert.False(t, w.settled("a", "half", ahead))
		assert.False(t, w.staysAway("b"))
		assert.False(t, w.staysAway("saved"))
		rescan()
		assert.False(t, w.settled("a", "whole", ahead))
		assert.True(t, w.staysAway("b"))
		rescan()
		assert.True(t, w.settled("a", "whole", ahead))
		assert.False(t, w.staysAway("saved"), "it was back in between")

		lines := 0
		for ; lines < 100 && !w.settled("log", fmt.Sprint(lines), time.Now()); lines++ {
			rescan()
		}
		assert.Equal(t, int(restless/quiet), lines)
	})
}

func TestAnEventBringsTheScanForward(t *testing.T) {
	dir, w := t.TempDir(), newWatcher(true)
	w.begin(t.Context())
	w.add(dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.md"), nil, 0o644))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	select {
	case <-w.wake:
	case <-ctx.Done():
		t.Fatal("no event arrived")
	}
}

func TestCrawl(t *testing.T) {
	crawl := func(t *testing.T, handle http.HandlerFunc) (read []string, problems string) {
		server := httptest.NewServer(handle)
		defer server.Close()
		read, _, problems = scan(t, Reader{Crawl: true, MaxPages: 30}, strings.Replace(server.URL, "//", "//jo:secret@", 1), nil)
		assert.NotContains(t, fmt.Sprint(read, problems), "secret")
		return read, problems
	}
	t.Run("an endless site ends at the limit", func(t *testing.T) {
		read, problems := crawl(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `<a href="next/">Next</a>`) })
		assert.Len(t, read, 30)
		assert.Contains(t, problems, "limit of 30 pages")
	})
	t.Run("a failing robots.txt allows nothing", func(t *testing.T) {
		read, problems := crawl(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/robots.txt", r.URL.Path)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		assert.Empty(t, read)
		assert.Contains(t, problems, "robots.txt: the server answered 503")
	})
	t.Run("a busy site is asked again", func(t *testing.T) {
		var asked atomic.Int32
		read, problems := crawl(t, func(w http.ResponseWriter, _ *http.Request) {
			if asked.Add(1)%2 == 1 {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, `<a href="index.html">Home</a>`)
		})
		assert.Len(t, read, 1, "and index.html is not a second page")
		assert.Empty(t, problems)
	})
	t.Run("a site that is down is left alone", func(t *testing.T) {
		_, problems := crawl(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/page") {
				w.WriteHeader(http.StatusBadGateway)
			}
			for n := range 20 {
				fmt.Fprintf(w, `<a href="/page%d">Page</a>`, n)
			}
		})
		assert.Equal(t, maxFailures, strings.Count(problems, "502 Bad Gateway"))
		assert.Contains(t, problems, "nothing is pruned")
	})
}

func FuzzLinks(f *testing.F) {
	f.Add([]byte(`<base href="/b/"><a href="//jo:pw@Example.com:80/a#top"><urlset><url><loc> /a </loc></url>`))
	f.Fuzz(func(t *testing.T, body []byte) {
		base := &url.URL{Scheme: "http", Host: "example.com", Path: "/"}
		pages, _ := sitemapLinks(base, body)
		for _, link := range append(pages, pageLinks(base, "text/html", body)...) {
			assert.NotContains(t, link, "#")
		}
	})
}

func TestAScanKeepsToThePrefixesThatWereForeseen(t *testing.T) {
	dir, err := Path(t.TempDir())
	require.NoError(t, err)
	current := dir + "/current"
	point := func(release string) {
		require.NoError(t, os.MkdirAll(dir+"/"+release, 0o755))
		require.NoError(t, os.WriteFile(dir+"/"+release+"/a.md", []byte("Alder"), 0o644))
		require.NoError(t, errors.Join(os.RemoveAll(current), os.Symlink(release, current)))
	}
	point("one")
	s, err := Reader{}.Open(current)
	require.NoError(t, err)
	assert.Contains(t, s.Prefixes(), dir+"/one")
	point("two")
	var read []string
	for range 2 {
		for item := range s.Scan(t.Context(), stored{}, &Skipped{}) {
			if !item.Gone {
				read = append(read, item.ID)
			}
		}
	}
	assert.Equal(t, []string{dir + "/one/a.md", dir + "/two/a.md"}, read)
}
