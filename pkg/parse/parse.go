// Package parse reads files into records, and records into documents. docs/formats.md describes each format.
package parse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/doc"
	"github.com/sheaf/sheaf/pkg/parse/internal/build"
)

// timeLimit keeps a file that a parser cannot finish from holding up the others for ever.
const timeLimit = 15 * time.Minute

var (
	errNoText  = errors.New("no text found")
	errTooSlow = fmt.Errorf("the limit is %.0f minutes; split the file", timeLimit.Minutes())
)

// Document parses a record's Content, or else its Text. The record's title and metadata win over the file's,
// and links resolve against its URL, or else its ID. A parser's panic is an error. When ctx ends or the time
// limit passes, Document returns at once.
func Document(ctx context.Context, record api.Record) (doc.Document, error) {
	return guard(ctx, func(ctx context.Context) (doc.Document, error) { return document(ctx, record) })
}

func panicked(cause any) error { return fmt.Errorf("the parser failed on this document: %v", cause) }

// guard keeps a parser that panics or hangs from taking its caller along.
func guard(ctx context.Context, parse func(context.Context) (doc.Document, error)) (doc.Document, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTooSlow)
	defer cancel()
	var parsed doc.Document
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = panicked(cause)
			}
			done <- err
		}()
		parsed, err = parse(ctx)
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return parsed, err
		}
	case <-ctx.Done():
	}
	return doc.Document{}, fmt.Errorf("parsing did not finish: %w", context.Cause(ctx))
}

func document(ctx context.Context, record api.Record) (doc.Document, error) {
	b := &build.Builder{Location: build.Locate(record.ID, record.URL)}
	if err := parseBody(ctx, b, record); err != nil {
		return doc.Document{}, err
	}
	d := b.Finish()
	d.Title = cmp.Or(build.Line(record.Title), build.Line(d.Title))
	if len(d.Blocks) == 0 {
		if len(record.Content) > 0 || build.Line(record.Title) == "" {
			return doc.Document{}, errNoText
		}
		d.Blocks = []doc.Block{{Kind: doc.Paragraph, Text: d.Title}}
	}
	if d.Title == "" && len(record.Content) > 0 {
		d.Title = fileName(record.ID)
	}
	metadata := map[string]any{}
	maps.Copy(metadata, d.Metadata)
	maps.Copy(metadata, record.Metadata)
	var err error
	d.Metadata, err = cleanMetadata(metadata)
	return d, err
}

func parseBody(ctx context.Context, b *build.Builder, record api.Record) error {
	content, contentType := record.Content, record.ContentType
	isFile := len(content) > 0
	name := ""
	if isFile {
		name = record.ID
	}
	f, err := formatOf(name, contentType)
	switch {
	case err != nil:
		return err
	case f.parse == nil:
		return fmt.Errorf("%s holds many records, not one document; send each record by itself, or use sheaf ingest", f.types[0])
	case !isFile && record.Text == "":
		return nil
	case !isFile:
		content, contentType = []byte(record.Text), f.types[0]+utf8Parameter
	case bytes.HasPrefix(content, []byte(gzipMagic)):
		if content, err = readDocument(bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return f.parse(ctx, b, content, contentType)
}

func fileName(id string) string {
	if u, err := url.Parse(id); err == nil && u.Host != "" {
		id = u.Host + u.Path
	}
	return build.Line(strings.TrimSuffix(path.Base(id), ".gz"))
}
