package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

// village is a unit of three linked documents, two copies of one note, and a document of several chunks.
func village(t *testing.T) []string {
	var log strings.Builder
	for day := range 200 {
		fmt.Fprintf(&log, "On day %d the lock passed %d barges. ", day, day+1000)
		if day == 100 {
			log.WriteString("A heron nested on the gate. ")
		}
	}
	text, err := json.Marshal(log.String())
	require.NoError(t, err)
	return []string{
		`{"id":"mill","title":"Alder Mill","text":"Alder Mill made paper. It was founded by Ada Marsh, and closed in 1958.","links":["ada","wages"]}`,
		`{"id":"ada","title":"Ada Marsh","text":"Ada Marsh was born in Tenby."}`,
		`{"id":"wages","title":"Wages","text":"A hand earned nine shillings.","metadata":{"private":true}}`,
		`{"id":"ferry","title":"Ferry","text":"The ferry leaves at noon from the north pier."}`,
		`{"id":"copy","title":"Timetable","text":"The ferry leaves at noon from the north pier."}`,
		`{"id":"pump","text":"水泵每周检查一次。阀门每年更换。"}`,
		`{"id":"lock","text":` + string(text) + `}`,
	}
}

func documentsOf(answer api.Answer) (ids []string) {
	for _, r := range answer.Results {
		ids = append(ids, r.DocumentID)
	}
	return ids
}

const aboutTheMill = `"history":[{"role":"user","content":"What did Alder Mill make?"},{"role":"assistant","content":"Paper."}]`

func TestReadingWithoutAnLLM(t *testing.T) {
	s := running(t)
	s.ingest(village(t)...)

	t.Run("a follow-up borrows its subject", func(t *testing.T) {
		answer := s.query("ask", "--explain", "--options", "{"+aboutTheMill+"}", "When did it close?")
		assert.Equal(t, []string{"When did Alder Mill close?"}, answer.Explain.Searches)
		assert.Equal(t, "1958", answer.ShortAnswer)
	})
	t.Run("a chat remembers", func(t *testing.T) {
		chat := exec.CommandContext(t.Context(), binary, "chat")
		chat.Env, chat.Stdin = s.env, strings.NewReader("What did Alder Mill make?\r\n\r\nWhen did it close?")
		printed, err := chat.Output()
		require.NoError(t, err)
		assert.Regexp(t, `(?ms)\Apaper$.+^1958$`, string(printed))
	})
	t.Run("an option that needs one is refused", func(t *testing.T) {
		assert.Contains(t, s.fails("search", "--options", `{"hyde":true}`, "mill"), "hyde cannot work without an LLM")
	})
	t.Run("longrag gives whole units within the scope", func(t *testing.T) {
		for _, command := range []string{"search", "ask"} {
			args := []string{command, "--preset", "longrag", "-k", "1", "What did Alder Mill make?"}
			assert.Equal(t, []string{"mill", "ada", "wages"}, documentsOf(s.query(args...)))
			assert.Equal(t, []string{"mill", "ada"}, documentsOf(s.query(append(args, "--filter", `{"private":{"$ne":true}}`)...)))
		}
	})
	t.Run("a unit too large gives a window", func(t *testing.T) {
		answer := s.query("ask", "--preset", "longrag", "-k", "1", "--explain", "--options", `{"budget":900}`, "What nested on the gate?")
		require.Len(t, answer.Results, 1)
		assert.Greater(t, len(answer.Results[0].ChunkIDs), 2)
		assert.Contains(t, answer.Results[0].Text, "heron")
		assert.NotContains(t, answer.Results[0].Text, "day 0 ")
		assert.LessOrEqual(t, answer.Explain.PackedTokens, 900)
		assert.Equal(t, 1, answer.LeftOut.CutUnits)
		assert.Contains(t, answer.ShortAnswer, "heron")
	})
	t.Run("a passage widens only when all of its section fits", func(t *testing.T) {
		ask := func(options string) api.Result {
			return s.query("ask", "-k", "1", "--options", options, "What nested on the gate?").Results[0]
		}
		assert.Empty(t, ask(`{"budget":900}`).ChunkIDs)
		assert.Equal(t, 200, strings.Count(ask(`{"first_token_seconds":5,"prefill":{"tokens_per_second":1000}}`).Text, "barges"))
	})
	t.Run("every candidate is explained", func(t *testing.T) {
		explanation := s.query("ask", "-k", "3", "--explain", "--options", `{"budget":40}`, "When does the ferry pass the lock at noon?").Explain
		var outcomes []api.Outcome
		for _, c := range explanation.Candidates {
			outcomes = append(outcomes, c.Outcome)
		}
		assert.ElementsMatch(t, []api.Outcome{api.Packed, api.Duplicate, api.OverBudget}, outcomes[:3])
		assert.Equal(t, api.BeyondK, outcomes[3])
		best := explanation.Candidates[0]
		assert.True(t, best.Keyword != nil && best.Dense != nil && best.Rerank != nil && best.FusedRank > 0)
		assert.Regexp(t, `RERANK +OUTCOME(.|\n)+returned +Ferry`, s.ok("search", "--explain", "ferry").stdout.String())
	})
	t.Run("a question without words gets no answer", func(t *testing.T) {
		for _, question := range []string{"?!", "\u200b"} {
			assert.False(t, s.query("ask", "--preset", "dense", "--filter", `{"$id":"ada"}`, question).Known)
		}
	})
	t.Run("a caption's number alone is no answer", func(t *testing.T) {
		s.ok("ingest", "--wait", "-c", "parts", s.write("parts.md", "# 37.50. mill_parts\n\nThe table mill_parts lists the parts.\n\nTable 37.48. mill_parts Columns\n"))
		assert.Regexp(t, `^\D+$`, s.query("ask", "-c", "parts", "mill_parts columns").ShortAnswer)
		assert.Contains(t, s.query("ask", "-c", "parts", "Which table number has the mill_parts columns?").ShortAnswer, "37.")
	})
	t.Run("the options may name the preset", func(t *testing.T) {
		assert.Equal(t, []string{"ada"}, s.found("--options", `{"preset":"keyword"}`, "Tenby"))
	})
	t.Run("another language gets a sentence", func(t *testing.T) {
		answer := s.query("ask", "阀门多久更换？")
		assert.Equal(t, "阀门每年更换。 [1]", answer.Text)
	})
	t.Run("the answer is streamed in one piece", func(t *testing.T) {
		var pieces []string
		answer, err := s.sdk().Stream(t.Context(), "default", api.Question{Text: "Where was Ada Marsh born?"}, func(p string) { pieces = append(pieces, p) })
		require.NoError(t, err)
		assert.Equal(t, []string{answer.Text}, pieces)
	})
}

