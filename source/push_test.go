package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestPushCommitsToTheStatusFolder(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		// These names sort differently as files and as folders.
		before := h.merge("Add a fleet", "fleet/status.md", "x", "fleet/status0", "x")
		h.options.Path = "./fleet/"
		r := mustOpen(t, h.options)
		old := mustFetch(t, r)
		s, err := r.push(t.Context(), func(*Snapshot) ([]statusCommit, error) {
			return []statusCommit{
				{"first\n\nUpkeep-Event: 1", map[string][]byte{"a.yaml": []byte("1"), "a/b.yaml": nil}},
				{"second", map[string][]byte{"a.yaml": []byte("2")}},
			}, nil
		})
		mustDo(t, err)
		wantSame(t, "tip", s.Commit(), h.bare.head())
		wantSame(t, "log", h.bare.git("log", "--name-only", "--format=%s|%an <%ae>|%cn <%ce>|%(trailers:separator=)", before+".."),
			"second|upkeep <upkeep@upkeep.sh>|upkeep <upkeep@upkeep.sh>|\n\nfleet/status/a.yaml\n"+
				"first|upkeep <upkeep@upkeep.sh>|upkeep <upkeep@upkeep.sh>|Upkeep-Event: 1\n\nfleet/status/a.yaml\nfleet/status/a/b.yaml")
		wantFile(t, s, "fleet/status/a.yaml", "2")
		wantSame(t, "content", s.Content(), old.Content())
		h.bare.fsck()
	})
}

func TestPushWritesNothingOutsideTheStatusFolder(t *testing.T) {
	h := newLocalHost(t)
	before := h.merge("Add obstacles", "status/link.yaml", "-> ../clusters/prod.yaml", "status/out", "-> ../clusters", "status/dir/x", "x")
	r := mustOpen(t, h.options)
	for _, name := range []string{"", ".", "../clusters/prod.yaml", "/etc/x", "a/../../x", "a//b", `..\x`, ".git/config", "a/.GIT", "git~1", "a\x00b", "link.yaml", "out/prod.yaml", "dir"} {
		if _, err := r.push(t.Context(), recordOnce(name, "new")); err == nil || errors.Is(err, ErrRefused) {
			t.Errorf("pushing %q: %v", name, err)
		}
	}
	wantSame(t, "tip", h.bare.head(), before)
}

func TestPushWithNothingToSaySendsNothing(t *testing.T) {
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	tip, before := mustPush(t, r, "a.yaml", "1"), h.server.Requests()
	wantSame(t, "tip", mustPush(t, r, "a.yaml", "1"), tip)
	_, err := r.push(t.Context(), func(*Snapshot) ([]statusCommit, error) { return nil, io.ErrNoProgress })
	wantSame(t, "build's error", err, io.ErrNoProgress)
	wantSame(t, "requests", h.server.Requests(), before)
}

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

func TestPushSendsOnlyNewObjects(t *testing.T) {
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	mustPush(t, r, "a.yaml", "1")
	var sent atomic.Uint32
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if isPush(r) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			sent.Store(binary.BigEndian.Uint32(body[bytes.Index(body, []byte("PACK"))+8:]))
		}
		git.ServeHTTP(w, r)
	})
	mustPush(t, r, "b.yaml", "2")
	wantSame(t, "objects (a commit, two trees and a blob)", sent.Load(), 4)
}

func TestTwentyWritersAndAPersonAllLand(t *testing.T) {
	t.Parallel()
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		writers, rounds := 20, scaled(1, 5)
		var all sync.WaitGroup
		for i := range writers {
			o := h.options // half of them share a cache
			if i%2 == 0 {
				o.StateDir = t.TempDir()
			}
			r := mustOpen(t, o)
			all.Go(func() {
				for round := range rounds {
					if _, err := r.push(t.Context(), recordOnce(fmt.Sprint(i, ".yaml"), fmt.Sprint(round))); err != nil {
						t.Error(err)
					}
				}
			})
		}
		for round := range rounds {
			h.person.commit(fmt.Sprint("Bump ", round), "clusters/prod.yaml", fmt.Sprint(round))
			for h.person.command("push", "-q").Run() != nil {
				h.person.git("pull", "-q", "--rebase")
			}
		}
		all.Wait()
		wantEachOnce(t, h.bare, 1+(writers+1)*rounds)
	})
}

// wantEachOnce checks that the branch has so many commits, all with different subjects.
func wantEachOnce(t *testing.T, g gitDir, commits int) {
	t.Helper()
	subjects, distinct := strings.Split(g.git("log", "--format=%s"), "\n"), map[string]bool{}
	for _, s := range subjects {
		distinct[s] = true
	}
	if len(subjects) != commits || len(distinct) != commits {
		t.Errorf("%d commits, %d of them distinct; want %d", len(subjects), len(distinct), commits)
	}
	g.fsck()
}

