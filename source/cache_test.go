package source

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// damageCache rewrites, in place, each file whose name has this ending. Nil content deletes it.
func damageCache(t testing.TB, dir, ending string, damage func(name string, data []byte) []byte) {
	t.Helper()
	files := 0
	mustDo(t, filepath.WalkDir(dir, func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || !strings.HasSuffix(name, ending) {
			return err
		}
		files++
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if data = damage(name, data); data == nil {
			return os.Remove(name)
		}
		return os.WriteFile(name, data, 0o600)
	}))
	if files == 0 {
		t.Fatalf("the cache has no *%s", ending)
	}
}

func flipBytes(_ string, data []byte) []byte {
	for i := len(data) / 4; i < len(data); i += 7 {
		data[i] ^= 0x55
	}
	return data
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func TestADamagedCacheChangesNoResult(t *testing.T) {
	h := newHTTPHost(t)
	start := h.bare.head()
	big := noise(0, 20_000)
	h.merge("Add", "big", big)
	for _, ending := range []string{".pack", ".idx", ".json", ""} {
		for how, damage := range map[string]func(string, []byte) []byte{
			"deleted":   func(string, []byte) []byte { return nil },
			"truncated": func(_ string, data []byte) []byte { return data[:len(data)*9/10] },
			"garbled":   flipBytes,
			"one bit": func(_ string, data []byte) []byte {
				if len(data) > 0 {
					data[len(data)*7/8] ^= 1
				}
				return data
			},
		} {
			t.Run(how+ending, func(t *testing.T) {
				check := func(s *Snapshot) {
					t.Helper()
					wantFile(t, s, "big", big)
					wantSame(t, "contains", s.Contains(start), true)
					wantLastChange(t, s, start, "clusters")
				}
				o := Options{Location: h.options.Location, StateDir: t.TempDir()}
				running := mustOpen(t, o)
				s := mustFetch(t, running)
				damageCache(t, o.StateDir, ending, damage)
				check(s)
				check(mustFetch(t, running))
				damageCache(t, o.StateDir, ending, damage)
				check(mustPush(t, running, "a", how+ending))
				mustFetch(t, running)
				damageCache(t, o.StateDir, ending, damage)
				check(mustFetch(t, mustOpen(t, o)))
			})
		}
	}
	wantEachOnce(t, h.bare, 2+16)
}

func TestDamageWhileTheServerIsAway(t *testing.T) {
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	s := mustFetch(t, r)
	h.server.SetDown(true)
	damageCache(t, h.options.StateDir, ".pack", flipBytes)
	before := h.server.Requests()
	for range 3 {
		_, err := fs.ReadFile(s.Files(), "clusters/prod.yaml")
		wantWords(t, err, "the Git cache is damaged", "503")
		wantSame(t, "reads as absent", errors.Is(err, fs.ErrNotExist), false)
	}
	wantSame(t, "requests", h.server.Requests()-before, 1)
	h.server.SetDown(false)
	mustFetch(t, r)
	wantFile(t, s, "clusters/prod.yaml", "v1")
}

func TestEarlierCommitsAreThereWhileTheServerIsAway(t *testing.T) {
	h := newHTTPHost(t)
	start := h.bare.head()
	mustPush(t, mustOpen(t, h.options), "a", "1")
	h.server.SetDown(true)
	s, err := mustOpen(t, h.options).At(start)
	mustDo(t, err)
	mustDo(t, os.RemoveAll(h.options.StateDir))
	wantFile(t, s, "clusters/prod.yaml", "v1")
}

func TestAnUnusableStateDirIsNamed(t *testing.T) {
	h := newHTTPHost(t)
	h.options.StateDir = h.person.path("clusters/prod.yaml")
	wantWords(t, fetchError(t, h.options), "cannot write the Git cache", "--state-dir")
	wantSame(t, "the file in the way", h.person.read("clusters/prod.yaml"), "v1")
}

func TestAForcePushIsFollowed(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		r := mustOpen(t, h.options)
		start := h.bare.head()
		dropped := h.merge("A mistake", "clusters/prod.yaml", "v2")
		mustFetch(t, r)
		h.bare.git("update-ref", "HEAD", start)
		s := mustFetch(t, r)
		wantSame(t, "tip", s.Commit(), start)
		wantSame(t, "contains the dropped commit", s.Contains(dropped), false)

		h.person.git("switch", "-q", "--orphan", "afresh")
		h.person.commit("Start again", "clusters/prod.yaml", "v3")
		h.person.git("push", "-qf", "origin", "afresh:main")
		h.bare.git("gc", "-q", "--prune=now")
		s = mustPush(t, r, "a", "1")
		wantFile(t, s, "clusters/prod.yaml", "v3")
		wantSame(t, "contains the old start", s.Contains(start), false)
		wantEachOnce(t, h.bare, 2)
	})
}

