// Package llm talks to any server with OpenAI's chat completions API.
package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/wait"
)

// Config describes a server and one of its models.
type Config struct {
	URL               string        // with or without /v1
	Model             string        // default: the server's only one; on Ollama, its newest local chat model
	Key               string        // sent as a bearer token
	Window            int           // in tokens; default: see [Client.Window]
	MaxTokens         int           // of a reply whose call sets no limit; default 512
	Timeout           time.Duration // of one call, the loading of the model included; default 5 minutes
	RequestsPerMinute int           // of chat requests from this client; default: no limit
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	api, root *url.URL // of OpenAI's routes, and of the server's own
	limiter   *rate.Limiter
	learning  singleflight.Group
	server    atomic.Pointer[server]
	dialect   atomic.Pointer[dialect]
}

var versioned = regexp.MustCompile(`/v\d[^/]*(/|$)`)

// New checks the config. It does not reach the server, which may start later.
func New(config Config) (*Client, error) {
	api, err := url.Parse(strings.TrimSpace(config.URL))
	if err != nil || api.Host == "" || api.Scheme != "http" && api.Scheme != "https" {
		return nil, errors.New("the LLM's URL must be like http://localhost:11434 or https://host/v1") // not quoted: it may hold a password
	}
	if config.Window < 0 || config.MaxTokens < 0 || config.Timeout < 0 || config.RequestsPerMinute < 0 {
		return nil, errors.New("the LLM's window, reply limit, timeout and request rate must not be negative")
	}
	config.Key = strings.TrimSpace(config.Key)
	config.MaxTokens = cmp.Or(config.MaxTokens, 512)
	config.Timeout = cmp.Or(config.Timeout, 5*time.Minute)
	if config.Window > 0 && config.MaxTokens >= config.Window {
		return nil, fmt.Errorf("the LLM's reply limit of %d tokens leaves no room in its window of %d", config.MaxTokens, config.Window)
	}
	api.Path = strings.TrimSuffix(strings.TrimRight(api.Path, "/"), "/chat/completions")
	if !versioned.MatchString(api.Path) {
		api.Path += "/v1"
	}
	root := *api
	root.Path = strings.TrimSuffix(api.Path, "/v1") + "/"
	c := &Client{config: config, api: api, root: &root, limiter: rate.NewLimiter(rate.Inf, 1)}
	if config.RequestsPerMinute > 0 {
		c.limiter.SetLimit(rate.Limit(config.RequestsPerMinute) / 60)
	}
	c.dialect.Store(&dialect{})
	return c, nil
}

// MaxTokens is the default limit of a reply, and so what a prompt must leave free of the window.
func (c *Client) MaxTokens() int { return c.config.MaxTokens }

const (
	maxReplyBytes = 64 << 20
	loadingPoll   = 250 * time.Millisecond
	maxRetries    = 2
	maxRetryWait  = 10 * time.Second
)

// send gets from a URL, or posts a body to it, and returns the body of a successful reply.
// It waits for a model that is loading, and briefly for a server that says when to come back.
func (c *Client) send(ctx context.Context, to *url.URL, body any) (io.ReadCloser, error) {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
		method = http.MethodPost
	}
	for retries := 0; ; {
		request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(payload))
		if err != nil {
			return nil, c.outage(err)
		}
		request.Header.Set("Content-Type", "application/json")
		if c.config.Key != "" {
			request.Header.Set("Authorization", "Bearer "+c.config.Key)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, c.outage(err)
		}
		if response.StatusCode == http.StatusOK {
			return http.MaxBytesReader(nil, response.Body, maxReplyBytes), nil
		}
		text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status stands even without its message
		response.Body.Close()
		refused := c.refusal(response.StatusCode, text)
		seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		pause := time.Duration(seconds) * time.Second
		switch {
		case response.StatusCode == http.StatusServiceUnavailable && bytes.Contains(bytes.ToLower(text), []byte("loading")):
			pause = loadingPoll
		case fault.IsOutage(refused) && err == nil && pause <= maxRetryWait && retries < maxRetries:
			retries++
		default:
			return nil, refused
		}
		if !wait.For(ctx, pause) {
			return nil, refused
		}
	}
}

// refusal turns a server's status and error body into a marked error.
func (c *Client) refusal(status int, body []byte) error {
	var (
		nested struct{ Error struct{ Message string } }
		flat   struct{ Error, Message, Detail string }
	)
	_, _ = json.Unmarshal(body, &nested), json.Unmarshal(body, &flat) // servers differ; any other shape is shown as it came
	message := cmp.Or(nested.Error.Message, flat.Message, flat.Error, flat.Detail, string(body))
	err := fmt.Errorf("the LLM at %s answered %d: %.500s", c.api.Host, status, c.redact(message))
	if status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		return fault.Outage(err)
	}
	return fault.Permanent(err)
}

// outage marks a failure to reach the server or to read its reply.
func (c *Client) outage(err error) error {
	if inURL, ok := errors.AsType[*url.Error](err); ok {
		err = inURL.Err // the URL may hold a secret
	}
	return fault.Outage(fmt.Errorf("no answer from the LLM at %s: %s", c.api.Host, c.redact(err.Error())))
}

// redact puts a message on one line, without the key that some servers quote back.
func (c *Client) redact(message string) string {
	if c.config.Key != "" {
		message = strings.ReplaceAll(message, c.config.Key, "***")
	}
	return strings.Join(strings.Fields(message), " ")
}
