// Package registry asks container registries whether images exist.
//
// Start at [Checker.Check]. It keeps a record for each image and asker, since
// what a registry says depends on the credentials. Below that, askers with the
// same credentials share one request (probe.go).
package registry

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	// requestTimeout covers a login and a HEAD request together.
	requestTimeout = 5 * time.Second
	// fullWait is how long a check waits for an answer that it cannot do without,
	// and shortWait for one that replaces a usable one. Both count from when the
	// registry was asked, so that only one look pays. The request goes on.
	fullWait  = 20 * time.Second
	shortWait = 2 * time.Second

	// New images have a lane of their own, so that they never queue behind running ones.
	perLane, inAll = 8, 32
)

// A Checker is safe for concurrent use.
type Checker struct {
	dir       string
	transport http.RoundTripper
	keychain  authn.Keychain
	now       func() time.Time
	timeout   time.Duration
	slots     chan struct{}

	mu     sync.Mutex
	books  map[string]*book // by asker
	hosts  map[string]*host
	probes map[probeKey]*probe
	logins map[string]*login
}

// New returns a Checker that keeps its answers under a cache folder, if one is given.
func New(stateDir string) *Checker {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 2 * perLane
	c := &Checker{
		transport: transport, keychain: authn.DefaultKeychain, now: time.Now, timeout: requestTimeout, slots: make(chan struct{}, inAll),
		books: map[string]*book{}, hosts: map[string]*host{}, probes: map[probeKey]*probe{}, logins: map[string]*login{},
	}
	if stateDir != "" {
		c.dir = filepath.Join(stateDir, "images")
	}
	return c
}

// A Question is about one image.
type Question struct {
	// New means that it is about to be rolled out, so only a recent answer will do.
	New bool
	// PullSecrets, if set, returns Docker configurations. It is called only if the
	// user's own credentials do not find the image, perhaps after Check has returned.
	PullSecrets func(context.Context) ([][]byte, error)
}

// Check answers questions, which are by image. The asker names whose pull
// secrets they offer. It fails only if ctx ends.
func (c *Checker) Check(ctx context.Context, asker string, questions map[string]Question) (map[string]state.ImageAnswer, error) {
	type pending struct {
		*inquiry
		wait time.Duration
	}
	var awaited []pending
	answers, records := make(map[string]state.ImageAnswer, len(questions)), map[string]*record{}

	c.mu.Lock()
	b := c.book(asker)
	for image, q := range questions {
		ref, ok := parse(image)
		if !ok {
			answers[image] = state.ImageAnswer{Verdict: state.ImageMalformed}
			continue
		}
		r := b.record(ref.Name())
		answers[image], records[image] = state.ImageAnswer{Registry: registryName(ref)}, r
		if r.current(c.now(), q.New) {
			continue
		}
		if r.inquiry == nil {
			r.inquiry = &inquiry{time.Now(), make(chan struct{})}
			go c.inquire(context.WithoutCancel(ctx), ref, q, b, r)
		}
		awaited = append(awaited, pending{r.inquiry, r.patience(c.now(), q.New)})
	}
	c.mu.Unlock()

	for _, p := range awaited {
		select {
		case <-p.done:
		case <-time.After(time.Until(p.began.Add(p.wait))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for image, r := range records {
		answers[image] = state.ImageAnswer{Registry: answers[image].Registry, Verdict: r.verdict(c.now(), questions[image].New)}
	}
	b.save(c.now())
	return answers, nil
}

// An inquiry is the renewal of a record, under way.
type inquiry struct {
	began time.Time
	done  chan struct{}
}

func (c *Checker) inquire(ctx context.Context, ref name.Reference, q Question, b *book, r *record) {
	verdict, at := c.ask(ctx, ref, q)
	c.mu.Lock()
	defer c.mu.Unlock()
	b.changed = r.note(verdict, at) || b.changed
	r.slow = verdict == state.RegistryAway || time.Since(r.inquiry.began) > shortWait
	close(r.inquiry.done)
	r.inquiry = nil
}

// ask tries the user's credentials and then the pod's. Some registries hide a
// private image behind a 404, so the pod's have the last word.
func (c *Checker) ask(ctx context.Context, ref name.Reference, q Question) (state.ImageVerdict, time.Time) {
	own := c.login(ref.Context())
	verdict, at := c.probe(ctx, ref, own, q.New)
	if verdict == state.ImageDenied && own != anonymous {
		// An expired login must not hide a public image.
		if public, then := c.probe(ctx, ref, anonymous, q.New); public == state.ImageFound {
			return public, then
		}
	}
	if verdict == state.ImageFound || q.PullSecrets == nil || c.down(ref) != "" {
		return verdict, at
	}
	configs, err := q.PullSecrets(ctx)
	if err != nil {
		return state.RegistryAway, at
	}
	for i, credential := range credentialsFor(ref.Context(), configs) {
		switch theirs, then := c.probe(ctx, ref, credential, q.New); {
		case theirs == state.ImageFound:
			return theirs, then
		case i == 0, verdict == state.ImageDenied, verdict == state.ImageMissing && theirs != state.ImageDenied:
			verdict, at = theirs, then
		}
	}
	return verdict, at
}
