package source

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf/sheaf/pkg/robots"
	"github.com/sheaf/sheaf/pkg/wait"
)

// ask makes a request in its turn, if the site allows it, and once more if the site says when.
func (c *crawl) ask(ctx context.Context, address string, last visit) (*http.Response, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, absent{err}
	}
	if !c.rules.Allows(u.RequestURI()) {
		return nil, absent{errors.New("robots.txt does not allow it")}
	}
	u.User = c.address.User
	for retried := false; ; retried = true {
		wait.For(ctx, max(c.Delay, c.rules.Delay)-time.Since(c.asked))
		c.asked = time.Now()
		response, err := c.get(ctx, u, last)
		if err == nil && response.StatusCode < 500 && response.StatusCode != http.StatusTooManyRequests {
			return response, nil
		}
		if err == nil {
			response.Body.Close()
			if pause, ok := retryAfter(response); ok && !retried {
				wait.For(ctx, pause)
				continue
			}
		}
		if c.failures++; err == nil {
			err = refusal(response)
		}
		return nil, err
	}
}

func retryAfter(response *http.Response) (pause time.Duration, ok bool) {
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter), true
	}
	when, err := http.ParseTime(value)
	return min(time.Until(when), maxRetryAfter), err == nil
}

// location is where a redirect leads, or empty.
func location(response *http.Response) string {
	to, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 {
		return ""
	}
	return canonical(to)
}

// download fetches one of the site's own files. One that the site does not offer is empty.
func (c *crawl) download(ctx context.Context, address string, limit int64) ([]byte, error) {
	for hop := 0; hop <= maxRedirects && strings.HasPrefix(address, c.origin); hop++ {
		response, err := c.ask(ctx, address, visit{})
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, limit))
		if response.Body.Close(); response.StatusCode == http.StatusOK {
			return body, err
		}
		address = location(response)
	}
	return nil, nil
}

func (c *crawl) readRobots(ctx context.Context) error {
	body, err := c.download(ctx, c.origin+"robots.txt", robots.MaxBytes)
	c.rules = robots.Parse(string(body), agent)
	return err
}

// readSitemaps queues what they list. One that cannot be read hides nothing from pruning, which asks for each page.
func (c *crawl) readSitemaps(ctx context.Context) {
	pending, seen := slices.Concat(c.rules.Sitemaps, []string{c.scope + "sitemap.xml", c.origin + "sitemap.xml"}), map[string]bool{}
	for ; len(pending) > 0 && len(seen) < maxSitemaps && !c.cutShort && c.failures < maxFailures; pending = pending[1:] {
		if address := resolve(c.address, pending[0]); !seen[address] {
			seen[address] = true
			body, _ := c.download(ctx, address, maxSitemapBytes)
			pages, sitemaps := sitemapLinks(c.address, body)
			c.add(pages...)
			pending = append(pending, sitemaps...)
		}
	}
}
