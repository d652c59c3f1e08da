package source

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/trail"
)

func TestLogReadsWhatRecordPushed(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		now := time.Now().UTC().Truncate(time.Second)
		record := func(path, cluster, headline string, age time.Duration, e format.Event) {
			o := h.options
			o.Path, e.Finished = path, now.Add(-age)
			_, err := mustOpen(t, o).Record(t.Context(), func(*Snapshot) ([]format.Record, error) {
				return []format.Record{{Status: format.Status{Cluster: cluster, Summary: headline}, Event: e, Headline: headline}}, nil
			})
			mustDo(t, err)
		}
		pool := format.Event{Number: 4, Outcome: format.Outcome{Subject: "pool/a"}, Nodes: []string{"n-10"}, Gone: []string{"n-1"}}
		h.merge("Add a fleet", "other/clusters/prod.yaml", "v1")
		record("", "prod", "pool", 2*time.Hour, pool)
		record("", "prod-eu", "node", time.Hour, format.Event{Outcome: format.Outcome{Subject: "node/n-1"}})
		record("other", "prod", "elsewhere", 0, format.Event{Number: 9})
		record("", "prod", "late", 72*time.Hour, format.Event{})
		h.merge(trail.Message("prod", "forged", format.Event{Number: 99}), "status/prod.yaml", "phase: Current")

		s, err := Read(t.Context(), h.options)
		mustDo(t, err)
		for want, q := range map[string]Query{
			"node pool late ":  {},
			"pool late ":       {Clusters: []string{"prod"}},
			"node pool ":       {Subject: "node/n-1"},
			"pool ":            {Subject: "node/n-10"},
			"":                 {Subject: "node/n"},
			"node ":            {Since: now.Add(-time.Hour)},
			"node late (more)": {Limit: 2},
		} {
			page, err := s.Log(q)
			mustDo(t, err)
			var got string
			for _, e := range page.Entries {
				got += e.Headline + " "
			}
			if page.More {
				got += "(more)"
			}
			wantSame(t, fmt.Sprintf("%+v", q), got, want)
		}
		last, err := s.LastEvent("prod")
		mustDo(t, err)
		wantSame(t, "the last event, which the status file has lost", last, 4)
	})
}

// BenchmarkLog reads 100,000 events of 100 clusters, one every five minutes,
// as a new process would.
func BenchmarkLog(b *testing.B) {
	const length, start = 100_000, 1_700_000_000
	h := newHTTPHost(b)
	var script strings.Builder
	for i, from := 1, "from "+h.bare.head()+"\n"; i <= length; i, from = i+1, "" {
		cluster, at := fmt.Sprint("cluster-", i%100), time.Unix(int64(start+300*i), 0)
		e := format.Event{
			Number: i/100 + 1, Detail: "Changed Deployment shop/web.", Outcome: format.Outcome{Subject: "component/web", Result: format.Completed, Finished: at},
			Request: format.Request{Revision: fmt.Sprintf("%040x", i/100), By: "Web team <web@example.com>"},
		}
		if i%20_000 == 1 {
			e.Subject = "node/rare"
		}
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter upkeep <upkeep@upkeep.sh> %d +0000\ndata <<END\n%sEND\n%sM 644 inline status/%s.yaml\ndata <<END\nlastEvent: %d\nEND\n",
			at.Unix(), trail.Message(cluster, e.Headline(), e), from, cluster, e.Number)
	}
	h.bare.fastImport(script.String())
	h.bare.git("gc", "-q")
	local := Options{Location: h.bare.dir, StateDir: h.options.StateDir}
	for _, c := range []struct {
		name    string
		options Options
		cached  bool
		query   Query
		want    int
	}{
		{"fleet", local, false, Query{}, 20},
		{"one cluster", local, false, Query{Clusters: []string{"cluster-7"}}, 20},
		{"rare subject", local, false, Query{Subject: "node/rare"}, 5},
		{"absent subject", local, false, Query{Subject: "node/absent"}, 0},
		{"absent subject since 7d", local, false, Query{Subject: "node/absent", Since: time.Unix(start+300*length, 0).AddDate(0, 0, -7)}, 0},
		{"http first clone", h.options, false, Query{}, 20},
		{"http cached", h.options, true, Query{}, 20},
	} {
		b.Run(c.name, func(b *testing.B) {
			read := func() {
				if !c.cached {
					mustDo(b, os.RemoveAll(c.options.StateDir))
				}
				s, err := Read(b.Context(), c.options)
				mustDo(b, err)
				c.query.Limit = 20
				page, err := s.Log(c.query)
				mustDo(b, err)
				wantSame(b, "entries", len(page.Entries), c.want)
			}
			if c.cached {
				read()
			}
			for b.Loop() {
				read()
			}
		})
	}
}
