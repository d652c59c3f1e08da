package source

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
	"testing"
)

func TestADownloadPastTheLimitIsRefusedOnce(t *testing.T) {
	usual := maxDownload
	maxDownload = 1 << 20
	t.Cleanup(func() { maxDownload = usual })
	h := newHTTPHost(t)
	r := mustOpen(t, h.options)
	start := mustFetch(t, r)
	h.merge("Add", "video", noise(0, 2<<20))
	before := h.server.Requests()
	for range 2 {
		_, err := r.Fetch(t.Context())
		wantWords(t, err, "the branch of "+h.options.Location+" is too large: its download is over 1 MiB; give")
	}
	wantSame(t, "requests (the refs twice, the pack once)", h.server.Requests()-before, 3)
	wantSame(t, "the download is left in the cache", measureUsage(t, h.options.StateDir).disk > 1<<16, false)
	wantFile(t, start, "clusters/prod.yaml", "v1")

	h.bare.git("update-ref", "HEAD", start.Commit())
	mustPush(t, r, "a", "1")
}

func TestAFileTooLargeToLoadHarmsOnlyItsReader(t *testing.T) {
	const size = 101 << 20
	t.Parallel()
	h := newHTTPHost(t)
	h.bare.git("config", "core.compression", "1")
	h.bare.fastImport(fmt.Sprintf("%sM 644 inline zeros\ndata %d\n%s\n", importedCommit(1, 0, "from "+h.bare.head()+"\n", "a"), size, strings.Repeat("\x00", size)))
	for _, o := range []Options{h.options, {Location: h.bare.dir}} {
		s := mustFetch(t, mustOpen(t, o))
		before := h.server.Requests()
		info, err := fs.Stat(s.Files(), "zeros")
		mustDo(t, err)
		wantSame(t, "size", info.Size(), math.MaxInt64)
		_, err = fs.ReadFile(s.Files(), "zeros")
		wantWords(t, err, "zeros", "too large", "100 MiB")
		wantSame(t, "requests to repair the cache", h.server.Requests(), before)
		wantFile(t, s, "clusters/prod.yaml", "v1")
	}
}
