package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLocationsThatLeadToOneRepository(t *testing.T) {
	h := newHTTPHost(t)
	tip := h.merge("Add a fleet", "fleets/eu/upkeep.yaml", "pushed")
	h.person.commit("Not pushed", "fleets/eu/upkeep.yaml", "not pushed")
	links := gitDir{t, t.TempDir()}
	links.write("my fleet.git", "-> "+h.bare.dir)
	h.person.git("worktree", "add", "-q", "-b", "other", links.path("linked"))
	relative, err := filepath.Rel(h.person.dir, h.bare.dir)
	mustDo(t, err)
	tests := []struct{ name, location, path, origin string }{
		{"a bare repository", h.bare.dir, "fleets/eu", ""},
		{"one without its .git", links.path("my fleet"), "fleets/eu", ""},
		{"a file URL", "file://" + links.path("my%20fleet.git"), "fleets/eu", ""},
		{"a URL with a slash and a newline", h.options.Location + "/\n", "fleets/eu/", ""},
		{"a checkout means its origin", h.person.dir, "fleets/eu", h.options.Location},
		{"a subfolder goes before the path", h.person.path("fleets"), "eu", h.bare.dir},
		{"a relative origin starts at the top", h.person.path("fleets/eu"), "", relative},
		{"a linked worktree", links.path("linked"), "fleets/eu", "file://" + h.bare.dir},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if tt.origin != "" {
				h.person.git("remote", "set-url", "origin", tt.origin)
			}
			s := mustFetch(t, mustOpen(t, Options{Location: tt.location, Path: tt.path}))
			wantSame(t, "commit", s.Commit(), tip)
			wantSame(t, "root", s.Root(), "fleets/eu")
		})
	}
}

func TestNoGitProgramIsNeeded(t *testing.T) {
	h, checkout := newLocalHost(t), newCheckout(t)
	path := os.Getenv("PATH")
	t.Setenv("PATH", "")
	for _, location := range []string{h.bare.dir, "file://" + h.bare.dir, h.person.dir, checkout.dir} {
		mustPush(t, mustOpen(t, Options{Location: location}), "a.yaml", location)
	}
	t.Setenv("PATH", path)
	wantSame(t, "commits", h.bare.git("rev-list", "--count", "HEAD"), "4")
	wantEachOnce(t, checkout, 2)
}

func TestTheBranchIsHEADsWhenFirstSeen(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		h.bare.git("branch", "team/prod")
		h.bare.git("symbolic-ref", "HEAD", "refs/heads/team/prod")
		h.bare.git("pack-refs", "--all")
		main := h.bare.head()
		r := mustOpen(t, h.options)
		mustFetch(t, r)
		h.bare.git("symbolic-ref", "HEAD", "refs/heads/main")
		pushed := mustPush(t, r, "a.yaml", "1").Commit()
		wantSame(t, "branches", h.bare.git("rev-parse", "main", "team/prod"), main+"\n"+pushed)
		h.options.Branch = "team/prod"
		wantSame(t, "named branch", mustFetch(t, mustOpen(t, h.options)).Commit(), pushed)
	})
}

func TestReadSeesAFolderAsItIs(t *testing.T) {
	h := newLocalHost(t)
	h.person.write("clusters/prod.yaml", "edited")
	plain := gitDir{t, t.TempDir()}
	plain.write("clusters/prod.yaml", "plain")
	t.Chdir(h.person.dir)
	tests := []struct {
		name                  string
		options               Options
		root, commit, content string
	}{
		{"the current folder", Options{}, ".", "", "edited"},
		{"a subfolder sees the whole repository", Options{Location: "clusters"}, "clusters", "", "edited"},
		{"no repository at all", Options{Location: plain.dir}, ".", "", "plain"},
		{"a named branch", Options{Branch: "main"}, ".", h.bare.head(), "v1"},
		{"a URL", Options{Location: "file://" + h.person.dir}, ".", h.bare.head(), "v1"},
		{"a bare repository", h.options, ".", h.bare.head(), "v1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s, err := Read(t.Context(), tt.options)
			mustDo(t, err)
			wantSame(t, "root", s.Root(), tt.root)
			wantSame(t, "commit", s.Commit(), tt.commit)
			wantFile(t, s, "clusters/prod.yaml", tt.content)
		})
	}
	_, err := Read(t.Context(), Options{Path: "typo"})
	wantWords(t, err, "no such folder", "typo", "--path")
}

func TestARepositoryThatCannotBeUsed(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		o := h.options
		h.bare.git("branch", "staging")
		wantWords(t, fetchError(t, Options{Location: o.Location + "x"}), "no such repository")
		wantWords(t, fetchError(t, Options{Location: o.Location, Path: "typo"}), "no such folder", "typo", "--path")
		wantWords(t, fetchError(t, Options{Location: o.Location, Path: "clusters/prod.yaml"}), "clusters/prod.yaml: is not a folder")
		wantWords(t, fetchError(t, Options{Location: o.Location, Branch: "master"}),
			`no such branch: `+o.Location+` has no branch "master"; choose one with --branch: main, staging`)
		h.bare.git("symbolic-ref", "HEAD", "refs/heads/master")
		wantWords(t, fetchError(t, o), "no such branch", "--branch: main, staging")
		h.bare.git("branch", "-D", "main", "staging")
		wantWords(t, fetchError(t, o), "empty repository: "+o.Location)
	})
}

func TestALocationThatCannotBeUsed(t *testing.T) {
	g, detached, cloned := newCheckout(t), newCheckout(t), newCheckout(t)
	detached.git("switch", "-q", "--detach")
	cloned.git("remote", "add", "origin", "git@localhost:")
	tests := []struct {
		options Options
		words   string
	}{
		{Options{Location: "me:hunter2@localhost/team/fleet.git"}, "invalid SSH address"},
		{Options{Location: "ssh://git:hunter2@localhost/fleet.git"}, "without a password"},
		{Options{Location: cloned.dir}, "the origin of " + cloned.dir + ": invalid SSH address"},
		{Options{Location: "git://localhost/fleet.git"}, "git:// is not supported"},
		{Options{Location: "file://srv/fleet.git"}, "three slashes"},
		{Options{Location: "https://me:hunter2/x@localhost/fleet.git"}, "percent-encoded"},
		{Options{Location: "https://localhost:1/hunter2@localhost/fleet.git"}, "percent-encoded"},
		{Options{Location: "https://me:hunter2%@localhost/fleet.git"}, "percent-encoded"},
		{Options{Location: "hunter2@localhost/fleet.git"}, "no such repository"},
		{Options{Location: t.TempDir()}, "is not in a Git repository; run git init"},
		{Options{Location: g.path("clusters/prod.yaml")}, "is not a folder"},
		{Options{Location: g.dir, Path: "../x"}, "invalid --path"},
		{Options{Location: g.dir, Branch: "../../HEAD"}, "invalid --branch"},
		{Options{Location: detached.dir}, "names no branch; choose one with --branch: main"},
		{Options{Location: newGitDir(t, "--object-format=sha256").dir}, "extensions.objectFormat = sha256"},
	}
	for _, tt := range tests {
		_, err := Open(tt.options)
		wantWords(t, err, tt.words)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a password is in %q", err)
		}
	}
}
