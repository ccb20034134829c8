package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sheaf/sheaf/pkg/analyze"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/chunk"
	"github.com/sheaf/sheaf/pkg/doc"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/parse"
	"github.com/sheaf/sheaf/pkg/store"
)

// reading is part of every content hash. Raise it when the parsers or the chunker change their output,
// so that a document sent again is read again.
const reading = 1

// contentHash covers all that a revision is made from, but for the settings: a change of those is followed by [Service.rework].
func contentHash(r api.Record) ([]byte, error) {
	r.Version = nil
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode([]any{reading, r})
	hash.Write(r.Content)
	return hash.Sum(nil), err
}

// revise parses and chunks a record.
func (s *Service) revise(ctx context.Context, c store.Collection, r api.Record) (store.Revision, error) {
	cutter, err := s.cutter(ctx, c)
	if err != nil {
		return store.Revision{}, err
	}
	release, err := s.parsers.await(ctx, len(r.Content)+len(r.Text))
	if err != nil {
		return store.Revision{}, err
	}
	defer release()

	parsed, err := parse.Document(ctx, r)
	if err != nil {
		return store.Revision{}, cmp.Or(ctx.Err(), fault.Permanent(err))
	}
	return store.Revision{
		Title: parsed.Title, URL: r.URL, Source: r.Source, Metadata: parsed.Metadata, Labels: r.Labels,
		Warnings: parsed.Warnings, Blocks: parsed.Blocks, Links: links(r, parsed), Chunks: cutter.analyze(cutter.cut(parsed)),
	}, nil
}

// cutter makes chunks under a collection's settings.
type cutter struct {
	limit    int
	count    func(string) int
	analyzer *analyze.Analyzer
}

func (s *Service) cutter(ctx context.Context, c store.Collection) (cutter, error) {
	window, err := s.Models.Window(ctx, c.Fit)
	if err != nil {
		return cutter{}, fault.Outage(errors.New(err.Error())) // a missing model is not the document's fault
	}
	analyzer, err := analyze.New(c.Language)
	return cutter{min(window.Tokens, cmp.Or(c.ChunkTokens, window.Tokens)), window.Count, analyzer}, err
}

// cut returns a document's chunks, without their terms.
func (c cutter) cut(d doc.Document) (chunks []store.Chunk) {
	for _, piece := range chunk.Split(d, c.limit, c.count) {
		chunks = append(chunks, store.Chunk{
			Context: piece.Context, Text: piece.Text, Headings: piece.Headings,
			Start: piece.Start, End: piece.End, Page: piece.Page, Tokens: piece.Tokens,
		})
	}
	return chunks
}

// analyze fills in the chunks' terms.
func (c cutter) analyze(chunks []store.Chunk) []store.Chunk {
	for i, piece := range chunks {
		terms := c.analyzer.Index(chunk.Input(piece.Context, piece.Text))
		chunks[i].Terms, chunks[i].Length = terms.TSVector(), terms.Length
	}
	return chunks
}

func (c cutter) overflows(piece store.Chunk) bool {
	return c.count(chunk.Input(piece.Context, piece.Text)) > c.limit
}

// links are those of the text and those that the record declares, less any that no document could answer to.
func links(r api.Record, parsed doc.Document) []doc.Link {
	all := doc.Links(parsed.Blocks)
	for _, target := range r.Links {
		all = append(all, doc.Link{Kind: doc.Declared, Target: target})
	}
	return slices.DeleteFunc(all, func(link doc.Link) bool { return api.ValidateDocumentID(link.Target) != nil })
}
