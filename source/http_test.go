package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAFetchWithNoChangeIsOneRequest(t *testing.T) {
	h := newHTTPHost(t)
	pushed := mustPush(t, mustOpen(t, h.options), "a", "1")
	before := h.server.Requests()
	s := mustFetch(t, mustOpen(t, h.options))
	wantSame(t, "tip", s.Commit(), pushed.Commit())
	wantFile(t, s, "status/a", "1")
	wantSame(t, "requests", h.server.Requests()-before, 1)
}

func TestCredentialsInTheURL(t *testing.T) {
	h := newHTTPHost(t)
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if user, password, _ := r.BasicAuth(); user != "bot" || password != "hunter2@/" {
			http.Error(w, fmt.Sprintf("who is %s:%s (%s)?", user, password, r.Header.Get("Authorization")), http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	})
	as := func(credentials string) Options {
		return Options{Location: strings.Replace(h.options.Location, "://", "://"+credentials+"@", 1), StateDir: h.options.StateDir}
	}
	wantQuiet := func(err error, words string) {
		t.Helper()
		wantWords(t, err, words, h.options.Location)
		if text := fmt.Sprint(err); strings.Contains(text, "hunter") || strings.Contains(text, "Basic Y") {
			t.Errorf("credentials are in %q", text)
		}
	}
	wantQuiet(fetchError(t, h.options), "give a token with --git-token-file")
	wantQuiet(fetchError(t, as("bot:hunter3")), "authentication failed")
	wantQuiet(fetchError(t, as("hunter-token")), "authentication failed")
	wantQuiet(fetchError(t, as("hunter-token-of-some-length:x-oauth-basic")), "authentication failed")

	r := mustOpen(t, as("bot:hunter2%40%2F"))
	mustPush(t, r, "a", "1")
	h.hook("pre-receive", "echo not for hunter2@/; exit 1")
	_, err := r.push(t.Context(), recordOnce("a", "2"))
	wantQuiet(err, "not for ***")
	h.server.SetDown(true)
	wantQuiet(fetchError(t, as("bot:hunter2%40%2F")), "cannot reach")
	damageCache(t, h.options.StateDir, "", func(name string, data []byte) []byte {
		wantSame(t, "a password in "+name, bytes.Contains(data, []byte("hunter")), false)
		return data
	})
}

func TestAMovedRepositoryIsFollowed(t *testing.T) {
	h := newHTTPHost(t)
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if rest, ok := strings.CutPrefix(r.URL.RequestURI(), "/old"); ok {
			http.Redirect(w, r, h.options.Location+rest, http.StatusMovedPermanently)
			return
		}
		git.ServeHTTP(w, r)
	})
	mustPush(t, mustOpen(t, Options{Location: h.server.URL("old")}), "a", "1")
	wantEachOnce(t, h.bare, 2)
}

func TestAServerThatIsNotAGitHost(t *testing.T) {
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") })
	plain, untrusted, closed := httptest.NewServer(page), httptest.NewUnstartedServer(page), httptest.NewServer(page)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer plain.Close()
	defer untrusted.Close()
	closed.Close()
	for location, words := range map[string]string{
		plain.URL:     "answers with a page",
		untrusted.URL: "TLS failed: the certificate",
		closed.URL:    "cannot reach " + closed.URL + ": connection refused",
		strings.Replace(plain.URL, "http", "https", 1): "does not answer in TLS",
	} {
		err := fetchError(t, Options{Location: location})
		wantWords(t, err, words)
		wantSame(t, "away", errors.Is(err, ErrAway), location == closed.URL)
		wantSame(t, "the words of a second try", fmt.Sprint(fetchError(t, Options{Location: location})), fmt.Sprint(err))
	}
}

func TestAServerThatRequiresMultiAck(t *testing.T) {
	h := newHTTPHost(t)
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if strings.HasSuffix(r.URL.Path, "/git-upload-pack") && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "Clients must support multi-ack.", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		git.ServeHTTP(w, r)
	})
	r := mustOpen(t, h.options)
	mustFetch(t, r)
	h.merge("Bump", "clusters/prod.yaml", "v2")
	wantFile(t, mustPush(t, r, "a", "1"), "clusters/prod.yaml", "v2")
}

