package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// downFor is how long a registry that does not answer is left alone.
const downFor = 30 * time.Second

// accepted must name every kind of manifest: a registry says 404 for one that is left out.
var accepted = strings.Join([]string{
	string(types.OCIImageIndex), string(types.OCIManifestSchema1), string(types.DockerManifestList), string(types.DockerManifestSchema2), "*/*",
}, ", ")

func parse(image string) (name.Reference, bool) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, false
	}
	// The library lets "a/../b" through, which would leave the registry's API.
	inURL := "/" + ref.Context().RepositoryStr() + "/" + ref.Identifier()
	return ref, path.Clean(inURL) == inURL
}

// registryName is the registry as people write it.
func registryName(ref name.Reference) string {
	if registry := ref.Context().RegistryStr(); registry != name.DefaultRegistry {
		return registry
	}
	return "docker.io"
}

// A host is a registry, and how it last failed as a whole.
type host struct {
	lanes   map[bool]chan struct{} // by whether the image is new
	failure state.ImageVerdict
	failed  time.Time
}

type probeKey struct {
	image      string
	credential authn.AuthConfig
}

// A probe is one request. Its verdict and time are set when done is closed.
type probe struct {
	done    chan struct{}
	verdict state.ImageVerdict
	at      time.Time
}

// probe asks with one credential, unless someone is doing so or just has.
func (c *Checker) probe(ctx context.Context, ref name.Reference, credential authn.AuthConfig, isNew bool) (state.ImageVerdict, time.Time) {
	key, registry := probeKey{ref.Name(), credential}, ref.Context().RegistryStr()
	c.mu.Lock()
	// Half its lifetime, so that what is shared is not about to run out.
	if p := c.probes[key]; p != nil && (p.verdict == "" || within(p.at, c.now(), lifetime(p.verdict, isNew)/2)) {
		c.mu.Unlock()
		<-p.done
		return p.verdict, p.at
	}
	if len(c.probes)%256 == 0 { // Credentials rotate, so keys pile up.
		maps.DeleteFunc(c.probes, func(_ probeKey, p *probe) bool { return p.verdict != "" && !within(p.at, c.now(), time.Hour) })
	}
	if c.hosts[registry] == nil {
		c.hosts[registry] = &host{lanes: map[bool]chan struct{}{false: make(chan struct{}, perLane), true: make(chan struct{}, perLane)}}
	}
	p, h := &probe{done: make(chan struct{})}, c.hosts[registry]
	c.probes[key] = p
	c.mu.Unlock()

	h.lanes[isNew] <- struct{}{}
	c.slots <- struct{}{}
	verdict, whole := c.down(ref), false
	if verdict == "" {
		verdict, whole = c.head(ctx, ref, credential)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if p.verdict, p.at = verdict, c.now(); whole {
		h.failure, h.failed = verdict, p.at
	}
	<-c.slots
	<-h.lanes[isNew]
	close(p.done)
	return p.verdict, p.at
}

// down is why an image's registry is not worth asking, if it is not.
func (c *Checker) down(ref name.Reference) state.ImageVerdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := c.hosts[ref.Context().RegistryStr()]; h != nil && within(h.failed, c.now(), downFor) {
		return h.failure
	}
	return ""
}

// head makes the request, and reports whether its failure holds for the whole
// registry. It does without remote.Head, whose errors do not tell the manifest's
// 404 from that of a token service or a web server.
func (c *Checker) head(ctx context.Context, ref name.Reference, credential authn.AuthConfig) (_ state.ImageVerdict, whole bool) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	repository, auth := ref.Context(), authn.Anonymous
	if credential != anonymous {
		auth = authn.FromConfig(credential)
	}
	address := url.URL{Scheme: repository.Scheme(), Host: repository.RegistryStr(), Path: fmt.Sprintf("/v2/%s/manifests/%s", repository.RepositoryStr(), ref.Identifier())}
	inner := transport.NewUserAgent(encrypted{c.transport, loopback(&address)}, "upkeep")
	authorized, err := transport.NewWithContext(ctx, repository.Registry, auth, inner, []string{repository.Scope(transport.PullScope)})
	if err != nil {
		return failure(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address.String(), nil)
	if err != nil {
		return failure(err)
	}
	request.Header.Set("Accept", accepted)
	response, err := (&http.Client{Transport: authorized}).Do(request)
	if err != nil {
		return failure(err)
	}
	defer response.Body.Close()

	switch code, page := response.StatusCode, strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"); {
	case code == http.StatusOK && !page:
		return state.ImageFound, false
	case code == http.StatusNotFound && !page:
		return state.ImageMissing, false
	default:
		return refusal(code), false
	}
}

func failure(err error) (_ state.ImageVerdict, whole bool) {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return state.RegistryUntrusted, true
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return refusal(answer.StatusCode), false
	}
	_, whole = errors.AsType[net.Error](err)
	return state.RegistryAway, whole
}

// refusal explains a status that says nothing of the image.
func refusal(code int) state.ImageVerdict {
	switch {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return state.ImageDenied
	case code == http.StatusTooManyRequests, code == http.StatusRequestTimeout, code >= http.StatusInternalServerError:
		return state.RegistryAway
	}
	return state.NotARegistry
}

// encrypted keeps credentials off the wire: the library would fall back to
// plain HTTP for any private address. A local registry may stay on loopback.
type encrypted struct {
	inner http.RoundTripper
	local bool
}

func (e encrypted) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" && (!e.local || !loopback(r.URL)) {
		return nil, http.ErrSchemeMismatch
	}
	return e.inner.RoundTrip(r)
}

func loopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
