package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/parse"
)

// answerBatch asks several questions at a time, and prints a line for each in the file's order.
func (f questionFlags) answerBatch(ctx context.Context, a app, template api.Question) error {
	file, err := openQuestions(f.Batch)
	if err != nil {
		return err
	}
	defer file.Close()
	// A batch loads the machine itself, and nobody waits for one answer, so none should be cut short.
	template.RerankBudgetMS = cmp.Or(template.RerankBudgetMS, api.MaxTimeoutMS)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The channel's room bounds the questions in flight: enough for every stage to have one waiting.
	pending := make(chan chan api.Answer, 4*runtime.GOMAXPROCS(0))
	go func() {
		defer close(pending)
		for q, err := range parse.Questions(file, template) {
			answer := make(chan api.Answer, 1)
			select {
			case pending <- answer:
				go func() { answer <- askOne(ctx, a, f.Collection, q, err) }()
			case <-ctx.Done():
				return
			}
		}
	}()

	var outcome error
	for next := range pending {
		answer := <-next
		if err := answer.Err(); api.HasCode(err, api.NotFound) || api.HasCode(err, api.Unauthorized) || api.HasCode(err, api.Forbidden) || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err) // every other question would fail alike
		} else if err != nil {
			a.problem(fmt.Errorf("%s: %w", strings.TrimSpace(f.Batch+" "+answer.ID), err))
			outcome = errReported
		}
		if err := a.json(answer); err != nil {
			return err
		}
	}
	return outcome
}

func openQuestions(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

// askOne always gives an answer: a failure is carried in it.
func askOne(ctx context.Context, a app, collection string, q api.Question, unreadable error) api.Answer {
	id := q.ID // the file's ids may be any text
	q.ID = ""
	answer, err := api.Answer{}, api.Refuse(unreadable)
	if err == nil {
		answer, err = a.Client.Ask(ctx, collection, q)
	}
	if err != nil {
		answer = api.FailedAnswer(q.Text, err)
	}
	answer.ID = id
	return answer
}
