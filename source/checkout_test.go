package source

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestACheckoutFollowsAndKeepsTheUsersEdits(t *testing.T) {
	for _, version := range []string{"3", "4"} {
		t.Run("index version "+version, func(t *testing.T) {
			g := newCheckout(t)
			g.commit("Add", "staged", "1", "unstaged", "1", "assumed", "1", "deleted", "1",
				"status/plain", "1", "status/edited", "1", "status/staged", "1")
			g.write("staged", "2", "intended", "2", "status/staged", "mine")
			g.git("add", "staged", "status/staged")
			g.git("add", "-N", "intended")
			g.git("rm", "-q", "deleted")
			g.git("update-index", "--index-version", version, "--assume-unchanged", "assumed")
			g.write("staged", "3", "unstaged", "2", "assumed", "2", "untracked", "2", "status/edited", "mine")
			status := g.git("status", "--porcelain")

			r := mustOpen(t, Options{Location: g.dir})
			for _, name := range []string{"plain", "edited", "staged", "new/file"} {
				mustPush(t, r, name, "upkeep's")
			}
			wantSame(t, "git status", g.git("status", "--porcelain"), status)
			wantSame(t, "staged", g.git("show", ":staged", ":status/staged"), "2mine")
			for name, want := range map[string]string{"staged": "3", "status/plain": "upkeep's", "status/new/file": "upkeep's", "status/edited": "mine", "status/staged": "mine"} {
				wantSame(t, name, g.read(name), want)
			}
			wantSame(t, "reflog", g.git("rev-parse", "main@{1}", "HEAD@{2}"), g.git("rev-parse", "HEAD~", "HEAD~2"))
			g.fsck()
		})
	}
}

func TestAnEditInTheInstantOfAGitAddStaysVisible(t *testing.T) {
	g := newCheckout(t)
	g.git("config", "core.trustctime", "false")
	instant := time.Now().Add(-time.Hour)
	touch := func(name string) { mustDo(t, os.Chtimes(g.path(name), instant, instant)) }
	touch("clusters/prod.yaml")
	g.git("add", ".")
	g.write("clusters/prod.yaml", "v2")
	touch("clusters/prod.yaml")
	touch(".git/index")
	mustPush(t, mustOpen(t, Options{Location: g.dir}), "a", "1")
	wantSame(t, "git status", g.git("status", "--porcelain"), " M clusters/prod.yaml")
}

func TestACheckoutWithCRLFFollows(t *testing.T) {
	g := newCheckout(t)
	g.git("config", "core.autocrlf", "true")
	g.commit("Add", "status/a", "1\r\n")
	mustPush(t, mustOpen(t, Options{Location: g.dir}), "a", "2\n")
	wantSame(t, "git status", g.git("-c", "core.safecrlf=false", "status", "--porcelain"), "")
}

func TestOnlyTheWorktreeOnTheBranchFollows(t *testing.T) {
	g := newCheckout(t)
	linked := gitDir{t, t.TempDir() + "/linked"}
	g.git("worktree", "add", "-q", "-b", "other", linked.dir)
	mustPush(t, mustOpen(t, Options{Location: linked.dir}), "a", "other")
	mustPush(t, mustOpen(t, Options{Location: g.dir, Branch: "other"}), "b", "other")
	mustPush(t, mustOpen(t, Options{Location: linked.dir, Branch: "main"}), "a", "main")
	wantSame(t, "files", linked.read("status/a")+linked.read("status/b")+g.read("status/a"), "otherothermain")
	wantSame(t, "git status", g.git("status", "--porcelain")+linked.git("status", "--porcelain"), "")
}

func TestAnIndexThatCannotBeUpdatedStopsThePush(t *testing.T) {
	g := newCheckout(t)
	g.git("update-index", "--split-index")
	before := g.head()
	_, err := mustOpen(t, Options{Location: g.dir}).push(t.Context(), recordOnce("a", "1"))
	wantWords(t, err, "core.splitIndex")
	wantSame(t, "tip", g.head(), before)
	g.commit("No lock is left", "b", "1")
}

