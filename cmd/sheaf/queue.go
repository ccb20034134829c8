package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheaf/sheaf/internal/node"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/client"
	"github.com/sheaf/sheaf/pkg/parse"
)

type batchCommand struct {
	Submit  batchSubmitCommand  `cmd:"" help:"Queue a file of questions, and print the batch's id."`
	Status  batchStatusCommand  `cmd:"" help:"Show a batch's progress."`
	Collect batchCollectCommand `cmd:"" help:"Print a batch's answers in the file's order, as they come."`
	Cancel  batchCancelCommand  `cmd:"" help:"Give up a batch's unanswered questions."`
}

type batchSubmitCommand struct {
	collectionFlag
	Search  bool   `help:"Rank passages, and write no answers."`
	Preset  string `enum:"${presets}" default:"${preset}" placeholder:"P" help:"One of ${enum} (default: ${default})."`
	K       *int   `short:"k" placeholder:"N" help:"How many passages."`
	Filter  string `placeholder:"JSON" help:"Only documents whose metadata match."`
	Options string `placeholder:"JSON" help:"Options that override the preset's."`
	File    string `arg:"" help:"JSONL of id, text and any filter or options, or - for standard input."`
}

func (c batchSubmitCommand) Run(ctx context.Context, a app) error {
	questions, err := c.read()
	if err != nil {
		return err
	}
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		left, finish := a.countdown("Sending", len(questions))
		batch, err := a.Client.SubmitBatch(ctx, c.Collection, questions, left)
		finish()
		if err != nil {
			return err
		}
		a.print("%s", batch.ID)
		a.note("Queued %s. Get the answers with `sheaf batch collect -c %s %s`.", count(len(questions), "question"), c.Collection, batch.ID)
		return nil
	})
}

func (c batchSubmitCommand) read() (questions []api.Question, err error) {
	mode := api.Ask
	if c.Search {
		mode = api.Search
	}
	common, _, err := questionFlags{Preset: c.Preset, K: c.K, Filter: c.Filter, Options: c.Options, Batch: c.File}.question(mode)
	if err != nil {
		return nil, err
	}
	file, err := openQuestions(c.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for q, err := range parse.Questions(file, common) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.File, err)
		}
		if len(questions) == api.MaxBatch {
			return nil, fmt.Errorf("%s has more than %d questions, the limit of a batch", c.File, api.MaxBatch)
		}
		questions = append(questions, q)
	}
	if len(questions) == 0 {
		return nil, errors.New(c.File + " has no questions")
	}
	return questions, nil
}

type batchArgument struct {
	collectionFlag
	ID string `arg:"" help:"What sheaf batch submit printed."`
}

func (c batchArgument) visit(ctx context.Context, a app, command func(context.Context, *client.Batch) error) error {
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error { return command(ctx, a.Client.Batch(c.Collection, c.ID)) })
}

type batchStatusCommand struct {
	batchArgument
	JSON bool `help:"Print a JSON object."`
}

func (c batchStatusCommand) Run(ctx context.Context, a app) error {
	return c.visit(ctx, a, func(ctx context.Context, b *client.Batch) error {
		status, err := b.Status(ctx)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return a.json(status)
		}
		a.print("%s", describeBatch(status))
		return nil
	})
}

func describeBatch(b api.Batch) string {
	text := fmt.Sprintf("%d of %s done", b.Done, count(b.Total, "question"))
	switch {
	case b.Cancelled && b.Done < b.Total:
		return text + "; the rest are cancelled."
	case b.Queued < b.Total:
		return text + fmt.Sprintf("; only %d have been sent.", b.Queued)
	}
	return text + "."
}

type batchCancelCommand struct{ batchArgument }

func (c batchCancelCommand) Run(ctx context.Context, a app) error {
	return c.visit(ctx, a, func(ctx context.Context, b *client.Batch) error {
		status, err := b.Cancel(ctx)
		if err == nil {
			a.note("%s", describeBatch(status))
		}
		return err
	})
}

type batchCollectCommand struct {
	batchArgument
	Skip int `placeholder:"N" help:"Leave out the first answers, to go on where an earlier run stopped."`
}

func (c batchCollectCommand) Run(ctx context.Context, a app) error {
	return c.visit(ctx, a, func(ctx context.Context, b *client.Batch) error {
		status, err := b.Status(ctx)
		if err != nil {
			return err
		}
		show, finish := a.countdown("Answering", status.Total)
		defer finish()
		left, failed := status.Total-c.Skip, 0
		for answer, err := range b.Answers(ctx, c.Skip) {
			if err == nil {
				err = a.json(answer)
			}
			if err != nil {
				return err
			}
			if answer.Error != nil {
				failed++
			}
			left--
			show(left)
		}
		if unanswered := failed + max(left, 0); unanswered > 0 {
			return fmt.Errorf("%s got no answer; see the field \"error\"", count(unanswered, "question"))
		}
		return nil
	})
}
