package source

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

// onCommitAndWorkingTree checks that the two kinds of snapshot behave alike.
func onCommitAndWorkingTree(t *testing.T, g gitDir, test func(t *testing.T, s *Snapshot)) {
	for name, branch := range map[string]string{"commit": "main", "working tree": ""} {
		t.Run(name, func(t *testing.T) {
			s, err := Read(t.Context(), Options{Location: g.dir, Branch: branch})
			mustDo(t, err)
			test(t, s)
		})
	}
}

func TestFilesAreAFileSystem(t *testing.T) {
	g := newCheckout(t)
	g.commit("Add files", "a.b", "", "a/b/c", "deep", "a0", "x", "ünï côde.yaml", "y",
		"link", "-> a/b/c", "folder", "-> a/b", "a/up", "-> ../folder/../b/c")
	onCommitAndWorkingTree(t, g, func(t *testing.T, s *Snapshot) {
		mustDo(t, fstest.TestFS(s.Files(), "a.b", "a/b/c", "a0", "link", "ünï côde.yaml"))
		for _, name := range []string{"link", "folder/c", "a/up"} {
			wantFile(t, s, name, "deep")
		}
		target, err := fs.ReadLink(s.Files(), "folder")
		mustDo(t, err)
		wantSame(t, "target", target, "a/b")
	})
}

func TestFilesStayInsideTheRepository(t *testing.T) {
	g := newCheckout(t)
	g.write("../outside", "secret")
	g.commit("Add links", "up", "-> ../outside", "absolute", "-> "+g.path("../outside"), "loop", "-> loop",
		"top", "-> .", "roundabout", "-> top/../outside", "config", "-> .git/config", "dangling", "-> nowhere")
	onCommitAndWorkingTree(t, g, func(t *testing.T, s *Snapshot) {
		for name, words := range map[string]string{"up": "outside the repository", "absolute": "outside the repository", "roundabout": "outside the repository", "loop": "too many levels"} {
			_, err := fs.ReadFile(s.Files(), name)
			wantWords(t, err, "open "+name, words)
			wantSame(t, name+" reads as absent", errors.Is(err, fs.ErrNotExist), false)
		}
		for _, name := range []string{".git/config", "config", "dangling", "clusters/prod.yaml/x"} {
			if _, err := fs.ReadFile(s.Files(), name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v, want it absent", name, err)
			}
		}
		wantFile(t, s, "clusters/prod.yaml", "v1") // unused links do no harm
	})
}

func TestASubmoduleIsNeverAnEmptyFolder(t *testing.T) {
	g := newCheckout(t)
	g.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", newCheckout(t).dir, "components/web")
	g.commit("Add a submodule")
	check := func(t *testing.T, s *Snapshot) {
		_, err := fs.ReadDir(s.Files(), "components/web")
		wantWords(t, err, "components/web is a Git submodule")
		_, err = fs.Stat(s.Files(), "components/web/clusters")
		wantWords(t, err, "components/web is a Git submodule")
	}
	onCommitAndWorkingTree(t, g, check)
	g.git("submodule", "-q", "deinit", "-f", "components/web")
	onCommitAndWorkingTree(t, g, check)
}

func TestBlobIDDoesNotReadTheBlob(t *testing.T) {
	g := newCheckout(t)
	g.commit("Add a link", "link", "-> clusters/prod.yaml")
	want := g.git("rev-parse", "HEAD:clusters/prod.yaml")
	mustDo(t, os.Remove(g.path(".git/objects/"+want[:2]+"/"+want[2:])))
	files := mustFetch(t, mustOpen(t, Options{Location: g.dir})).Files()
	blobs := files.(interface{ BlobID(string) (string, error) })
	for _, name := range []string{"clusters/prod.yaml", "link"} {
		got, err := blobs.BlobID(name)
		mustDo(t, err)
		wantSame(t, name, got, want)
	}
	_, err := blobs.BlobID("clusters")
	wantWords(t, err, "is a folder")
	// A lost object must not pass for a deleted file, which would be acted on.
	if _, err = fs.ReadFile(files, "clusters/prod.yaml"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a lost blob: %v", err)
	}
}

func TestACallerCannotChangeASnapshot(t *testing.T) {
	s := mustFetch(t, mustOpen(t, newHTTPHost(t).options))
	data, err := fs.ReadFile(s.Files(), "clusters/prod.yaml")
	mustDo(t, err)
	clear(data)
	wantFile(t, s, "clusters/prod.yaml", "v1")
}

func TestContentIgnoresOnlyTheFleetsStatus(t *testing.T) {
	g := newCheckout(t)
	g.commit("Add a fleet", "a/fleet/upkeep.yaml", "", "current", "-> a/fleet")
	for _, root := range []string{"a/fleet", "current"} {
		r := mustOpen(t, Options{Location: g.dir, Path: root})
		for _, name := range []string{"a/fleet/status/prod.yaml", "a/fleet/status.yaml", "a/fleet/x/status/y", "a/status/x", "status/x", "base"} {
			before := mustFetch(t, r).Content()
			g.commit("Change", name, root)
			wantSame(t, "same content after "+name, mustFetch(t, r).Content() == before, strings.HasPrefix(name, "a/fleet/status/"))
		}
		wantFile(t, mustPush(t, r, "new.yaml", root), "a/fleet/status/new.yaml", root)
	}
}

func TestEveryWayOfStoringObjectsIsRead(t *testing.T) {
	g := newCheckout(t)
	text := strings.Repeat("a line that makes a delta worth while\n", 100)
	first := g.commit("Add", "file", text+"1")
	g.commit("Change", "file", text+"2")
	borrower := newGitDir(t)
	borrower.git("clone", "-q", "--bare", "--shared", g.dir, "shared.git")
	for _, repack := range [][]string{
		{"status"},
		{"-c", "repack.useDeltaBaseOffset=false", "repack", "-adfq"},
		{"gc", "-q", "--aggressive"},
		{"repack", "-adq", "--write-midx"},
	} {
		g.git(repack...)
		for _, location := range []string{g.dir, borrower.path("shared.git")} {
			r := mustOpen(t, Options{Location: location})
			wantFile(t, mustFetch(t, r), "file", text+"2")
			older, err := r.At(first)
			mustDo(t, err)
			wantFile(t, older, "file", text+"1")
		}
	}
}