func TestPushBuildsAgainOnARewoundTip(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		start := h.bare.head()
		h.merge("A mistake", "secret", "x")
		r := mustOpen(t, h.options)
		mustFetch(t, r)
		h.bare.git("update-ref", "HEAD", start)
		mustPush(t, r, "a.yaml", "1")
		wantSame(t, "log", h.bare.git("log", "--format=%s"), "a.yaml: 1\nStart")
	})
}

func TestPushNeverBringsBackADeletedBranch(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		r := mustOpen(t, h.options)
		mustFetch(t, r)
		h.bare.git("branch", "-m", "main", "trunk")
		_, err := r.push(t.Context(), recordOnce("a.yaml", "1"))
		wantWords(t, err, `has no branch "main"`, "trunk")
		wantSame(t, "branches", h.bare.git("branch"), "* trunk")
	})
}

func TestPushSurvivesALostMessage(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(w http.ResponseWriter, r *http.Request, git http.Handler){
		"the request": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"the reply": func(_ http.ResponseWriter, r *http.Request, git http.Handler) {
			git.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
		"the reply, to a gateway": func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			git.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		},
		"the request, answered with an empty success": func(http.ResponseWriter, *http.Request, http.Handler) {},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHTTPHost(t)
			var lost atomic.Bool
			h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				if isPush(r) && !lost.Swap(true) {
					lose(w, r, git)
					return
				}
				git.ServeHTTP(w, r)
			})
			s := mustPush(t, mustOpen(t, h.options), "a.yaml", "1")
			wantSame(t, "tip", s.Commit(), h.bare.head())
			wantEachOnce(t, h.bare, 2)
		})
	}
}

func TestASuccessorSeesAPushThatItsCacheMissed(t *testing.T) {
	h := newHTTPHost(t)
	ctx, kill := context.WithCancel(t.Context())
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if isPush(r) {
			git.ServeHTTP(httptest.NewRecorder(), r)
			kill()
			return
		}
		git.ServeHTTP(w, r)
	})
	if _, err := mustOpen(t, h.options).push(ctx, recordOnce("a.yaml", "1")); !errors.Is(err, context.Canceled) {
		t.Fatalf("Push = %v, want it cancelled", err)
	}
	h.server.Intercept(nil)
	mustPush(t, mustOpen(t, h.options), "a.yaml", "1")
	wantEachOnce(t, h.bare, 2)
}

func TestARefusalDiffersFromAnAbsence(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name    string
		prepare func(*gitHost)
		refused bool
		words   string
	}{
		{"a hook", func(h *gitHost) { h.hook("pre-receive", "echo main is protected; exit 1") },
			true, "pre-receive hook declined: main is protected; let upkeep write to this branch"},
		{"no permission", func(h *gitHost) { h.bare.git("config", "http.receivepack", "false") }, true, "403 Forbidden"},
		{"a server that is down", func(h *gitHost) { h.server.SetDown(true) }, false, "503 Service Unavailable"},
		{"a rate limit", func(h *gitHost) {
			h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				if isPush(r) {
					w.WriteHeader(http.StatusTooManyRequests)
					return
				}
				git.ServeHTTP(w, r)
			})
		}, false, "429 Too Many Requests"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			h := newHTTPHost(t)
			r := mustOpen(t, h.options)
			before := mustFetch(t, r)
			tt.prepare(h)
			_, err := r.push(t.Context(), recordOnce("a.yaml", "1"))
			wantSame(t, "refused", errors.Is(err, ErrRefused), tt.refused)
			wantWords(t, err, tt.words)
			wantSame(t, "tip", h.bare.head(), before.Commit())
		})
	}
}

func TestAReadOnlyRepositoryRefuses(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can write anywhere")
	}
	h := newLocalHost(t)
	mustDo(t, os.Chmod(h.bare.dir, 0o555))
	defer os.Chmod(h.bare.dir, 0o755) //nolint:errcheck // the cleanup reports it
	_, err := mustOpen(t, h.options).push(t.Context(), recordOnce("a.yaml", "1"))
	wantSame(t, "refused", errors.Is(err, ErrRefused), true)
}

func TestARefusalIsNotBuriedInProgressLines(t *testing.T) {
	t.Parallel()
	h := newHTTPHost(t)
	h.bare.git("config", "receive.unpackLimit", "1") // as GitHub keeps every pack
	h.hook("pre-receive", "echo main is protected; exit 1")
	_, err := mustOpen(t, h.options).Record(t.Context(), upTo("prod", 40))
	wantWords(t, err, "pre-receive hook declined: main is protected;")
}
