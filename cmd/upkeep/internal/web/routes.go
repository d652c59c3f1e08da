package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile"
)

//go:embed page
var page embed.FS

// policy has the browser load nothing from elsewhere, and turn no string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes does not depend on the machine's own table, as package mime does.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml", ".json": "application/json",
}

// routes claims only /, /page/ and /api/v1/. The page refers to them relatively,
// so it works under any prefix that a proxy takes off.
func routes(watch *reconcile.Watch) http.Handler {
	mux := http.NewServeMux()
	files, _ := fs.Glob(page, "page/*") // The pattern is sound, and the files are built in.
	for _, file := range files {
		data, _ := page.ReadFile(file)
		if file == "page/index.html" {
			mux.Handle("GET /{$}", newReply(".html", data))
		} else {
			mux.Handle("GET /"+file, newReply(path.Ext(file), data))
		}
	}
	a := &api{watch: watch}
	mux.Handle("GET /api/v1/fleet", document(a, func(_ *http.Request, m moment) (fleet, error) { return newFleet(m), nil }))
	mux.Handle("GET /api/v1/timeline", document(a, func(_ *http.Request, m moment) (timeline, error) { return newTimeline(m), nil }))
	mux.Handle("GET /api/v1/clusters/{name}", document(a, func(r *http.Request, m moment) (cluster, error) {
		// Others may be waiting for the same answer, so it outlives this request.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), time.Minute)
		defer cancel()
		return newCluster(ctx, m, r.PathValue("name"))
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Referrer-Policy", "no-referrer")
		mux.ServeHTTP(w, r)
	})
}

// A moment is all that a document depends on.
type moment struct {
	*reconcile.Overview
	stale reconcile.Staleness
	// now is a whole minute, as windows are.
	now time.Time
}

// An origin begins every document.
type origin struct {
	Commit  string              `json:"commit,omitempty"`
	Stale   reconcile.Staleness `json:"stale,omitzero"`
	Problem string              `json:"problem,omitempty"`
}

func (m moment) origin() origin {
	o := origin{Commit: m.Commit, Stale: m.stale}
	if m.Problem != nil {
		o.Problem = m.Problem.Error()
	}
	return o
}

// An api makes each document once for a moment, however many are looking.
type api struct {
	watch *reconcile.Watch

	mu      sync.Mutex
	moment  moment
	replies map[string]func() (reply, error)
}

func (a *api) once(m moment, key string, build func() (reply, error)) func() (reply, error) {
	const most = 256
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.moment != m || len(a.replies) >= most {
		a.moment, a.replies = m, map[string]func() (reply, error){}
	}
	if a.replies[key] == nil {
		a.replies[key] = sync.OnceValues(build)
	}
	return a.replies[key]
}

// document serves what build makes. Its error means that there is no such thing.
func document[T any](a *api, build func(*http.Request, moment) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m := moment{now: time.Now().UTC().Truncate(time.Minute)}
		m.Overview, m.stale = a.watch.Overview(r.Context())
		answer, err := a.once(m, r.URL.Path, func() (reply, error) {
			value, missing := build(r, m)
			data, err := json.Marshal(value)
			return newReply(".json", append(data, '\n')), cmp.Or(missing, err)
		})()
		if err == nil {
			answer.ServeHTTP(w, r)
			return
		}
		code := http.StatusInternalServerError
		if errors.Is(err, errNoCluster) {
			code = http.StatusNotFound
		}
		w.Header().Set("Content-Type", mediaTypes[".json"])
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
	})
}

// A reply is a body that is ready to be sent.
type reply struct {
	mediaType, tag string
	plain, packed  []byte
}

func newReply(extension string, data []byte) reply {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(data) // A buffer takes all.
	_ = packer.Close()
	sum := sha256.Sum256(data)
	return reply{mediaTypes[extension], fmt.Sprintf(`W/"%x"`, sum[:12]), data, packed.Bytes()}
}

func (p reply) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", p.mediaType)
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("Vary", "Accept-Encoding")
	w.Header().Set("ETag", p.tag)
	body := p.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		body = p.packed
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

// list makes an empty list go out as [], not null.
func list[T any](items []T) []T { return append([]T{}, items...) }
