package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sheaf/sheaf/internal/node"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/filter"
)

// questionFlags are shared by search and ask.
type questionFlags struct {
	collectionFlag
	Preset   string   `enum:"${presets}" default:"${preset}" placeholder:"P" help:"One of ${enum} (default: ${default})."`
	K        *int     `short:"k" placeholder:"N" help:"How many passages, or units under longrag (default: the preset's, usually 10)."`
	Filter   string   `placeholder:"JSON" help:"Only documents whose metadata match, as in {\"year\": {\"$$gte\": 2020}}."`
	Options  string   `placeholder:"JSON" help:"Options that override the preset's, as in {\"min_score\": 0.5}."`
	Explain  bool     `help:"Show how each candidate was found and ranked, and why it was kept or cut."`
	JSON     bool     `help:"Print one JSON object a line."`
	Batch    string   `placeholder:"FILE" help:"Take the questions from JSONL of id, text and any filter or options, or - for standard input."`
	Question []string `arg:"" optional:"" help:"The question."`
}

type searchCommand struct{ questionFlags }

func (c searchCommand) Run(ctx context.Context, a app) error {
	q, needs, err := c.question(api.Search)
	if err != nil {
		return err
	}
	return a.Visit(ctx, needs, func(ctx context.Context) error { return c.answer(ctx, a, q) })
}

type askCommand struct {
	questionFlags
	Docs string `placeholder:"PATH" help:"Answer from this folder, which is first brought up to date in a collection of its own."`
}

func (c askCommand) Run(ctx context.Context, a app) error {
	q, needs, err := c.question(api.Ask)
	if err != nil {
		return err
	}
	return c.visit(ctx, a, needs, func(ctx context.Context, flags questionFlags) error { return flags.answer(ctx, a, q) })
}

// visit does some work on the collection that the flags name, or on that of the folder.
func (c askCommand) visit(ctx context.Context, a app, needs node.Needs, work func(context.Context, questionFlags) error) error {
	if c.Docs == "" {
		return a.Visit(ctx, needs, func(ctx context.Context) error { return work(ctx, c.questionFlags) })
	}
	if c.Collection != api.DefaultCollection {
		return errors.New("--docs keeps a collection of its own, so it cannot be used with -c")
	}
	folder, err := openFolder(c.Docs)
	if err != nil {
		return err
	}
	c.Collection, needs.Embedder = folder.collection, true
	return a.Visit(ctx, needs, func(ctx context.Context) error {
		if err := folder.sync(ctx, a); err != nil {
			return err
		}
		return work(ctx, c.questionFlags)
	})
}

// question checks the flags before anything is started, and says which models they call for.
func (f questionFlags) question(mode api.Mode) (api.Question, node.Needs, error) {
	q, needs, err := f.template(mode)
	switch {
	case err != nil:
	case f.Batch == "":
		err = q.Validate()
	case len(f.Question) > 0:
		err = errors.New("give a question or --batch, not both")
	}
	return q, needs, err
}

// template is [questionFlags.question] for a question that may have no text yet.
func (f questionFlags) template(mode api.Mode) (q api.Question, needs node.Needs, err error) {
	if f.Options != "" {
		if err := json.Unmarshal([]byte(f.Options), &q); err != nil {
			return q, needs, fmt.Errorf("--options: %w", err)
		}
	}
	q.Text, q.Mode = strings.Join(f.Question, " "), mode
	if q.Preset == "" || f.Preset != api.DefaultPreset { // the flag's default gives way to a preset among the options
		q.Preset = f.Preset
	}
	if f.K != nil {
		if q.K = *f.K; q.K < 1 {
			return q, needs, fmt.Errorf("-k is %d; it must be from 1 to %d", q.K, api.MaxK)
		}
	}
	if f.Explain {
		q.Explain = &f.Explain
	}
	if q.Filter, err = filter.Both(q.Filter, json.RawMessage(f.Filter)); err != nil {
		return q, needs, err
	}
	options, err := q.Resolve()
	return q, node.Needs{Embedder: api.On(options.Dense), Reranker: api.On(options.Rerank), Reader: mode == api.Ask}, err
}

func (f questionFlags) answer(ctx context.Context, a app, q api.Question) error {
	if f.Batch != "" {
		return f.answerBatch(ctx, a, q)
	}
	_, err := f.answerOne(ctx, a, q)
	return err
}

// answerOne prints the answer to one question: for a person, while it is written.
func (f questionFlags) answerOne(ctx context.Context, a app, q api.Question) (answer api.Answer, err error) {
	live := liveText{terminal: a.terminal}
	if f.JSON || q.Mode == api.Search {
		answer, err = a.Client.Ask(ctx, f.Collection, q)
	} else {
		answer, err = a.Client.Stream(ctx, f.Collection, q, live.write)
	}
	shown := live.end()
	if err != nil {
		return answer, err
	}
	if answer.Reading != nil && answer.Extractive && a.LLM.URL != "" {
		answer.Warnings = append(answer.Warnings, "the running Sheaf has no LLM; the LLM settings count where the workers are started")
	}
	if f.JSON {
		return answer, a.json(answer)
	}
	a.show(answer, shown)
	return answer, nil
}
