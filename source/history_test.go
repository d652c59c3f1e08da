package source

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/format"
)

func wantLastChange(t testing.TB, s *Snapshot, want string, paths ...string) {
	t.Helper()
	change, err := s.LastChange(paths, nil)
	mustDo(t, err)
	wantSame(t, fmt.Sprint("last change of ", paths), change.Revision, want)
}

func TestLastChangeNamesTheAuthorOfAPullRequest(t *testing.T) {
	g := newCheckout(t)
	g.git("switch", "-qc", "bump")
	g.write("clusters/prod.yaml", "v2")
	g.git("commit", "-qam", "Bump", "--author", "Web team <web@example.com>")
	bump := g.head()
	g.git("switch", "-q", "main")
	g.commit("Unrelated", "README.md", "x")
	g.git("merge", "-q", "--no-ff", "bump")
	s := mustPush(t, mustOpen(t, Options{Location: g.dir}), "prod.yaml", "1")
	change, err := s.LastChange([]string{"clusters/prod.yaml", "components/absent"}, nil)
	mustDo(t, err)
	wantSame(t, "change", change, format.Request{Revision: bump, By: "Web team <web@example.com>"})
}

func TestLastChangeLooksPastWhatTheCallerFindsTheSame(t *testing.T) {
	g := newCheckout(t)
	bump := g.commit("Bump", "clusters/prod.yaml", "v2")
	g.commit("Comment", "clusters/prod.yaml", "v2 # why")
	g.commit("Unrelated", "README.md", "x")
	change, err := mustFetch(t, mustOpen(t, Options{Location: g.dir})).LastChange([]string{"clusters"}, func(older *Snapshot) bool {
		text, _ := fs.ReadFile(older.Files(), "clusters/prod.yaml")
		return bytes.HasPrefix(text, []byte("v2"))
	})
	mustDo(t, err)
	wantSame(t, "commit", change.Revision, bump)
}

func TestPathsAreComparedThroughSymlinks(t *testing.T) {
	g := newCheckout(t)
	r := mustOpen(t, Options{Location: g.dir})
	g.commit("Add", "shared/web/a", "1", "web", "-> shared/web")
	before := mustFetch(t, r)
	edit := g.commit("Edit", "shared/web/a", "2")
	after := mustFetch(t, r)
	wantLastChange(t, after, edit, "web")
	wantSame(t, "same web", after.SamePaths(before, []string{"web/a"}), false)
	wantSame(t, "same others", after.SamePaths(before, []string{"clusters/", "absent"}), true)
}

func TestAShallowCloneEndsItsHistoryEarly(t *testing.T) {
	g := newCheckout(t)
	start := g.head()
	boundary := g.commit("Second", "a", "1")
	g.commit("Third", "status/a", "1")
	parent := newGitDir(t)
	parent.git("clone", "-q", "--depth=2", "file://"+g.dir, "shallow")
	shallow := gitDir{t, parent.path("shallow")}
	shallow.git("config", "--remove-section", "remote.origin")
	s := mustPush(t, mustOpen(t, Options{Location: shallow.dir}), "a", "2")
	wantLastChange(t, s, boundary, "clusters")
	wantSame(t, "contains the start", s.Contains(start), false)
	wantSame(t, "messages", allMessages(t, s), "a: 2\nThird\nSecond\n")
	shallow.fsck()
}

func allMessages(t *testing.T, s *Snapshot) (all string) {
	for c, err := range s.ancestry(func(*object.Commit) bool { return false }) {
		mustDo(t, err)
		all += c.Message
	}
	return all
}

// fastImport runs git fast-import, and returns the commits by mark, from 1.
func (g gitDir) fastImport(script string) map[int]string {
	g.t.Helper()
	marks := filepath.Join(g.t.TempDir(), "marks")
	cmd := g.command("fast-import", "--quiet", "--force", "--export-marks="+marks)
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		g.t.Fatalf("git fast-import: %v\n%s", err, out)
	}
	text, err := os.ReadFile(marks)
	mustDo(g.t, err)
	commits := map[int]string{}
	for line := range strings.Lines(string(text)) {
		var mark int
		var commit string
		_, err := fmt.Sscanf(line, ":%d %s", &mark, &commit)
		mustDo(g.t, err)
		commits[mark] = commit
	}
	return commits
}

