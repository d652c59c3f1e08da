package source

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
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
	if os.Getenv("UPKEEP_TEST_ALL") != "1" {
		t.Skip("slow: set UPKEEP_TEST_ALL=1, as make test-all does")
	}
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

// packEntry encodes an object, or a delta with the ID of its base.
func packEntry(kind plumbing.ObjectType, base, data []byte) []byte {
	b := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(len(data)&15)}, uint64(len(data)>>4)))
	b.Write(base)
	z := zlib.NewWriter(b)
	_, _ = z.Write(data)
	z.Close()
	return b.Bytes()
}

// servePack answers a fetch with so many copies of an entry, as fast as they are read.
func (h *gitHost) servePack(count int, entry []byte) {
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method == http.MethodGet {
			git.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		fmt.Fprint(w, "0008NAK\n")
		pack := sideband.NewMuxer(sideband.Sideband64k, w)
		_, err := pack.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count)))
		for i := 0; i < count && err == nil; i++ {
			for part := range slices.Chunk(entry, 32<<10) { // the muxer's own parts are too long for a packet
				_, err = pack.Write(part)
			}
		}
	})
}

func TestTooManyObjectsAreRefusedBeforeTheyArrive(t *testing.T) {
	h := newHTTPHost(t)
	h.servePack(3_000_001, nil)
	err := fetchError(t, h.options)
	wantWords(t, err, "is too large: it has over 3 million objects; give")
	wantSame(t, "away", errors.Is(err, ErrAway), false)
}

// BenchmarkRefusal fetches a branch that is past each limit. The server runs in
// the same process, so the processor time and the peak memory include its own.
func BenchmarkRefusal(b *testing.B) {
	var manifests []byte
	for random := rand.New(rand.NewPCG(1, 1)); len(manifests) < 1<<20; {
		manifests = fmt.Appendf(manifests, "  - name: field%d\n    type: string\n    description: what the operator sets it to, if anything\n", random.IntN(1e6))
	}
	blob := func(data []byte) []byte { return packEntry(plumbing.BlobObject, nil, data) }
	delta := func(result uint64) []byte {
		return packEntry(plumbing.REFDeltaObject, plumbing.ZeroHash[:], binary.AppendUvarint([]byte{1}, result))
	}
	pack := func(count int, entry []byte) func(*gitHost) {
		return func(h *gitHost) { h.servePack(count, entry) }
	}
	for _, tt := range []struct {
		name, words string
		serve       func(*gitHost)
	}{
		{"objects", "million objects", pack(3_000_001, blob(nil))},
		{"file", "a file of over", pack(1, delta(101<<20))},
		{"deltas", "its deltas come to", pack(70_000, delta(1<<20))},
		{"download", "its download is over", pack(4096, blob([]byte(noise(0, 1<<20))))},
		{"unpacked", "it unpacks to", pack(1100, blob(manifests))},
		{"refs", "branches and tags", func(h *gitHost) { h.server.Intercept(serveEndlessRefs) }},
		{"unpacked-in-small-objects", "it unpacks to", pack(3_000_000, blob(manifests[:400]))},
	} {
		b.Run(tt.name, func(b *testing.B) {
			h := newHTTPHost(b)
			tt.serve(h)
			var before, after syscall.Rusage
			mustDo(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
			for b.Loop() {
				_, err := mustOpen(b, h.options).Fetch(b.Context())
				wantWords(b, err, "too large", tt.words)
			}
			mustDo(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
			used := time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
			b.ReportMetric(used.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(after.Maxrss>>10), "peak-MiB")
		})
	}
}

func serveEndlessRefs(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
	id := strings.Repeat("1", 40)
	_, err := io.WriteString(w, "003c"+id+" HEAD\x00ofs-delta\n")
	for i := 0; err == nil; i++ {
		_, err = fmt.Fprintf(w, "0044%s refs/pull/%07d/head\n", id, i)
	}
}
