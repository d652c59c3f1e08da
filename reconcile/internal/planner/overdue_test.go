package planner_test

import (
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

func TestExternalOverdue(t *testing.T) {
	const week = 7 * 24 * time.Hour
	began := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	old, patch := []string{"1.33.4"}, []string{"1.34.0"}
	tests := []struct {
		name, target string
		pool         group
		lag          time.Duration
		want         string
	}{
		{"not yet", "", group{name: "a", driver: "external", nodes: old}, week - time.Second, ""},
		{"a pool", "", group{name: "a", driver: "external", nodes: old}, week, "pool a has been behind the control plane since 2027-01-01: it runs 1.33.4, and could run 1.34.3"},
		{"unassigned", "", group{name: "unassigned", driver: "external", nodes: old}, 9 * week, "pool unassigned has been behind the control plane since 2027-01-01"},
		{"a patch that nobody asked of unassigned", "", group{name: "unassigned", driver: "external", nodes: patch}, week, ""},
		{"a patch that Git asks for", "1.34.3", group{name: "unassigned", driver: "external", nodes: patch}, week, "pool unassigned"},
		{"the provider picked a newer patch", "1.34.0", group{name: "a", driver: "external", nodes: patch}, week, ""},
		{"paused", "", group{name: "a", driver: "external", nodes: old, paused: true}, week, ""},
		{"pinned", "", group{name: "a", driver: "external", nodes: old, hold: "1.33.4"}, week, ""},
		{"driven", "", group{name: "a", nodes: old}, week, ""},
		{"skipped", "", group{name: "a", driver: "external", skipped: old}, week, ""},
		{"the control plane, and not the pool behind it", "1.35.1", group{name: "a", driver: "external", nodes: []string{"1.34.3"}}, week,
			"the control plane has been behind since 2027-01-01: it runs 1.34.3, and Git asks for 1.35.1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			v := site{target: tt.target, servers: []string{"1.34.3"}, masters: group{driver: "external"}, pools: []group{tt.pool}}.begin()
			v.cluster.ControlPlane.OverdueAfter, v.cluster.Pools[0].OverdueAfter, v.at.Now = week, week, began.Add(tt.lag)
			v.Journal.Sighted = map[format.Subject]state.Sighted{format.ControlPlane: {Since: began}, format.PoolSubject(tt.pool.name): {Since: began}}
			var got []string
			for _, w := range v.plan().Warnings {
				if w.Reason == format.ExternalOverdue {
					got = append(got, w.Message)
				}
			}
			if len(got) != min(len(tt.want), 1) || !strings.HasPrefix(strings.Join(got, ""), tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
