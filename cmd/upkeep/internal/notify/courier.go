package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	// queueLength is how many messages wait. Past it the oldest goes.
	queueLength = 1000
	// giveUpAfter is how long one post is tried.
	giveUpAfter  = 15 * time.Minute
	longestPause = time.Minute
)

// A redirect would turn the post into a GET, or take it elsewhere.
var client = &http.Client{Timeout: 15 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// A courier sends one destination's messages, in order.
type courier struct {
	Destination
	options    Options
	queue      chan message
	overflowed atomic.Int64
	complaint  string
}

func newCourier(d Destination, o Options) *courier {
	c := &courier{Destination: d, options: o, queue: make(chan message, queueLength)}
	c.count(0, 0) // so that the first loss shows as an increase
	return c
}

func (c *courier) count(sent, dropped int) {
	if c.options.Count != nil {
		c.options.Count(string(c.Kind), sent, dropped)
	}
}

func (c *courier) warn(text string) {
	c.options.Tell(format.Progress{Kind: format.Warning, Text: text})
}

func (c *courier) take(m message) {
	for {
		select {
		case c.queue <- m:
			return
		default:
		}
		if len(c.queued(1)) > 0 {
			c.overflowed.Add(1)
			c.count(0, 1)
		}
	}
}

// queued takes up to most messages, without waiting.
func (c *courier) queued(most int) (batch []message) {
	for len(batch) < most {
		select {
		case m := <-c.queue:
			batch = append(batch, m)
		default:
			return batch
		}
	}
	return batch
}

// serve sends until ctx ends, or until closing is closed and nothing is left.
func (c *courier) serve(ctx context.Context, closing <-chan struct{}) {
	for {
		var batch []message
		select {
		case m := <-c.queue:
			batch = append(batch, m)
		case <-closing:
		}
		if batch = append(batch, c.queued(c.Kind.batch()-len(batch))...); len(batch) == 0 {
			return
		}
		var lost int
		if c.deliver(ctx, batch) {
			c.count(len(batch), 0)
		} else if lost = len(batch); ctx.Err() != nil {
			lost += len(c.queued(queueLength))
		}
		c.count(0, lost)
		if lost += int(c.overflowed.Swap(0)); lost > 0 {
			c.warn(fmt.Sprintf("dropped %s for %s; Git has every event", format.Count(lost, "notification"), c.Origin))
		}
	}
}

// deliver tries until the destination takes the batch, or never will.
func (c *courier) deliver(ctx context.Context, batch []message) bool {
	ctx, cancel := context.WithTimeout(ctx, giveUpAfter)
	defer cancel()
	for pause := time.Second; ; pause = min(2*pause, longestPause) {
		err := c.post(ctx, batch)
		if err == nil {
			c.complaint = ""
			return true
		}
		if err.Error() != c.complaint {
			c.complaint = err.Error()
			c.warn("cannot notify: " + c.complaint)
		}
		answer, answered := errors.AsType[refusal](err)
		if answered && answer.final() {
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(max(pause, answer.retryAfter)):
		}
	}
}

// A refusal is an answer other than success. Its body may quote the URL, and is left out.
type refusal struct {
	code       int
	retryAfter time.Duration
}

func (r refusal) Error() string { return fmt.Sprintf("answers %d %s", r.code, http.StatusText(r.code)) }

func (r refusal) final() bool {
	return r.code < http.StatusInternalServerError && r.code != http.StatusRequestTimeout && r.code != http.StatusTooManyRequests
}

func (d Destination) address() (string, error) {
	text, err := d.URL()
	if err != nil {
		return "", err
	}
	if u, err := url.Parse(text); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" {
		return "", fmt.Errorf("%s does not hold a URL; give one that begins with https:// or http://, without quotes", d.Origin)
	}
	return text, nil
}

func (d Destination) post(ctx context.Context, batch []message) error {
	address, err := d.address()
	if err != nil {
		return err
	}
	body, err := d.Kind.encode(batch)
	if err != nil {
		return err
	}
	var response *http.Response
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("User-Agent", "upkeep")
		response, err = client.Do(request)
	}
	if err != nil {
		return fmt.Errorf("the URL in %s %s", d.Origin, networkFault(err))
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 16<<10) // so that the connection can be used again
	if response.StatusCode/100 == 2 {
		return nil
	}
	wait, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return fmt.Errorf("the URL in %s %w", d.Origin, refusal{response.StatusCode, time.Duration(wait) * time.Second})
}

// networkFault uses none of the error's words, which name the host.
func networkFault(err error) string {
	var network net.Error
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "has a host that does not resolve; check it, and DNS"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "has a certificate that is not trusted; renew it, or name its authority's certificate in SSL_CERT_FILE"
	case errors.Is(err, context.Canceled), errors.As(err, &network) && network.Timeout():
		return "does not answer in time"
	}
	return "cannot be reached; check it, and the network"
}
