package source

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// BenchmarkWriters measures the worst moment of a fleet: one merge has given each
// cluster an event, and all are pushed at once. With as many writers as clusters,
// those are agents; with fewer, hubs.
func BenchmarkWriters(b *testing.B) {
	for _, size := range []struct{ clusters, writers int }{{1, 1}, {10, 10}, {25, 25}, {50, 50}, {100, 100}, {100, 4}} {
		b.Run(fmt.Sprintf("clusters=%d/writers=%d", size.clusters, size.writers), func(b *testing.B) {
			benchmarkWriters(b, size.clusters, size.writers)
		})
	}
}

func benchmarkWriters(b *testing.B, clusters, writers int) {
	const delay = 100 * time.Millisecond
	h := newHTTPHost(b)
	var files []string
	for i := range clusters {
		files = append(files, fmt.Sprintf("clusters/c%d.yaml", i), "components: {web: 1.0.0}")
	}
	h.merge("Add the fleet", files...)
	repos := make([]*Repository, writers)
	for i := range repos {
		repos[i] = mustOpen(b, Options{Location: h.options.Location, StateDir: b.TempDir()})
		mustFetch(b, repos[i])
	}
	h.server.Intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		time.Sleep(delay) // a distant host, which also checks who asks
		git.ServeHTTP(w, r)
	})

	var waits []time.Duration
	event, before := 0, h.server.Requests()
	for b.Loop() {
		event++
		took, began := make([]time.Duration, writers), time.Now()
		var all sync.WaitGroup
		for w, r := range repos {
			all.Go(func() {
				_, err := r.Record(b.Context(), func(*Snapshot) (records []format.Record, _ error) {
					for i := w; i < clusters; i += writers {
						status := format.Status{APIVersion: format.APIVersion, Cluster: fmt.Sprint("c", i), Phase: format.PhaseCurrent, LastEvent: event}
						records = append(records, format.Record{Status: status, Headline: fmt.Sprint("event ", event)})
					}
					return records, nil
				})
				if took[w] = time.Since(began); err != nil {
					b.Error(err)
				}
			})
		}
		all.Wait()
		waits = append(waits, took...)
	}
	wantSame(b, "commits", h.bare.git("rev-list", "--count", "--author=upkeep", "HEAD"), fmt.Sprint(event*clusters))
	slices.Sort(waits)
	b.ReportMetric(waits[len(waits)/2].Seconds(), "median-s")
	b.ReportMetric(float64(h.server.Requests()-before)/float64(len(waits)), "requests/push")
}
