package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/fixtures/imageserver"
)

// A rig is a Checker with a clock of its own, which can reach loopback alone.
type rig struct {
	*Checker
	*imageserver.Server
	t       *testing.T
	dir     string
	elapsed atomic.Int64
	user    authn.Authenticator
}

func newRig(t *testing.T, images ...string) *rig {
	r := &rig{Server: imageserver.Start(t, images...), t: t, dir: t.TempDir(), user: authn.Anonymous}
	r.restart()
	return r
}

func (r *rig) restart() {
	r.Checker = New(r.dir)
	r.now = func() time.Time { return time.Unix(1e9, r.elapsed.Load()) }
	r.keychain, r.transport, r.timeout = r, r, time.Minute
}

func (r *rig) Resolve(authn.Resource) (authn.Authenticator, error) { return r.user, nil }

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if !loopback(request.URL) {
		r.t.Errorf("a request for %s", request.URL)
		return nil, errors.ErrUnsupported
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (r *rig) pass(d time.Duration) { r.elapsed.Add(int64(d)) }

func (r *rig) verdictOf(asker, image string, q Question) state.ImageVerdict {
	answers, err := r.Check(r.t.Context(), asker, map[string]Question{image: q})
	if err != nil {
		r.t.Error(err)
	}
	return answers[image].Verdict
}

// want checks a verdict, and how many requests the registry has had by then.
func (r *rig) want(image string, q Question, verdict state.ImageVerdict, requests int) {
	r.t.Helper()
	if got := r.verdictOf("prod", r.Host+"/"+image, q); got != verdict || len(r.Requests()) != requests {
		r.t.Fatalf("%s is %s after %q, want %s after %d requests", image, got, r.Requests(), verdict, requests)
	}
}

func answering(path string, code int, contentType string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, path) {
			return false
		}
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(code)
		return true
	}
}

func secret(host, password string) Question {
	return Question{New: true, PullSecrets: func(context.Context) ([][]byte, error) {
		return [][]byte{[]byte("broken"), fmt.Appendf(nil, `{"auths": {%q: {"username": "robot", "password": %q}}}`, host, password)}, nil
	}}
}

var running, coming = Question{}, Question{New: true}

func TestOnlyAClearAnswerIsAVerdict(t *testing.T) {
	for _, tt := range []struct {
		name, image string
		intercept   func(http.ResponseWriter, *http.Request) bool
		want        state.ImageVerdict
	}{
		{"a tag", "web:1", nil, state.ImageFound},
		{"a digest counts, not the tag beside it", fmt.Sprintf("web:9@sha256:%x", sha256.Sum256([]byte(`{"schemaVersion": 2}`))), nil, state.ImageFound},
		{"no such tag", "web:2", nil, state.ImageMissing},
		{"no such digest", "web:1@sha256:" + strings.Repeat("0", 64), nil, state.ImageMissing},
		{"no such repository", "wbe:1", nil, state.ImageMissing},
		{"a denial", "private/web:1", nil, state.ImageDenied},
		{"a rate limit", "web:2", answering("/manifests/", 429, ""), state.RegistryAway},
		{"an outage", "web:2", answering("/", 503, "text/html"), state.RegistryAway},
		{"a server that knows no path", "web:2", answering("/", 404, "text/plain"), state.NotARegistry},
		{"a token service's 404", "web:2", answering("/token", 404, "application/json"), state.NotARegistry},
		{"a proxy's page of 404", "web:2", answering("/manifests/", 404, "text/html"), state.NotARegistry},
		{"a page for every path", "web:2", answering("/", 200, "text/html"), state.NotARegistry},
		{"capitals", "Web:1", nil, state.ImageMalformed},
		{"an unfilled variable", "web:${TAG}", nil, state.ImageMalformed},
		{"a way out of the API", "../admin:1", nil, state.ImageMalformed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t, "web:1")
			r.Intercept(tt.intercept)
			if got := r.verdictOf("", r.Host+"/"+tt.image, coming); got != tt.want {
				t.Errorf("the verdict is %s, want %s", got, tt.want)
			}
			if slices.ContainsFunc(r.Requests(), func(request string) bool { return !strings.HasPrefix(request, "HEAD ") }) {
				t.Errorf("the requests are %q, want only HEAD", r.Requests())
			}
		})
	}
}