func TestReadsGoOnThroughPushesRepacksAndDeletions(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		const rounds = 20
		r := mustOpen(t, h.options)
		var writer, readers sync.WaitGroup
		writer.Go(func() {
			for round := range rounds {
				if _, err := r.push(t.Context(), recordOnce("a", fmt.Sprint(round))); err != nil {
					t.Error(err)
				}
			}
		})
		start := mustFetch(t, r)
		for range 2 {
			readers.Go(func() {
				untilDone(&writer, func() {
					s, err := r.Fetch(t.Context())
					if err != nil {
						t.Error(err)
						return
					}
					wantFile(t, s, "clusters/prod.yaml", "v1")
					wantFile(t, start, "clusters/prod.yaml", "v1")
					wantSame(t, "contains", s.Contains(start.Commit()), true)
				})
			})
		}
		untilDone(&writer, func() {
			_ = h.bare.command("gc", "-q").Run()
			_ = os.RemoveAll(h.options.StateDir) // fails when a file appears meanwhile
		})
		readers.Wait()
		wantEachOnce(t, h.bare, 1+rounds)
	})
}

type usage struct{ packs, disk, heap, openFiles int }

func measureUsage(t *testing.T, stateDir string) (u usage) {
	damageCache(t, stateDir, "", func(name string, data []byte) []byte {
		u.disk += len(data)
		if strings.HasSuffix(name, ".pack") {
			u.packs++
		}
		return data
	})
	for range 3 { // pools and finalizers each take a round
		runtime.GC()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/dev/fd")
	u.heap, u.openFiles = int(memory.HeapAlloc), len(open)
	return u
}

func TestManyRoundsStayBounded(t *testing.T) {
	h := newHTTPHost(t)
	writer := mustOpen(t, Options{Location: h.bare.dir})
	r := mustOpen(t, h.options)
	first := mustFetch(t, r)
	before := measureUsage(t, h.options.StateDir)
	rounds := scaled(40, 1000)
	for round := range rounds {
		mustPush(t, writer, "theirs", fmt.Sprint(round))
		wantFile(t, mustFetch(t, r), "status/theirs", fmt.Sprint(round))
		mustPush(t, r, "ours", fmt.Sprint(round))
	}
	after := measureUsage(t, h.options.StateDir)
	t.Logf("before %+v, after %d rounds %+v", before, rounds, after)
	// History itself grows, by two commits a round.
	if after.packs > 8 || after.disk > 16<<10+rounds*1500 || after.heap > before.heap+12<<20 || after.openFiles > before.openFiles+30 {
		t.Errorf("usage grew from %+v to %+v", before, after)
	}
	wantFile(t, first, "clusters/prod.yaml", "v1")
	wantEachOnce(t, h.bare, 1+2*rounds)
}

func TestALargeFileInHistoryIsNeitherLoadedNorKeptForEver(t *testing.T) {
	const size = 24 << 20
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	start := mustFetch(t, r).Commit()
	h.bare.git("config", "core.compression", "0")
	h.bare.fastImport(fmt.Sprintf("%sM 644 inline video\ndata %d\n%s\n%sD video\n",
		importedCommit(1, 0, "from "+start+"\n", "a"), size, noise(1, size), importedCommit(2, 0, "", "a")))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantLastChange(t, mustFetch(t, r), start, "clusters")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
		t.Errorf("fetching a file of %d bytes allocated %d", size, allocated)
	}
	h.bare.git("update-ref", "HEAD", start)
	mustFetch(t, r)
	if u := measureUsage(t, h.options.StateDir); u.disk > 1<<20 {
		t.Errorf("the cache has %d bytes after the file was force-pushed away", u.disk)
	}
}