// importedCommit is one commit for fastImport. It writes its mark to a file.
func importedCommit(mark, date int, parents, file string) string {
	return fmt.Sprintf("commit refs/heads/main\nmark :%d\ncommitter Platform team <platform@example.com> %d +0000\n"+
		"data <<END\n%[1]d\nEND\n%[3]sM 644 inline %s\ndata <<END\n%[1]d\nEND\n", mark, 1_700_000_000+date, parents, file)
}

func asUpkeep(commit string) string {
	return strings.Replace(commit, "Platform team <platform@example.com>", "upkeep <upkeep@upkeep.sh>", 1)
}

func TestHistoryAgreesWithGit(t *testing.T) {
	const size = 40
	for seed := range uint64(scaled(2, 20)) {
		random := rand.New(rand.NewPCG(seed, 0))
		names := []string{"a", "b/c", "b/d", "status/x", "status/y"}
		script := importedCommit(1, 0, "", "a")
		for mark := 2; mark <= size; mark++ {
			first, second := max(1, mark-1-random.IntN(3)), 1+random.IntN(mark-1)
			parents := fmt.Sprintf("from :%d\n", first)
			if second != first && random.IntN(3) == 0 {
				parents += fmt.Sprintf("merge :%d\n", second)
			}
			// Clocks are wrong, and commits share a second.
			commit := importedCommit(mark, random.IntN(10), parents, names[random.IntN(len(names))])
			if random.IntN(2) == 0 { // Anyone can use upkeep's name, for any change.
				commit = asUpkeep(commit)
			}
			script += commit
		}
		g := newGitDir(t, "--bare")
		commits := g.fastImport(script)
		r := mustOpen(t, Options{Location: g.dir, StateDir: t.TempDir()})
		for mark := size; mark > size-8; mark-- {
			s, err := r.At(commits[mark])
			mustDo(t, err)
			ancestors := strings.Fields(g.git("rev-list", s.Commit()))
			for other, commit := range commits {
				wantSame(t, fmt.Sprintf("seed %d: %d contains %d", seed, mark, other), s.Contains(commit), slices.Contains(ancestors, commit))
			}
			wantSame(t, "messages", strings.Count(allMessages(t, s), "\n"), len(ancestors))
			for _, paths := range [][]string{{"a"}, {"a", "b"}, {"a", "b/c"}, {"a", "status/x"}, {"."}} {
				wantLastChange(t, s, g.git(append([]string{"log", "-1", "--format=%H", s.Commit(), "--"}, paths...)...), paths...)
			}
		}
	}
}

func TestUnknownCommits(t *testing.T) {
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	s, before := mustFetch(t, r), h.server.Requests()
	for _, commit := range []string{"", "main", s.Commit()[:7], strings.Repeat("0", 40), strings.Repeat("a", 40)} {
		wantSame(t, "contains "+commit, s.Contains(commit), false)
		_, err := r.At(commit)
		wantWords(t, err, "no such commit")
	}
	wantSame(t, "requests", h.server.Requests(), before)
}

// addStatusCommits puts n of them on the branch.
func (g gitDir) addStatusCommits(n int) map[int]string {
	var script strings.Builder
	parents := "from " + g.head() + "\n"
	for mark := 1; mark <= n; mark++ {
		script.WriteString(asUpkeep(importedCommit(mark, 1e9+mark, parents, fmt.Sprintf("status/%d.yaml", mark%20))))
		parents = ""
	}
	return g.fastImport(script.String())
}

