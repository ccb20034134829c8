package query

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/followup"
	"github.com/sheaf/sheaf/pkg/llm"
	"github.com/sheaf/sheaf/pkg/prompt"
	"github.com/sheaf/sheaf/pkg/stage"
)

// runPlanner admits interactive questions, and plans those of both lanes.
func (s *Service) runPlanner(ctx context.Context, slots int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Runner.Admit(ctx, s.Ready, s.plan, s.needsNoLLM) })
	group.Go(func() error { return s.Runner.Consume(ctx, stage.Planner, slots, nil, s.plan) })
	return group.Wait()
}

func (s *Service) needsNoLLM(e *stage.Envelope) bool {
	return s.LLM == nil || len(e.History) == 0 && len(e.Options.NeedLLM()) == 0
}

// plan decides what fusion searches for: at first, and again when a question comes back with its evidence.
func (s *Service) plan(ctx context.Context, e *stage.Envelope) error {
	if options := e.Options.NeedLLM(); s.LLM == nil && len(options) > 0 {
		return api.Errorf(api.Invalid, "%s cannot work without an LLM; set SHEAF_LLM_URL where the planner runs, or use the balanced preset as it is",
			strings.Join(options, ", "))
	}
	if len(e.Variants) > 0 {
		return s.hop(ctx, e)
	}
	steps, cancel := optional(ctx, e)
	defer cancel()
	if err := s.standAlone(steps, e); err != nil {
		return degrade(ctx, e, err, "the LLM did not rewrite the follow-up, so it was searched for without its help")
	}
	if err := degrade(ctx, e, s.paraphrase(steps, e), "the LLM gave no paraphrases, so the plain question was searched for"); err != nil {
		return err
	}
	return degrade(ctx, e, s.imagine(steps, e), "the LLM gave no hypothetical answer, so the plain question was searched for")
}

// standAlone sets the first variant: the question, with what it leaves to the history filled in.
func (s *Service) standAlone(ctx context.Context, e *stage.Envelope) error {
	question, rewrite := strings.TrimSpace(e.Question), e.Options.Rewrite
	e.Variants = []string{question}
	if len(e.History) == 0 || rewrite != nil && !*rewrite {
		return nil
	}
	e.Variants[0] = followup.Standalone(question, e.History)
	if s.LLM == nil {
		return nil
	}
	reply, err := s.consult(ctx, prompt.Standalone(question, e.History))
	if rewritten := prompt.ReadStandalone(reply, question); err == nil && rewritten != question {
		e.Variants[0] = rewritten
	}
	return err
}

func (s *Service) paraphrase(ctx context.Context, e *stage.Envelope) error {
	n := api.Count(e.Options.Paraphrases)
	if n == 0 {
		return nil
	}
	reply, err := s.consult(ctx, prompt.Paraphrases(e.Variants[0], n))
	e.Variants = append(e.Variants, prompt.ReadParaphrases(reply, e.Variants[0], n)...)
	return err
}

func (s *Service) imagine(ctx context.Context, e *stage.Envelope) error {
	if !api.On(e.Options.HyDE) || !api.On(e.Options.Dense) {
		return nil
	}
	reply, err := s.consult(ctx, prompt.Hypothetical(e.Variants[0]))
	e.Hypothetical = prompt.ReadHypothetical(reply)
	return err
}

// hop has the LLM read the evidence so far, and either settle for it or name the next search.
func (s *Service) hop(ctx context.Context, e *stage.Envelope) error {
	step, cancel := optional(ctx, e)
	defer cancel()
	question := e.Variants[0]
	evidence, _ := s.choose(e, min(budget(e), prompt.Room(s.LLM.Window(step), s.reserve(step), question, nil)))
	reply, err := s.consult(step, prompt.NextHop(question, promptPassages(stage.Alone(evidence))))
	search, enough := prompt.ReadNextHop(reply, question)
	if e.Settled = enough || slices.Contains(e.Variants, search); !e.Settled {
		e.Variants, e.Hop = append(e.Variants, search), e.Hop+1
	}
	return degrade(ctx, e, err, "the LLM did not judge the evidence, so no further hop was made")
}

// consult asks the LLM for a few lines.
func (s *Service) consult(ctx context.Context, messages []llm.Message) (string, error) {
	const replyTokens = 192
	select {
	case s.consulting <- struct{}{}:
		defer func() { <-s.consulting }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	limit := min(replyTokens, s.reserve(ctx))
	if llm.PromptTokens(messages)+limit > s.LLM.Window(ctx) {
		return "", fault.Permanent(errors.New("the question is too long for its window"))
	}
	return s.LLM.Chat(ctx, messages, limit, nil)
}

// optional bounds the LLM steps that an interactive question can do without, so that there is time left to answer it.
func optional(ctx context.Context, e *stage.Envelope) (context.Context, context.CancelFunc) {
	if e.Deadline.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Until(e.Deadline)/4)
}

// degrade turns the failure of an optional step into a warning. A queued question waits out an outage instead.
func degrade(ctx context.Context, e *stage.Envelope, err error, consequence string) error {
	if err == nil || ctx.Err() != nil || e.Deadline.IsZero() && !fault.IsPermanent(err) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it was too slow")
	}
	e.Warn("%s: %v", consequence, err)
	return nil
}