func TestRegistriesThatCannotBeSpokenTo(t *testing.T) {
	r, server := newRig(t), httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	image := server.Listener.Addr().String() + "/web:1"
	if got := r.verdictOf("", image, coming); got != state.RegistryUntrusted {
		t.Errorf("with an unknown certificate the verdict is %s", got)
	}
	server.Close()
	r.restart()
	if got := r.verdictOf("", image, coming); got != state.RegistryAway {
		t.Errorf("with a closed port the verdict is %s", got)
	}
	// The guard of a registry that is not itself on loopback.
	request := httptest.NewRequest(http.MethodHead, "http://"+r.Host+"/v2/", nil)
	if _, err := (encrypted{inner: r}).RoundTrip(request); !errors.Is(err, http.ErrSchemeMismatch) { //nolint:bodyclose // there is none
		t.Errorf("plain HTTP gave %v", err)
	}
}

func TestHowLongAnswersLast(t *testing.T) {
	r := newRig(t, "web:1")
	r.want("web:1", coming, state.ImageFound, 1)
	r.Drop("web:1")
	r.pass(59 * time.Minute)
	r.restart()
	r.want("web:1", running, state.ImageFound, 1)
	r.want("web:1", coming, state.ImageMissing, 2)
	r.want("web:1", coming, state.ImageMissing, 2)
	r.restart()
	r.want("web:1", coming, state.ImageMissing, 3)

	r.Push("web:1")
	r.pass(5 * time.Second)
	r.verdictOf("prod", r.Host+"/web:1", coming)
	r.settle()
	r.want("web:1", coming, state.ImageFound, 4)

	r.Drop("web:1")
	r.pass(time.Hour)
	r.restart()
	r.want("web:1", running, state.ImageMissing, 5)
}

// settle waits for the inquiries that a check has left running.
func (r *rig) settle() {
	var all []*inquiry
	r.mu.Lock()
	for _, record := range r.books["prod"].records {
		if record.inquiry != nil {
			all = append(all, record.inquiry)
		}
	}
	r.mu.Unlock()
	for _, i := range all {
		<-i.done
	}
}

func TestWhatOutlastsAnOutage(t *testing.T) {
	r := newRig(t, "web:1")
	r.want("web:1", running, state.ImageFound, 1)
	r.want("web:2", coming, state.ImageMissing, 2)
	r.Intercept(answering("/", 503, ""))
	r.pass(time.Minute)
	r.want("web:2", coming, state.ImageMissing, 2)
	r.settle()
	r.pass(23 * time.Hour)
	r.want("web:2", coming, state.RegistryAway, 2)

	r.restart()
	r.want("web:1", running, state.ImageFound, 2)
	r.want("web:2", running, state.ImageMissing, 2)
	r.want("web:1", coming, state.RegistryAway, 2)
	r.want("web:3", running, state.RegistryAway, 2)
	r.pass(time.Hour)
	r.want("web:1", running, state.RegistryAway, 2)
	r.settle()
}

func TestASilentRegistryIsWaitedForOnce(t *testing.T) {
	r := newRig(t)
	r.timeout = 300 * time.Millisecond
	var asked atomic.Int32
	r.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		asked.Add(1)
		<-request.Context().Done()
		return true
	})
	for cluster := range 5 {
		questions := map[string]Question{}
		for i := range 50 {
			questions[fmt.Sprintf("%s/web:%d-%d", r.Host, cluster, i)] = Question{PullSecrets: func(context.Context) ([][]byte, error) {
				t.Error("pull secrets were read for a registry that is down")
				return nil, nil
			}}
		}
		answers, _ := r.Check(t.Context(), fmt.Sprint(cluster), questions)
		for image := range questions {
			if want := (state.ImageAnswer{Registry: r.Host, Verdict: state.RegistryAway}); answers[image] != want {
				t.Fatalf("%s is %v, want %v", image, answers[image], want)
			}
		}
	}
	if asked.Load() > perLane {
		t.Errorf("the registry had %d requests, want one round of %d", asked.Load(), perLane)
	}
}

func TestALaterLookDoesNotWaitForARegistryThatWasAway(t *testing.T) {
	r := newRig(t, "web:1")
	r.Intercept(answering("/", 503, ""))
	r.want("web:1", coming, state.RegistryAway, 0)
	release := make(chan struct{})
	r.Intercept(func(http.ResponseWriter, *http.Request) bool { <-release; return false })
	r.pass(time.Minute)
	r.want("web:1", coming, state.RegistryAway, 0)
	close(release)
	r.settle()
	r.want("web:1", coming, state.ImageFound, 1)
}

