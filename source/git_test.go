package source

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/fixtures/gitserver"
)

// A gitDir is a repository that a test drives with the real git.
type gitDir struct {
	t   testing.TB
	dir string
}

func (g gitDir) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=Platform team", "-c", "user.email=platform@example.com",
		"-c", "init.defaultBranch=main", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}, args...)...)
	cmd.Dir = g.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C"}
	return cmd
}

func (g gitDir) git(args ...string) string {
	g.t.Helper()
	out, err := g.command(args...).CombinedOutput()
	if err != nil {
		g.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

func (g gitDir) path(name string) string { return filepath.Join(g.dir, name) }

// write takes pairs of a name and its content. Content of "-> TARGET" makes a symlink.
func (g gitDir) write(pairs ...string) {
	g.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		name := g.path(pairs[i])
		mustDo(g.t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(pairs[i+1], "-> "); ok {
			mustDo(g.t, os.Symlink(target, name))
		} else {
			mustDo(g.t, os.WriteFile(name, []byte(pairs[i+1]), 0o644))
		}
	}
}

func (g gitDir) read(name string) string {
	g.t.Helper()
	data, err := os.ReadFile(g.path(name))
	mustDo(g.t, err)
	return string(data)
}

func (g gitDir) commit(message string, pairs ...string) string {
	g.t.Helper()
	g.write(pairs...)
	g.git("add", "-A")
	g.git("commit", "-q", "--allow-empty", "-m", message)
	return g.head()
}

func (g gitDir) head() string { g.t.Helper(); return g.git("rev-parse", "HEAD") }

func (g gitDir) fsck() {
	g.t.Helper()
	if out := g.git("fsck", "--strict", "--full", "--no-dangling"); out != "" {
		g.t.Errorf("git fsck:\n%s", out)
	}
}

func newGitDir(t testing.TB, args ...string) gitDir {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	mustDo(t, err)
	g := gitDir{t, dir}
	g.git(append([]string{"init", "-q", "--template="}, args...)...)
	return g
}

// newCheckout has one commit and no origin.
func newCheckout(t testing.TB) gitDir {
	t.Helper()
	g := newGitDir(t)
	g.commit("Start", "clusters/prod.yaml", "v1")
	return g
}

// A gitHost is a bare repository, a person's clone of it, and the options that lead upkeep there.
type gitHost struct {
	bare, person gitDir
	server       *gitserver.Server // nil for a local path
	options      Options
}

func newLocalHost(t testing.TB) *gitHost {
	t.Helper()
	h := &gitHost{bare: newGitDir(t, "--bare"), person: newCheckout(t)}
	h.person.git("remote", "add", "origin", h.bare.dir)
	h.person.git("push", "-q", "-u", "origin", "main")
	h.options = Options{Location: h.bare.dir, StateDir: t.TempDir()}
	return h
}

func newHTTPHost(t testing.TB) *gitHost {
	t.Helper()
	h := newLocalHost(t)
	h.server = gitserver.Start(t, filepath.Dir(h.bare.dir))
	h.options.Location = h.server.URL(filepath.Base(h.bare.dir))
	return h
}

// onBothHosts runs a test on a local path and over HTTP.
func onBothHosts(t *testing.T, test func(t *testing.T, h *gitHost)) {
	t.Run("local", func(t *testing.T) { test(t, newLocalHost(t)) })
	t.Run("http", func(t *testing.T) { test(t, newHTTPHost(t)) })
}

// merge is a person's change landing on the branch.
func (h *gitHost) merge(message string, pairs ...string) string {
	h.person.t.Helper()
	h.person.git("pull", "-q", "--rebase")
	commit := h.person.commit(message, pairs...)
	h.person.git("push", "-q")
	return commit
}

func (h *gitHost) hook(name, script string) {
	h.bare.write("hooks/"+name, "#!/bin/sh\n"+script+"\n")
	mustDo(h.bare.t, os.Chmod(h.bare.path("hooks/"+name), 0o755))
}

func mustDo(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, o Options) *Repository {
	t.Helper()
	r, err := Open(o)
	mustDo(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func mustFetch(t testing.TB, r *Repository) *Snapshot {
	t.Helper()
	s, err := r.Fetch(t.Context())
	mustDo(t, err)
	return s
}

func mustPush(t testing.TB, r *Repository, name, content string) *Snapshot {
	t.Helper()
	s, err := r.push(t.Context(), recordOnce(name, content))
	mustDo(t, err)
	return s
}

// recordOnce builds as the loop does: it leaves out what the tip already has.
func recordOnce(name, content string) func(*Snapshot) ([]statusCommit, error) {
	return func(tip *Snapshot) ([]statusCommit, error) {
		if have, err := fs.ReadFile(tip.Files(), statusFolder(tip.Root())+"/"+name); err == nil && string(have) == content {
			return nil, nil
		}
		return []statusCommit{{Message: fmt.Sprintf("%s: %.20s", name, content), Files: map[string][]byte{name: []byte(content)}}}, nil
	}
}

// fetchError is the error of whichever of Open and Fetch fails.
func fetchError(t *testing.T, o Options) error {
	r, err := Open(o)
	if err == nil {
		defer r.Close()
		_, err = r.Fetch(t.Context())
	}
	return err
}

func wantSame[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func wantFile(t testing.TB, s *Snapshot, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(s.Files(), name); err != nil || string(got) != want {
		t.Errorf("%s = %.80q, %v; want %.80q", name, got, err, want)
	}
}

func wantWords(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, w := range words {
		if text := fmt.Sprint(err); err == nil || !strings.Contains(text, w) {
			t.Errorf("error = %s\nwant it to say %q", text, w)
		}
	}
}

// scaled returns full when all tests are asked for.
func scaled(quick, full int) int {
	if os.Getenv("UPKEEP_TEST_ALL") == "1" {
		return full
	}
	return quick
}
