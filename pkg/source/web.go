package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/pkg/parse"
	"github.com/sheaf/sheaf/pkg/wait"
)

const agent = "Sheaf"

// web is one URL. Its document's id is the address that it was found at, where its relative links resolve.
type web struct {
	Reader
	address *url.URL // with any password, which is never stored or shown
	client  *http.Client
}

func newWeb(address string, r Reader) (*web, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("a source is not a valid URL: %w", errors.Unwrap(err))
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = time.Minute
	client := &http.Client{Transport: transport, Timeout: 10 * time.Minute}
	if r.Crawl {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return &web{Reader: r, address: u, client: client}, nil
}

func (w *web) Wait(ctx context.Context) { wait.For(ctx, w.Every) }

// Prefixes cannot be foreseen, since an address may redirect.
func (w *web) Prefixes() []string { return nil }

func (w *web) Scan(ctx context.Context, known Known, _ *Skipped) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		name := canonical(w.address)
		last := w.recall(name, known)
		response, err := w.get(ctx, w.address, last)
		if err != nil {
			yield(Item{Name: name, ID: name, Err: err})
			return
		}
		defer response.Body.Close()
		switch {
		case response.StatusCode == http.StatusNotModified && last.Stamp != "":
			yield(Item{Name: name, ID: name, Stamp: last.Stamp})
		case response.StatusCode != http.StatusOK:
			yield(Item{Name: name, ID: name, Err: refusal(response)})
		default:
			item, seen := describe(response), visitOf(response)
			if item.Name = name; seen.ETag != "" || seen.Modified != "" {
				seen.Stamp = fmt.Sprintln(item.ID, seen.ETag, seen.Modified)
			}
			item.Stamp = seen.Stamp
			w.remember(name, seen)
			if yield(item) && item.ID != name {
				yield(Item{ID: name, Gone: true}) // a failure from before it was found
			}
		}
	}
}

func (w *web) get(ctx context.Context, u *url.URL, last visit) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	for name, value := range map[string]string{"User-Agent": agent, "If-None-Match": last.ETag, "If-Modified-Since": last.Modified} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := w.client.Do(request)
	return response, errors.Unwrap(err) // without the address, which the item names
}

func refusal(response *http.Response) error {
	return fmt.Errorf("the server answered %s", response.Status)
}

// describe makes an item of a response. Servers give a vague type to a file that they do not know, so its name decides.
func describe(response *http.Response) Item {
	id, contentType := canonical(response.Request.URL), response.Header.Get("Content-Type")
	media, parameters, _ := mime.ParseMediaType(contentType)
	if slices.Contains([]string{"", "text/plain", "application/octet-stream", "binary/octet-stream", "application/gzip", "application/x-gzip"}, media) {
		if byName, ok := parse.ContentType(response.Request.URL.Path); ok {
			contentType = mime.FormatMediaType(byName, parameters)
		} else if media != "text/plain" {
			contentType = ""
		}
	}
	return Item{Name: id, ID: id, ContentType: contentType, Open: func() (io.ReadCloser, error) { return response.Body, nil }}
}

// canonical spells an address one way, without its password and fragment.
func canonical(address *url.URL) string {
	u := *address
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	u.User, u.Path, u.Fragment = nil, cmp.Or(u.Path, "/"), ""
	return u.String()
}

// visit is what it takes to ask whether an address has changed, and to go on if it has not.
type visit struct {
	ETag, Modified, Stamp string
	Links                 []string
}

func visitOf(response *http.Response) visit {
	return visit{ETag: response.Header.Get("ETag"), Modified: response.Header.Get("Last-Modified")}
}

// recall returns the last visit, but only while the collection holds what that visit found.
func (w *web) recall(name string, known Known) (last visit) {
	data, err := os.ReadFile(w.cached(name))
	if err != nil || json.Unmarshal(data, &last) != nil || !known.Holds(name, last.Stamp) {
		return visit{}
	}
	return last
}

func (w *web) remember(name string, v visit) {
	data, err := json.Marshal(v)
	if err = cmp.Or(err, os.MkdirAll(w.Cache, 0o700), os.WriteFile(w.cached(name), data, 0o600)); err != nil {
		slog.Debug("could not cache a visit, so the address will be fetched whole again", "error", err)
	}
}

func (w *web) cached(name string) string {
	return filepath.Join(w.Cache, fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, name, w.Crawl))))
}