func TestALongWalkIsMadeOnce(t *testing.T) {
	h := newLocalHost(t)
	start := h.bare.head()
	h.bare.git("config", "fastimport.unpackLimit", "1000") // loose, so that one can be broken
	commits := h.bare.addStatusCommits(50)
	ask := func() {
		t.Helper()
		s := mustFetch(t, mustOpen(t, h.options))
		wantLastChange(t, s, start, "clusters")
		wantSame(t, "contains", s.Contains(commits[2]), true)
		last, err := s.LastEvent("new")
		mustDo(t, err)
		wantSame(t, "the last event of a new cluster", last, 0)
	}
	ask()
	damageCache(t, h.options.StateDir, ".history", flipBytes)
	ask()
	h.bare.addStatusCommits(1)
	middle := h.bare.path("objects/" + commits[25][:2] + "/" + commits[25][2:])
	mustDo(t, os.Remove(middle))
	ask()
}

func TestOneWalkServesEveryQuestionAfterAClone(t *testing.T) {
	h := newLocalHost(t)
	start := h.bare.head()
	h.bare.git("config", "fastimport.unpackLimit", "1000")
	middle := h.bare.addStatusCommits(50)[25]
	_, err := mustFetch(t, mustOpen(t, h.options)).LastEvent("first")
	mustDo(t, err)

	// Walking past this would now be an error.
	loose := h.bare.path("objects/" + middle[:2] + "/" + middle[2:])
	mustDo(t, os.Remove(loose))
	mustDo(t, os.WriteFile(loose, []byte("damaged"), 0o600))
	s := mustPush(t, mustOpen(t, h.options), "first.yaml", "1")
	_, err = s.LastEvent("second")
	mustDo(t, err)
	wantLastChange(t, s, start, "clusters")
	wantSame(t, "contains the last change", mustFetch(t, mustOpen(t, h.options)).Contains(start), true)
}

func TestADeletedStatusFilesLastEventIsFoundBehindOtherCommits(t *testing.T) {
	for name, lose := range map[string]func(h *gitHost){
		"deleted": func(h *gitHost) {
			h.person.git("pull", "-q")
			h.person.git("rm", "-q", "status/prod.yaml")
			h.person.git("commit", "-qm", "Accept the rebuilt cluster", "--author", "upkeep <upkeep@upkeep.sh>")
		},
		"dropped by a merge": func(h *gitHost) {
			h.person.commit("Unrelated", "README.md", "x")
			h.person.git("pull", "-q", "--no-rebase", "--no-edit", "--strategy=ours")
		},
	} {
		h := newLocalHost(t)
		r := mustOpen(t, h.options)
		mustRecord(t, r, 3)
		lose(h)
		h.person.git("push", "-q")
		h.bare.addStatusCommits(20)
		last, err := mustFetch(t, r).LastEvent("prod")
		mustDo(t, err)
		wantSame(t, name, last, 3)
	}
}

// BenchmarkPassAtRest measures what a new process spends on Git when nothing has changed.
func BenchmarkPassAtRest(b *testing.B) {
	for _, length := range []int{1, 100_000} {
		h := newHTTPHost(b)
		start := h.bare.head()
		h.bare.addStatusCommits(length)
		h.bare.git("gc", "-q")
		for _, location := range [][2]string{{"local", h.bare.dir}, {"http", h.options.Location}} {
			pass := func(b *testing.B) {
				r := mustOpen(b, Options{Location: location[1], StateDir: h.options.StateDir})
				defer r.Close()
				s := mustFetch(b, r)
				wantFile(b, s, "clusters/prod.yaml", "v1")
				wantLastChange(b, s, start, "clusters/prod.yaml")
				wantSame(b, "contains", s.Contains(start), true)
			}
			b.Run(fmt.Sprintf("%s/%d/no cache", location[0], length), func(b *testing.B) {
				for b.Loop() {
					mustDo(b, os.RemoveAll(h.options.StateDir))
					pass(b)
				}
			})
			b.Run(fmt.Sprintf("%s/%d/cached", location[0], length), func(b *testing.B) {
				pass(b)
				for b.Loop() {
					pass(b)
				}
			})
		}
	}
}
