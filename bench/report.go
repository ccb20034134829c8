package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/pkg/metrics"
)

// report holds all that a run found.
type report struct {
	Machine  string          `json:"machine"`
	Tuning   json.RawMessage `json:"tuning,omitempty"` // the tuned peer's, by its number of threads
	Figures  []figure        `json:"figures"`
	Targets  []target        `json:"targets"`
	Spreads  []spread        `json:"wide,omitempty"`
	Failures []string        `json:"failures,omitempty"`
	row      string          // that is running
}

// figure is one system's samples of one measure.
type figure struct {
	Row     string    `json:"row"`
	Measure string    `json:"measure"`
	System  string    `json:"system"`
	Median  float64   `json:"median"`
	P25     float64   `json:"p25"`
	P75     float64   `json:"p75"`
	P95     float64   `json:"p95"`
	NDCG    *float64  `json:"ndcg@10,omitempty"`
	Samples []float64 `json:"samples"`
}

// target is a claim, and whether the figures bear it out.
type target struct {
	Row   string  `json:"row"`
	Claim string  `json:"claim"`
	Value float64 `json:"value"`
	Bound string  `json:"bound"`
	Met   bool    `json:"met"`
}

// record keeps samples, with the nDCG@10 of each question if they are latencies of judged ones.
func (r *report) record(measure, system string, samples []float64, ndcg ...float64) figure {
	at := func(q float64) float64 { return metrics.Quantile(samples, q) }
	f := figure{r.row, measure, system, at(0.5), at(0.25), at(0.75), at(0.95), nil, samples}
	if len(ndcg) > 0 {
		f.NDCG = new(0.0)
		for _, score := range ndcg {
			*f.NDCG += score / float64(len(ndcg))
		}
	}
	log.Printf("%s: %s, %s: %s", r.row, measure, system, rounded(f.Median))
	r.Figures = append(r.Figures, f)
	return f
}

func (r *report) atLeast(claim string, value, bound float64) {
	r.Targets = append(r.Targets, target{r.row, claim, value, fmt.Sprintf("≥ %g", bound), value >= bound})
}

func (r *report) atMost(claim string, value, bound float64) {
	r.Targets = append(r.Targets, target{r.row, claim, value, fmt.Sprintf("≤ %g", bound), value <= bound})
}

func (r *report) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n| Row (size) | Claim | Measured | Target | |\n|---|---|---|---|---|\n", r.Machine)
	for _, t := range r.Targets {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", t.Row, t.Claim, rounded(t.Value), t.Bound, map[bool]string{true: "met", false: "**missed**"}[t.Met])
	}
	b.WriteString("\n| Row (size) | Measure | System | Median | Quartiles | Samples | nDCG@10 |\n|---|---|---|---|---|---|---|\n")
	for _, f := range r.Figures {
		ndcg := ""
		if f.NDCG != nil {
			ndcg = fmt.Sprintf("%.3f", *f.NDCG)
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s to %s | %d | %s |\n",
			f.Row, f.Measure, f.System, rounded(f.Median), rounded(f.P25), rounded(f.P75), len(f.Samples), ndcg)
	}
	b.WriteString(spreadTable(r.Spreads))
	if r.Tuning != nil {
		fmt.Fprintf(&b, "\nThe tuned peer's choices, by its number of threads: `%s`\n", r.Tuning)
	}
	for _, failure := range r.Failures {
		fmt.Fprintf(&b, "\nFailed: %s\n", failure)
	}
	return b.String()
}

// publish prints the report, and writes it to stem.md and stem.json.
func (r *report) publish(stem string) error {
	fmt.Print(r.markdown())
	data, err := json.Marshal(r)
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(stem), 0o755)); err != nil {
		return err
	}
	log.Printf("writing %s.md and .json", stem)
	return cmp.Or(os.WriteFile(stem+".md", []byte(r.markdown()), 0o644), os.WriteFile(stem+".json", data, 0o644))
}

// rounded gives three significant digits, or all those of a large whole number.
func rounded(x float64) string {
	if x >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func (b *bench) describeMachine(ctx context.Context) error {
	var postgres, pgvector string
	err := b.sql.QueryRow(ctx, `SELECT current_setting('server_version'), default_version FROM pg_available_extensions WHERE name = 'vector'`).
		Scan(&postgres, &pgvector)
	load, unread := os.ReadFile("/proc/loadavg")
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	flags := strings.Fields(procField("cpuinfo", "flags"))
	vectors := slices.DeleteFunc([]string{"avx2", "avx512f", "avx512_vnni", "amx_int8"}, func(f string) bool { return !slices.Contains(flags, f) })
	b.Machine = fmt.Sprintf("%d cores of %s (%s), %.0f GiB; Postgres %s, pgvector %s, %s; load average %s at the start.",
		cores, procField("cpuinfo", "model name"), strings.Join(append([]string{runtime.GOARCH}, vectors...), ", "),
		procMiB("meminfo", "MemTotal")/1024, postgres, pgvector, runtime.Version(), strings.Fields(string(load))[0])
	return nil
}

var cores = runtime.GOMAXPROCS(0)

// procField is the first value of a name in a file under /proc, or empty.
func procField(file, name string) string {
	data, _ := os.ReadFile(filepath.Join("/proc", file))
	for line := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procMiB(file, name string) float64 {
	kiB, _ := strconv.ParseFloat(strings.TrimSuffix(procField(file, name), " kB"), 64)
	return kiB / 1024
}
