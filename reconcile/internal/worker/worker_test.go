package worker

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/relay"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unreachable returns a worker for a cluster that the kubeconfig lacks, and a
// function that pushes what it has submitted and lists upkeep's commits.
func unreachable(t *testing.T, patience time.Duration) (*Worker, func() string) {
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Tests", "-c", "user.email=tests@example.com"}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
		out, err := cmd.Output()
		must(t, err)
		return strings.TrimSpace(string(out))
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, nil, 0o600))
	must(t, os.Mkdir(filepath.Join(dir, "clusters"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "clusters", "prod.yaml"), []byte("context: prod"), 0o644))
	git("init", "-q")
	git("add", "-A")
	git("commit", "-q", "-m", "Add prod")

	repo, err := source.Open(source.Options{Location: dir})
	must(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	unheard := func(format.Progress) {}
	shared := &Shared{
		Git: relay.New(repo, time.Minute, unheard), Kubeconfig: kubeconfig, Patience: patience,
		Chosen: func(format.Cluster) bool { return true }, Progress: unheard,
	}
	must(t, shared.Git.Fetch(t.Context()))
	return New(shared, "prod"), func() string {
		must(t, shared.Git.Flush(t.Context()))
		return git("log", "--format=%s", "--author=upkeep")
	}
}

func TestUnreachableIsCommittedOnceAndOnlyAfterPatience(t *testing.T) {
	w, commits := unreachable(t, time.Hour)
	for i, want := range []string{"", "", "prod: unreachable", "prod: unreachable"} {
		s, err := w.Pass(t.Context())
		must(t, err)
		if got := commits(); got != want || s.Phase != format.PhaseUnreachable {
			t.Fatalf("after %d minutes: phase %s and commits %q, want %q", 40*i, s.Phase, got, want)
		}
		w.awaySince = w.awaySince.Add(-40 * time.Minute)
	}
}

func TestPatienceRunsOutWithoutATick(t *testing.T) {
	w, commits := unreachable(t, time.Second)
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	w.Tick()
	serving.Go(func() { w.Serve(ctx) })
	for tick := time.Tick(50 * time.Millisecond); commits() != "prod: unreachable"; <-tick {
		must(t, ctx.Err())
	}
}
