package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
)

// An exchange carries the requests of one fetch or push, one at a time. It
// ends a request that makes no progress, and notes what went wrong, because
// go-git passes many causes on only as text.
type exchange struct {
	server *server
	ctx    context.Context

	finish func() // lets go of the request in hand

	mu    sync.Mutex
	cause error // of the request in hand
}

const maxWords = 16 << 10

// A statusError is an answer other than success.
type statusError struct {
	code  int
	words string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%d %s", e.code, http.StatusText(e.code))
	if e.words != "" {
		text += " (" + e.words + ")"
	}
	return text
}

var errNotGit = errors.New("not Git's protocol")

// RoundTrip implements http.RoundTripper.
func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	x.close()
	x.mu.Lock()
	x.cause = nil
	x.mu.Unlock()

	ctx, cancel := context.WithCancel(request.Context())
	timer := time.AfterFunc(x.server.patience, func() {
		x.note(branch.ErrStalled)
		cancel()
	})
	x.finish = func() {
		timer.Stop()
		cancel()
	}
	request = request.WithContext(ctx)
	if request.Body != nil {
		request.Body = &watched{request.Body, x, timer}
	}
	response, err := x.server.transport.RoundTrip(request)
	if err != nil {
		x.note(err)
		return nil, err
	}
	timer.Reset(x.server.patience)
	body := &watched{response.Body, x, timer}
	response.Body = io.NopCloser(body)
	x.finish = func() {
		// Reading to the end lets the connection be used again, if that is quick.
		timer.Stop()
		giveUp := time.AfterFunc(50*time.Millisecond, cancel)
		_, _ = io.CopyN(io.Discard, body.ReadCloser, maxWords)
		giveUp.Stop()
		body.Close()
		cancel()
	}
	if err := x.check(response); err != nil {
		x.note(err)
		return nil, err
	}
	return response, nil
}

func (x *exchange) check(response *http.Response) error {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		var words []byte
		if kind != "text/html" {
			words, _ = io.ReadAll(io.LimitReader(response.Body, maxWords))
		}
		return &statusError{response.StatusCode, x.server.address.quote(string(words))}
	case response.StatusCode < http.StatusMultipleChoices && (kind == "text/html" || kind == "text/plain"):
		return errNotGit
	}
	return nil
}

func (x *exchange) close() {
	if x.finish != nil {
		x.finish()
		x.finish = nil
	}
}

func (x *exchange) note(err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.cause == nil {
		x.cause = err
	}
}

func (x *exchange) failure() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.cause
}

// watched is a body whose every read counts as progress.
type watched struct {
	io.ReadCloser
	exchange *exchange
	timer    *time.Timer
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if n > 0 {
		w.timer.Reset(w.exchange.server.patience)
	}
	if err != nil && err != io.EOF {
		w.exchange.note(err)
	}
	return n, err
}

// explain turns go-git's error into a cause and a remedy, in words that do not
// change from one try to the next.
func (x *exchange) explain(err error) error {
	if err == nil {
		return nil
	}
	address, cause := x.server.address, x.failure()
	if x.ctx.Err() != nil {
		return fmt.Errorf("request to %s: %w", address, context.Cause(x.ctx))
	}
	if status, ok := errors.AsType[*statusError](cause); ok {
		return explainStatus(address, status)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return fmt.Errorf("TLS failed: the certificate of %s is not trusted (%s); renew it, or name its authority's certificate in SSL_CERT_FILE", address, certificateFault(untrusted.Err))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](cause); ok {
		return fmt.Errorf("TLS failed: %s does not answer in TLS; check the URL's scheme and port", address)
	}
	switch {
	case errors.Is(cause, branch.ErrStalled):
		return fmt.Errorf("%w: %s made no progress for %s; check the server and the network", branch.ErrStalled, address, x.server.patience)
	case errors.Is(cause, errNotGit):
		return fmt.Errorf("no such repository: %s answers with a page, not Git's smart protocol; use the URL that git clone takes, with credentials if it needs them", address)
	case cause != nil:
		return fmt.Errorf("cannot reach %s: %s; check the URL, the server and the network", address, address.quote(networkFault(cause)))
	}
	return fmt.Errorf("unexpected answer from %s: %s; check that git clone works with this URL", address, address.quote(err.Error()))
}

func explainStatus(address Address, status *statusError) error {
	switch code := status.code; {
	case code == http.StatusUnauthorized && !address.hasCredentials():
		return fmt.Errorf("authentication failed: %s answered %w; put credentials in the URL, as https://USER:TOKEN@HOST/PATH", address, status)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("authentication failed: %s answered %w; check that the credentials are current and give access to this repository", address, status)
	case code == http.StatusNotFound:
		return fmt.Errorf("no such repository: %s answered %w; check the URL, and give credentials if it is private", address, status)
	case code >= http.StatusInternalServerError:
		// The words of a failing server tend to hold a request ID.
		return fmt.Errorf("cannot reach %s: it answered %w; check the server", address, &statusError{code: code})
	}
	return fmt.Errorf("%s answered %w; check that git works with this URL", address, status)
}

// asRefusal turns the failure of a push into a Refusal if the server said no.
func (x *exchange) asRefusal(err error) error {
	status, ok := errors.AsType[*statusError](err)
	if !ok || status.code >= http.StatusInternalServerError || status.code == http.StatusRequestTimeout || status.code == http.StatusTooManyRequests {
		return err
	}
	return &branch.Refusal{Cause: status.Error(), Final: status.code != http.StatusConflict}
}

// networkFault leaves out port numbers and name servers.
func networkFault(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return "no such host"
		}
		return "its name could not be looked up"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// certificateFault leaves out the current time.
func certificateFault(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "it has expired or is not yet valid"
	}
	return err.Error()
}