func TestClustersShareARequestForAPublicImage(t *testing.T) {
	r := newRig(t, "web:1")
	q := Question{PullSecrets: func(context.Context) ([][]byte, error) {
		t.Error("pull secrets were read for a public image")
		return nil, nil
	}}
	var all sync.WaitGroup
	for cluster := range 30 {
		all.Go(func() { r.verdictOf(fmt.Sprint(cluster), r.Host+"/web:1", q) })
	}
	all.Wait()
	r.want("web:1", q, state.ImageFound, 1)
}

func TestAVerdictBelongsToItsCredentials(t *testing.T) {
	r := newRig(t, "private/web:1", "web:1")
	check := func(asker, image string, q Question, want state.ImageVerdict) {
		t.Helper()
		if got := r.verdictOf(asker, r.Host+"/"+image, q); got != want {
			t.Errorf("for %s, %s is %s, want %s", asker, image, got, want)
		}
	}
	right := secret(r.Host, imageserver.Password)
	check("right", "private/web:1", right, state.ImageFound)
	check("right", "private/web:2", right, state.ImageMissing)
	check("none", "private/web:1", coming, state.ImageDenied)
	check("wrong", "private/web:1", secret(r.Host, "expired"), state.ImageDenied)
	check("another registry's", "private/web:1", secret("registry.example.com", imageserver.Password), state.ImageDenied)

	r.restart()
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		return request.Header.Get("Authorization") == "Bearer guest" && answering("/private/", 404, "")(w, request)
	})
	check("hidden", "private/web:1", right, state.ImageFound)
	check("hidden and wrong", "private/web:1", secret(r.Host, "expired"), state.ImageDenied)

	r.user = &authn.Basic{Username: "robot", Password: imageserver.Password}
	r.restart()
	check("logged in", "private/web:1", coming, state.ImageFound)
	r.user = &authn.Basic{Username: "robot", Password: "expired"}
	r.restart()
	check("logged in long ago", "web:1", coming, state.ImageFound)
}

func TestTheCacheHasNoCredentialsAndMayBeDamaged(t *testing.T) {
	r := newRig(t, "private/web:1")
	q := secret(r.Host, imageserver.Password)
	r.want("private/web:1", q, state.ImageFound, 2)
	file := r.books["prod"].file
	if data, err := os.ReadFile(file); err != nil || filepath.Dir(filepath.Dir(file)) != r.dir || strings.Contains(string(data), "robot") || strings.Contains(string(data), imageserver.Password) {
		t.Fatalf("%s has %s, %v", file, data, err)
	}
	image := r.Host + "/private/web:1"
	for i, damage := range []string{"", "null", "[1", `{"x": null, "` + image + `": null}`, `{"` + image + `": {"exists": true, "at": "2999-01-01T00:00:00Z"}}`} {
		if err := os.WriteFile(file, []byte(damage), 0o600); err != nil {
			t.Fatal(err)
		}
		r.restart()
		r.want("private/web:1", q, state.ImageFound, 4+2*i)
	}
}

func TestWhichRegistriesASecretCovers(t *testing.T) {
	for _, tt := range []struct {
		key, repository string
		want            bool
	}{
		{"https://index.docker.io/v1/", "nginx", true},
		{"docker.io", "team/web", true},
		{"docker.io", "example.com/web", false},
		{"https://example.com", "example.com/web", true},
		{"example.com", "example.com.example.net/web", false},
		{"example.com", "example.com:5000/web", false},
		{"example.com:5000", "example.com:5001/web", false},
		{"*.example.com", "eu.example.com/web", true},
		{"*.example.com", "a.eu.example.com/web", false},
		{"*.example.com", "example.com/web", false},
		{"example.com/team", "example.com/team/web", true},
		{"example.com/team", "example.com/other/web", false},
		{"", "nginx", false},
	} {
		repository, err := name.NewRepository(tt.repository)
		config := fmt.Appendf(nil, `{%q: {"auth": "cm9ib3Q6cGFzcw=="}}`, tt.key)
		if got := credentialsFor(repository, [][]byte{config}); err != nil || (len(got) == 1 && got[0].Password == "pass") != tt.want {
			t.Errorf("for %s, %q gives %v, %v", tt.repository, tt.key, got, err)
		}
	}
}