func TestGitsOwnLockIsRespected(t *testing.T) {
	t.Parallel()
	h := newLocalHost(t)
	h.bare.write("refs/heads/main.lock", h.bare.head()+"\n")
	r := mustOpen(t, h.options)
	_, err := r.push(t.Context(), recordOnce("a", "1"))
	wantWords(t, err, "refs/heads/main.lock; let the git command that holds it finish")
	wantSame(t, "refused", errors.Is(err, ErrRefused), false)
	mustDo(t, os.Remove(h.bare.path("refs/heads/main.lock")))
	mustPush(t, r, "a", "1")
	wantEachOnce(t, h.bare, 2)
}

// TestWriterProcess is the other upkeep of the tests below.
func TestWriterProcess(t *testing.T) {
	location := os.Getenv("UPKEEP_TEST_WRITE_TO")
	if location == "" {
		t.Skip("runs as a child of other tests")
	}
	r := mustOpen(t, Options{Location: location, StateDir: os.Getenv("UPKEEP_TEST_STATE")})
	for i := range writerPushes {
		mustPush(t, r, fmt.Sprint(os.Getpid()), fmt.Sprint(i))
	}
}

const writerPushes = 15

func writerProcess(t *testing.T, o Options) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWriterProcess$")
	cmd.Env = append(os.Environ(), "UPKEEP_TEST_WRITE_TO="+o.Location, "UPKEEP_TEST_STATE="+o.StateDir)
	return cmd
}

func TestTwoProcessesAndGitGCShareARepository(t *testing.T) {
	t.Parallel()
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		first := mustFetch(t, mustOpen(t, h.options))
		var writers sync.WaitGroup
		for range 2 {
			writers.Go(func() {
				if out, err := writerProcess(t, h.options).CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, out)
				}
			})
		}
		untilDone(&writers, func() {
			_ = h.bare.command("gc", "-q").Run() // it gives up when it meets a lock
			wantFile(t, first, "clusters/prod.yaml", "v1")
		})
		wantEachOnce(t, h.bare, 1+2*writerPushes)
	})
}

// untilDone repeats step, at least once, while the group works.
func untilDone(group *sync.WaitGroup, step func()) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	for {
		step()
		select {
		case <-done:
			return
		default:
		}
	}
}

func TestAKilledWriterLeavesNothingInTheWay(t *testing.T) {
	g := newCheckout(t)
	o := Options{Location: g.dir}
	exists := func(name string) bool { _, err := os.Stat(g.path(name)); return err == nil }
	// Kill it in each stage of an update, until enough kills have left that stage's trace.
	for _, trace := range []string{".git/index.lock", ".git/refs/heads/main.lock", ".git/upkeep-pending", "status/.upkeep-temp"} {
		for hits, tries := 0, 0; hits < scaled(2, 20) && tries < scaled(20, 200); tries++ {
			writer := writerProcess(t, o)
			mustDo(t, writer.Start())
			var running sync.WaitGroup
			running.Go(func() { _ = writer.Wait() })
			untilDone(&running, func() {
				if exists(trace) {
					_ = writer.Process.Kill()
				}
			})
			if exists(trace) {
				hits++
			}
			r := mustOpen(t, o)
			wantSame(t, "git status after a kill at "+trace, g.git("--no-optional-locks", "status", "--porcelain"), "")
			mustPush(t, r, "successor", fmt.Sprint(trace, tries))
			wantSame(t, trace+" is still there", exists(trace), false)
		}
	}
	g.commit("The user carries on", "b", "1")
	wantSame(t, "the user's commit", strings.TrimSpace(g.git("show", "--name-only", "--format=")), "b")
	g.fsck()
}

func TestALockWithUpkeepsMarkIsClearedOnOpening(t *testing.T) {
	g := newCheckout(t)
	g.write(".git/index.lock", "locked by upkeep\n", ".git/refs/heads/main.lock", "locked by upkeep\n")
	mustOpen(t, Options{Location: g.dir})
	g.commit("The user carries on", "b", "1")
}
