package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
)

// The programs that a Git server runs.
type service string

const (
	uploadPack  service = "git-upload-pack"
	receivePack service = "git-receive-pack"
)

// A carrier takes Git's protocol to a server: HTTP or SSH.
type carrier interface {
	// start returns a conversation, and the refs that the server opens it with.
	start(w *watchdog, s service) (conversation, io.Reader, error)
	closeIdle()
}

// A conversation is one fetch or push. It has at most one request. All errors
// but those of its readers give a cause and a remedy, in words that do not
// change from one try to the next.
type conversation interface {
	ask(request []byte) (answer io.Reader, err error)
	// explain says why the refs or the answer could not be read.
	explain(err error) error
	// quote makes the server's words fit for a message.
	quote(words string) string
	close()
}

// ErrAway marks a failure that may pass by itself, as a mistake in an address or a credential will not.
var ErrAway = errors.New("the Git server is away")

// away is an ErrAway in other words.
type away struct{ error }

func (a away) Unwrap() []error { return []error{a.error, ErrAway} }

func awayf(format string, args ...any) error { return away{fmt.Errorf(format, args...)} }

// A denial is a no from the server, as opposed to a failure to reach it.
type denial struct {
	error
	refusal branch.Refusal
}

// asRefusal turns the failure of a push into a Refusal if the server said no.
func asRefusal(err error) error {
	if d, ok := errors.AsType[*denial](err); ok {
		return &d.refusal
	}
	return err
}

// A watchdog ends a conversation that makes no progress. The cause of its
// context is what first went wrong, which go-git often passes on only as text.
type watchdog struct {
	address  Address
	patience time.Duration
	timer    *time.Timer

	caller, ctx context.Context
	cancel      context.CancelCauseFunc
}

func newWatchdog(caller context.Context, address Address, patience time.Duration) *watchdog {
	w := &watchdog{address: address, patience: patience, caller: caller}
	w.ctx, w.cancel = context.WithCancelCause(caller)
	w.timer = time.AfterFunc(patience, func() { w.cancel(branch.ErrStalled) })
	return w
}

func (w *watchdog) progress() { w.timer.Reset(w.patience) }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// watch counts every read of r as progress.
func (w *watchdog) watch(r io.Reader) io.Reader { return watched{r, w} }

type watched struct {
	reader   io.Reader
	watchdog *watchdog
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.reader.Read(p)
	if n > 0 {
		w.watchdog.progress()
	}
	if err != nil && err != io.EOF {
		w.watchdog.cancel(err)
	}
	return n, err
}

// interrupted says why the conversation was ended from outside, if it was.
func (w *watchdog) interrupted(s secrets) error {
	switch cause := context.Cause(w.ctx); {
	case cause == nil:
		return nil
	case w.caller.Err() != nil:
		return fmt.Errorf("request to %s: %w", w.address, context.Cause(w.caller))
	case errors.Is(cause, branch.ErrStalled):
		return awayf("%w: %s made no progress for %s; check the server and the network", branch.ErrStalled, w.address, w.patience)
	default:
		return unreachable(w.address.text, s, cause)
	}
}

func unreachable(server string, s secrets, cause error) error {
	return awayf("cannot reach %s: %s; check the address, the server and the network", server, s.quote(networkFault(cause)))
}

// outageWords are how GitLab, Gitea and GitHub tell of their own outage where there
// is no HTTP status to do it: over SSH, and in the answer to a push.
var outageWords = regexp.MustCompile(`(?i)internal API unreachable|internal API error \(5\d\d\)|is not available at this time|internal server (connection )?error|fatal error in commit_refs`)

// outage returns an ErrAway if the server has said that it is out of order, or else nil.
// The rest of its words tend to hold a request ID.
func outage(a Address, said string) error {
	if words := outageWords.FindString(said); words != "" {
		return awayf("cannot reach %s: it answered %q; check the server", a, words)
	}
	return nil
}

var errUnexpected = errors.New("unexpected answer")

func unexpected(a Address, words string) error {
	return fmt.Errorf("%w from %s: %s; check that git clone works with this address", errUnexpected, a, words)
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

const maxWords = 16 << 10

// words keeps the start of what a server prints.
type words []byte

func (w *words) Write(p []byte) (int, error) {
	if len(*w) < maxWords {
		*w = append(*w, p...)
	}
	return len(p), nil
}