func TestAServerThatSendsAThinPackUnasked(t *testing.T) {
	h := newHTTPHost(t)
	text := strings.Repeat("a line that makes a delta worth while\n", 100)
	h.merge("Add", "file", text+"1")
	r := mustOpen(t, h.options)
	mustFetch(t, r)
	h.merge("Change", "file", text+"2")
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		body, _ := io.ReadAll(r.Body)
		body = bytes.Replace(body, []byte("ofs-delta"), []byte("thin-pack"), 1)
		r.Body = io.NopCloser(bytes.NewReader(body))
		git.ServeHTTP(w, r)
	})
	before := h.server.Requests()
	wantFile(t, mustFetch(t, r), "file", text+"2")
	wantSame(t, "requests (the refs and the thin pack, then the refs and a whole one)", h.server.Requests()-before, 4)
}

func TestATipThatIsWithdrawnDuringAFetch(t *testing.T) {
	h := newHTTPHost(t)
	start := h.bare.head()
	h.merge("Bump", "clusters/prod.yaml", "v2")
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method == http.MethodPost {
			_ = h.bare.command("update-ref", "HEAD", start).Run() // the tip shows whether it worked
		}
		git.ServeHTTP(w, r)
	})
	wantSame(t, "tip", mustFetch(t, mustOpen(t, h.options)).Commit(), start)

	// A server that keeps to its tip is not asked for it again.
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method == http.MethodGet {
			git.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		fmt.Fprint(w, "0013ERR not our ref")
	})
	before := h.server.Requests()
	wantWords(t, fetchError(t, Options{Location: h.options.Location}), "unexpected answer from "+h.options.Location+": not our ref;")
	wantSame(t, "requests (the refs twice, the pack once)", h.server.Requests()-before, 3)
}

func shortenPatience(t *testing.T, to time.Duration) {
	usual := patience
	patience = to
	t.Cleanup(func() { patience = usual })
}

// dribble passes on git's answer in so many parts, calling pause after each.
func dribble(w http.ResponseWriter, r *http.Request, git http.Handler, parts int, pause func()) {
	answer := httptest.NewRecorder()
	git.ServeHTTP(answer, r)
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	for part := range slices.Chunk(answer.Body.Bytes(), answer.Body.Len()/parts+1) {
		_, _ = w.Write(part)
		w.(http.Flusher).Flush()
		pause()
	}
}

func TestOnlySilenceTimesOut(t *testing.T) {
	h := newHTTPHost(t)
	shortenPatience(t, 200*time.Millisecond)
	h.server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	wantWords(t, fetchError(t, h.options), "timed out", "made no progress for 200ms")

	shortenPatience(t, time.Second)
	slowPack := func(pause func(*http.Request)) {
		h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			if r.Method == http.MethodGet {
				git.ServeHTTP(w, r)
				return
			}
			dribble(w, r, git, 16, func() { pause(r) })
		})
	}
	slowPack(func(r *http.Request) { <-r.Context().Done() })
	wantWords(t, fetchError(t, h.options), "timed out")
	slowPack(func(*http.Request) { time.Sleep(100 * time.Millisecond) })
	mustDo(t, fetchError(t, h.options))
}

func TestAStalledFetchHoldsUpNoRead(t *testing.T) {
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	s := mustFetch(t, r)
	arrived, failed := make(chan struct{}), make(chan error)
	h.server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		close(arrived)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, err := r.Fetch(ctx)
		failed <- err
	}()
	<-arrived
	older, err := r.At(s.Commit())
	mustDo(t, err)
	wantFile(t, older, "clusters/prod.yaml", "v1")
	wantLastChange(t, s, s.Commit(), "clusters")
	cancel()
	wantSame(t, "cancelled", errors.Is(<-failed, context.Canceled), true)
}
