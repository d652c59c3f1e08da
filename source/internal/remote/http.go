package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
)

// An httpCarrier speaks Git's smart HTTP protocol.
type httpCarrier struct {
	address Address
	network *network
	logins  logins
}

func newHTTPCarrier(address Address, o Options) (*httpCarrier, error) {
	network, err := newNetwork(address.http, o)
	if err != nil {
		return nil, err
	}
	logins, err := newLogins(address, o, network)
	return &httpCarrier{address, network, logins}, err
}

func (h *httpCarrier) closeIdle() { h.network.closeIdle() }

func (h *httpCarrier) start(w *watchdog, s service) (conversation, io.Reader, error) {
	for retried := false; ; retried = true {
		login, err := h.logins.get(w)
		if err != nil {
			return nil, nil, err
		}
		c := &httpConversation{
			carrier: h, watchdog: w, service: s, login: login, base: h.address.text, finish: func() {},
			secrets: h.network.secrets.with(h.address.user, h.address.password).with(login.user, login.password),
		}
		refs, err := c.send(http.MethodGet, "/info/refs?service="+string(s), nil)
		if err == nil {
			return c, refs, nil
		}
		c.close()
		if _, denied := errors.AsType[*denial](err); !denied || !h.logins.rejected(login) || retried {
			return nil, nil, err
		}
	}
}

type httpConversation struct {
	secrets
	carrier  *httpCarrier
	watchdog *watchdog
	service  service
	login    login

	base      string // the repository's URL, after any redirect
	elsewhere string // the other server that a redirect has led to, if any
	finish    func() // lets go of the request in hand
}

func (c *httpConversation) ask(request []byte) (io.Reader, error) {
	return c.send(http.MethodPost, "/"+string(c.service), request)
}

func (c *httpConversation) close() {
	c.finish()
	c.finish = func() {}
}

// send repeats a request that is turned down while the login is too young to be known everywhere.
func (c *httpConversation) send(method, path string, body []byte) (io.Reader, error) {
	for {
		answer, err := c.sendOnce(method, path, body)
		if _, denied := errors.AsType[*denial](err); !denied || !c.carrier.logins.young() {
			return answer, err
		}
		select {
		case <-time.After(time.Second):
		case <-c.watchdog.ctx.Done():
			return nil, c.explain(err)
		}
	}
}

func (c *httpConversation) sendOnce(method, path string, body []byte) (io.Reader, error) {
	c.close()
	ctx, cancel := context.WithCancel(c.watchdog.ctx)
	c.finish = cancel
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, c.explain(err)
	}
	request.Header.Set("User-Agent", capability.DefaultAgent())
	request.Header.Set("Accept", "*/*")
	if body != nil {
		request.Body = io.NopCloser(c.watchdog.watch(request.Body))
		request.Header.Set("Content-Type", fmt.Sprintf("application/x-%s-request", c.service))
		request.Header.Set("Accept", fmt.Sprintf("application/x-%s-result", c.service))
	}
	if c.login != (login{}) && c.elsewhere == "" {
		request.SetBasicAuth(c.login.user, c.login.password)
	}
	response, err := c.carrier.network.do(c.watchdog, request, c.secrets, c.follow) //nolint:bodyclose // finish does
	if err != nil {
		return nil, err
	}
	c.finish = func() {
		// Reading to the end lets the connection be used again, if that is quick.
		giveUp := time.AfterFunc(50*time.Millisecond, cancel)
		_, _ = io.CopyN(io.Discard, response.Body, maxWords)
		giveUp.Stop()
		response.Body.Close()
		cancel()
	}
	if body == nil {
		moved := *response.Request.URL
		moved.RawQuery, moved.Fragment = "", ""
		c.base = strings.TrimSuffix(moved.String(), "/info/refs")
	}
	answer := c.watchdog.watch(response.Body)
	return answer, c.check(response, answer)
}

// follow lets a repository move, as git does, but its credentials stay with its server.
func (c *httpConversation) follow(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	last := via[len(via)-1]
	if last.Method != http.MethodGet || len(via) > maxRedirects || last.URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	next.URL.User = nil
	if to := origin(next.URL); to != origin(c.carrier.address.http) {
		c.elsewhere = to
	}
	if c.elsewhere != "" { // net/http would trust a subdomain, or another port
		next.Header.Del("Authorization")
	}
	return nil
}

func origin(u *url.URL) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}

func (c *httpConversation) check(response *http.Response, body io.Reader) error {
	address, code := c.carrier.address, response.StatusCode
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	status := statusText(code)
	switch {
	case code < http.StatusMultipleChoices && (kind == "text/html" || kind == "text/plain"):
		return fmt.Errorf("no such repository: %s answers with a page, not Git's smart protocol; use the URL that git clone takes, with credentials if it needs them", address)
	case code < http.StatusMultipleChoices:
		return nil
	case code < http.StatusBadRequest:
		return fmt.Errorf("%s answered %s, which upkeep does not follow out of HTTPS, in a circle or halfway through; give --repo the final URL", address, status)
	case code >= http.StatusInternalServerError:
		// The words of a failing server tend to hold a request ID.
		return awayf("cannot reach %s: it answered %s; check the server", address, status)
	}
	if kind != "text/html" {
		said, _ := io.ReadAll(io.LimitReader(body, maxWords))
		if words := c.quote(string(said)); words != "" {
			status += " (" + words + ")"
		}
	}
	err := c.explainStatus(code, status)
	if busy(code) {
		return away{err}
	}
	return &denial{err, branch.Refusal{Cause: status, Final: code != http.StatusConflict}}
}

func statusText(code int) string { return fmt.Sprintf("%d %s", code, http.StatusText(code)) }

func (c *httpConversation) explainStatus(code int, status string) error {
	address := c.carrier.address
	switch {
	case code == http.StatusUnauthorized && c.elsewhere != "":
		return fmt.Errorf("authentication failed: %s redirects to %s, which is given no credentials and answered %s; if you trust it, give --repo the new URL", address, c.quote(c.elsewhere), status)
	case code == http.StatusUnauthorized && c.login == (login{}):
		return fmt.Errorf("authentication failed: %s answered %s; give a token with --git-token-file or UPKEEP_GIT_TOKEN", address, status)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("authentication failed: %s answered %s; check that the credentials are current and give access to this repository", address, status)
	case code == http.StatusNotFound:
		return fmt.Errorf("no such repository: %s answered %s; check the URL, and give credentials if it is private", address, status)
	}
	return fmt.Errorf("%s answered %s; check that git works with this URL", address, status)
}

func (c *httpConversation) explain(err error) error {
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		err = line // go-git would blame multi_ack
	}
	return cmp.Or(c.watchdog.interrupted(c.secrets), unexpected(c.carrier.address, c.quote(err.Error())))
}