func TestPlanningWithAnLLM(t *testing.T) {
	llm := newScriptedLLM(t)
	s := running(t, llm.env...)
	s.ingest(village(t)...)
	// answers scripts a reply for the prompts that hold a phrase.
	answers := func(replies ...string) {
		llm.script(func(prompt string) string {
			for pair := range slices.Chunk(replies, 2) {
				if strings.Contains(prompt, pair[0]) {
					return pair[1]
				}
			}
			return ""
		})
	}
	const judge = "Decide whether"

	t.Run("deep takes every step", func(t *testing.T) {
		answers("Rewrite the last", "Where was the founder of Alder Mill born?", "Reword the", "What is the birthplace of the mill's founder?",
			"Write two or three", "She was born by the sea.", judge, "SEARCH: Where was Ada Marsh born?",
			"Long answer:", "Tenby.", "numbered passages", "She was born in Tenby [1][2].")
		answer := s.query("ask", "--preset", "deep", "--explain", "--options", `{"adaptive":false,`+aboutTheMill+"}", "Where was its founder born?")
		assert.Equal(t, []string{"Where was the founder of Alder Mill born?", "What is the birthplace of the mill's founder?", "Where was Ada Marsh born?"},
			answer.Explain.Searches)
		assert.Equal(t, "She was born by the sea.", answer.Explain.Hypothetical)
		assert.Equal(t, 1, answer.Explain.Hops, "a search that was made already ends the hops")
		assert.Subset(t, documentsOf(answer), []string{"mill", "ada"})
		assert.Equal(t, "Tenby", answer.ShortAnswer)
	})
	t.Run("hops end at the cap", func(t *testing.T) {
		llm.script(func(string) string { return fmt.Sprintf("SEARCH: Who ran lock %d?", len(llm.heard())) })
		assert.Equal(t, 2, s.query("search", "--explain", "--options", `{"hops":2}`, "Who painted the chapel?").Explain.Hops)
		assert.Len(t, llm.heard(), 2)
	})
	t.Run("a plain question pays for no hop", func(t *testing.T) {
		answers(judge, "SEARCH: Who ran the lock?")
		s.query("search", "--options", `{"hops":2}`, "When does the ferry leave?")
		assert.Empty(t, llm.heard())
	})
	t.Run("a failing step falls back", func(t *testing.T) {
		answers()
		answer := s.query("search", "--preset", "deep", "--options", "{"+aboutTheMill+"}", "When did it close?")
		assert.Equal(t, "mill", answer.Results[0].DocumentID)
		assert.Contains(t, strings.Join(answer.Warnings, "\n"), "did not rewrite the follow-up")
	})
	t.Run("a slow step is dropped, unless the question is queued", func(t *testing.T) {
		release := make(chan struct{})
		llm.script(func(string) string { <-release; return "It leaves at noon." })
		c := s.sdk()
		q := api.Question{Text: "When does the ferry leave?", Mode: api.Search, TimeoutMS: 8000}
		q.HyDE, q.Explain = new(true), new(true)
		ids, err := c.Submit(t.Context(), "default", q)
		require.NoError(t, err)
		hurried, err := c.Ask(t.Context(), "default", q)
		close(release)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(hurried.Warnings, "\n"), "too slow")
		queued, err := c.Await(t.Context(), "default", ids[0])
		require.NoError(t, err)
		assert.Equal(t, "It leaves at noon.", queued.Explain.Hypothetical)
	})
	t.Run("the streamed text is the answer", func(t *testing.T) {
		llm.says("The ferry leaves at noon [9] from the north pier [1].")
		printed := s.ok("ask", "-k", "1", "When does the ferry leave?").stdout.String()
		assert.True(t, strings.HasPrefix(printed, "The ferry leaves at noon from the north pier [1].\n\n[1] "), printed)
	})
	t.Run("it is given text that the cross-encoder cannot read", func(t *testing.T) {
		llm.says("Once a year [1].")
		assert.True(t, s.query("ask", "--filter", `{"$id":"pump"}`, "How often is the valve replaced?").Known)
	})
}
