// Package source lists what the places where people keep documents hold: files, folders, URLs and sites.
// Only the command line uses it; no worker opens a path or fetches a URL that a message names.
package source

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/gabriel-vasile/mimetype"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/parse"
)

// JSONL is the content type of standard input.
const JSONL = "application/x-ndjson"

// Source is a file, a folder, a URL or a site.
type Source interface {
	// Scan lists the items, and then those that have left. An item can be opened until the next is asked for.
	// Skipped counts what is passed over.
	Scan(ctx context.Context, known Known, skipped *Skipped) iter.Seq[Item]
	// Prefixes has the starts of all the items' names and ids, or is nil if they cannot be foreseen.
	Prefixes() []string
	// Wait returns when it is time to scan again, or ctx ends.
	Wait(ctx context.Context)
}

// Known is what a collection already has.
type Known interface {
	// Holds reports whether the item is stored whole, as it was at the stamp.
	Holds(name, stamp string) bool
	// Items lists the names of the stored items that start with prefix, in order.
	Items(prefix string) []string
	// Failures lists the ids that start with prefix and stand only for a failure, in order.
	Failures(prefix string) []string
}

// Reader opens sources, all with the same settings.
type Reader struct {
	BaseURL string // replaces the folder's part of a file's id
	Watch   bool   // the source will be scanned again, so a file that is being written can wait

	Every    time.Duration // between two scans of a URL
	Cache    string        // the folder that keeps validators and links between runs
	Crawl    bool          // a URL is the start of a site
	Scope    string        // the path that a crawl stays below; empty means the start's folder
	MaxPages int           // the most addresses that a crawl asks for
	Delay    time.Duration // between a crawl's requests
}

// Open names a source. Nothing is read until it is scanned.
func (r Reader) Open(name string) (Source, error) {
	if !isURL(name) {
		return newFiles(name, r), nil
	}
	w, err := newWeb(name, r)
	if err == nil && r.Crawl {
		return &site{w}, nil
	}
	return w, err
}

// Item is one file or page, which holds one document or many.
type Item struct {
	Name        string // its path or address, the same through whichever folder or site it is reached
	ID          string // of its document, and of its failure; empty where a failure is not worth listing
	ContentType string // empty if only the content can tell
	Stamp       string // changes whenever the content does; empty if nothing shows that

	Open     func() (io.ReadCloser, error)
	Changed  func() bool // since it was stamped; nil if that cannot happen
	Optional bool        // nobody named it, so it may turn out to be no document at all

	Err  error // why it cannot be read
	Gone bool  // it has left the source
}

// Records reads the item.
func (it Item) Records(fields parse.Options) iter.Seq2[api.Record, error] {
	return func(yield func(api.Record, error) bool) {
		opened, err := it.Open()
		if err != nil {
			yield(api.Record{}, err)
			return
		}
		defer opened.Close()
		body := bufio.NewReader(opened)
		if it.ContentType == "" {
			head, _ := body.Peek(body.Size()) // an error comes again at the first read
			it.ContentType, _ = parse.ContentType(mimetype.Detect(head).Extension())
		}
		for record, err := range parse.Records(it.ID, it.ContentType, body, fields) {
			if record.ID == it.ID && isURL(it.ID) {
				record.URL = it.ID
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// IsFeed reports whether the item shows only the latest of its entries.
func (it Item) IsFeed() bool {
	media, _, _ := strings.Cut(strings.ToLower(it.ContentType), ";")
	return strings.HasSuffix(strings.TrimSpace(media), "xml") && !strings.Contains(media, "xhtml")
}

// Warning is an [Item]'s Err that is worth knowing, but is no failure.
type Warning struct{ error }

func warning(name, format string, args ...any) Item {
	return Item{Name: name, Err: Warning{fmt.Errorf(format, args...)}}
}

func isURL(source string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(source), "://")
	return found && (scheme == "http" || scheme == "https")
}
