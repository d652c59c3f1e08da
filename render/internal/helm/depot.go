package helm

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/singleflight"

	"github.com/upkeep-sh/upkeep/render/internal/cache"
	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

const (
	fetchTimeout = time.Minute
	// retryAfter spares a fleet's other clusters the wait for a repository that is away.
	retryAfter = 10 * time.Second
	maxPacked  = 20 << 20
	maxIndex   = 128 << 20
)

// An Address is one version of a published chart.
type Address struct{ Repo, Name, Version string }

func (a Address) String() string {
	return strings.TrimSuffix(a.Repo, "/") + "/" + a.Name + "@" + a.Version
}

var exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$`)

// Check refuses an address that could lead to another chart tomorrow, or that holds a credential.
func (a Address) Check() error {
	repo, err := url.Parse(a.Repo)
	switch {
	case err != nil || repo.Host == "" || repo.Scheme != "https" && repo.Scheme != "http" && repo.Scheme != "oci":
		return fault.New("begin it with https:// or oci://", "the repo of the chart %s is not a URL", a.Name)
	case repo.User != nil || repo.RawQuery != "":
		return fault.New("give the address alone, and the credentials by docker login", "the repo of the chart %s has credentials or a query", a.Name)
	case !exactVersion.MatchString(a.Version):
		return fault.New("write a version such as 1.2.3, or ${upkeep.version}", "the chart %s needs an exact version, so that Git says what runs", a.Name)
	}
	return nil
}

// A Depot downloads charts and keeps them. It is safe for concurrent use.
type Depot struct {
	downloads *cache.Store[download]
	underway  singleflight.Group
}

type download struct {
	Packed  []byte
	Failure *fault.Fault
	At      time.Time
}

// NewDepot returns a Depot that keeps its charts on disk, which may be nil.
func NewDepot(disk *cache.Disk) *Depot {
	return &Depot{downloads: cache.NewStore[download](disk, 4<<20)}
}

// Get returns a packaged chart. A version that it has had is never asked for again.
func (d *Depot) Get(ctx context.Context, a Address) ([]byte, error) {
	key := "chart " + a.String()
	answer := d.underway.DoChan(key, func() (any, error) {
		if known, ok := d.downloads.Get(key); ok && (known.Failure == nil || time.Since(known.At) < retryAfter) {
			return known, nil
		}
		// Others may be waiting, so it outlives ctx.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		fetch := fromIndex
		if strings.HasPrefix(a.Repo, "oci://") {
			fetch = fromRegistry
		}
		var got download
		var err error
		if got.Packed, err = fetch(ctx, a); err == nil {
			_, err = Unpack(a.String(), got.Packed) // A proxy's error page must not be kept.
		}
		if err != nil {
			got = download{Failure: failure(ctx, a, err), At: time.Now()}
		}
		d.downloads.Put(key, got, err == nil)
		return got, nil
	})
	select {
	case result := <-answer:
		got := result.Val.(download)
		if got.Failure != nil {
			return nil, got.Failure
		}
		return got.Packed, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A status is an answer other than success.
type status int

func (s status) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
}

// failure words a problem without the ports and addresses that differ from try to try.
func failure(ctx context.Context, a Address, err error) *fault.Fault {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		err = status(answer.StatusCode)
	}
	why, remedy := "the connection failed", "check the address, or copy the chart into the repository"
	code, answered := errors.AsType[status](err)
	worded, isFault := errors.AsType[*fault.Fault](err)
	switch {
	case isFault:
		why, remedy = strings.TrimPrefix(worded.Message, a.String()+": "), worded.Remedy
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		why, remedy = code.Error(), "check the address, and give upkeep a Docker configuration with credentials for that host"
	case answered:
		why = code.Error()
	case ctx.Err() != nil:
		why = "no answer in time"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		why, remedy = "the server's certificate is not trusted", "add its authority to the system's, or to $SSL_CERT_FILE"
	case errors.As(err, new(*net.DNSError)):
		why = "the host's name could not be resolved"
	}
	return fault.New(remedy, "cannot fetch %s: %s", a, why).Vouched()
}

func get(ctx context.Context, via http.RoundTripper, address, accept string, limit int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := (&http.Client{Transport: via}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, status(response.StatusCode)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(content) > limit {
		return nil, fault.New("copy the chart into the repository", "the server sent more than the limit of %d MiB", limit>>20)
	}
	return content, err
}

// verify holds a download to the digest that was announced for it, if any was.
func verify(packed []byte, digest string) error {
	if digest = strings.TrimPrefix(digest, "sha256:"); digest != "" && digest != fmt.Sprintf("%x", sha256.Sum256(packed)) {
		return fault.New("tell the chart's publisher", "the download does not match the digest that the repository lists")
	}
	return nil
}

// login returns the Docker credential for a host. A helper program that fails or hangs gives none.
func login(ctx context.Context, host authn.Resource) authn.Authenticator {
	found := make(chan authn.Authenticator, 1)
	go func() {
		auth, err := authn.DefaultKeychain.Resolve(host)
		if err != nil {
			auth = authn.Anonymous
		}
		found <- auth
	}()
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout/4)
	defer cancel()
	select {
	case auth := <-found:
		return auth
	case <-ctx.Done():
		return authn.Anonymous
	}
}

// private reports whether nobody on the way can read a request.
func private(u *url.URL) bool {
	return u.Scheme == "https" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
