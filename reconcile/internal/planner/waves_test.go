package planner_test

import (
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

var waves = []format.Wave{{Name: "canary", Soak: 24 * time.Hour}, {Name: "prod", MaxParallel: new(1)}}

// canary has soaked web 2 and Kubernetes 1.34.3 for two days, until edit says otherwise.
func canary(edit func(*planner.Peer, *format.ComponentStatus)) planner.Peer {
	since, kubernetes := typed[time.Time]("2026-12-31T00:00:00Z"), version("1.34.3")
	s := bumped("2", "2").with(workers("1.34.3"))
	p := planner.Peer{Cluster: s.file(), Status: format.Status{
		Phase:      format.PhaseCurrent,
		Kubernetes: format.KubernetesStatus{Desired: kubernetes, Observed: kubernetes, Since: since, Soaked: true},
		Pools:      map[string]format.PoolStatus{"workers": {Desired: kubernetes, Observed: []format.Version{kubernetes}, Since: since}},
	}}
	p.Name, p.Wave, p.Waves = "dev", "canary", waves
	web := format.ComponentStatus{Observed: version("2"), Phase: format.PhaseCurrent, Since: since, Soaked: true}
	edit(&p, &web)
	p.Status.Components = map[string]format.ComponentStatus{"web": web}
	return p
}

func TestWaves(t *testing.T) {
	type (
		peer = planner.Peer
		runs = format.ComponentStatus
	)
	noon := typed[time.Time]("2027-01-01T12:00:00Z")
	web, hop := bumped("1", "2"), from("1.33.4", "1.34.3")
	const held, hopHeld = "web WaitingForWave dev", "control-plane WaitingForWave dev"
	poolAt := func(p *peer, at string, since time.Time) {
		p.Status.Kubernetes.Soaked = false
		p.Status.Pools["workers"] = format.PoolStatus{Desired: version("1.34.3"), Observed: []format.Version{version(at)}, Since: since}
	}
	pool, long := from("1.34.3", "1.34.3").with(workers("1.33.4")), typed[time.Time]("2026-12-01T00:00:00Z")
	pinned := func(p *peer, at string, since time.Time, soaked bool) {
		p.Pools[0].Version = version("1.34.3")
		p.Status.Pools["workers"] = format.PoolStatus{Desired: version(at), Observed: []format.Version{version(at)}, Since: since, Soaked: soaked}
	}
	tests := []struct {
		name          string
		site          site
		canary        func(*peer, *runs)
		want, preview string
	}{
		{"a soaked canary lets a version through", web, func(*peer, *runs) {}, "Apply web", ""},
		{"and an older one", bumped("1", "1.5"), func(*peer, *runs) {}, "Apply web", ""},
		{"if none wants it, it goes on", bumped("1", "3"), func(p *peer, _ *runs) { p.Status.Phase = format.PhaseFailed }, "Apply web", ""},
		{"one that is behind holds it", web, func(_ *peer, c *runs) { c.Observed = version("1") }, held, ""},
		{"so does one never heard of", web, func(p *peer, c *runs) { p.Status, *c = format.Status{}, runs{} }, held, ""},
		{"or one that has not run the present files", web, func(p *peer, _ *runs) { p.Stale = map[string]bool{"web": true} }, held, ""},
		{"or is unwell", web, func(_ *peer, c *runs) { c.Phase = format.PhaseWaiting }, held, ""},
		{"or has failed at anything", web, func(p *peer, _ *runs) { p.Status.Phase = format.PhaseFailed }, held, ""},
		{"or is unreachable", web, func(p *peer, _ *runs) { p.Status.Phase = format.PhaseUnreachable }, held, ""},
		{"or is paused in Git, whatever its status says", web, func(p *peer, _ *runs) { p.PausedAt = "here" }, held, ""},
		{"or by hand", web, func(p *peer, _ *runs) { p.Status.Paused = &format.Pause{} }, held, ""},
		{"or has the component paused", web, func(p *peer, _ *runs) { p.Components[0].Paused = true }, held, ""},
		{"a typo takes no cluster out of its wave", web, func(p *peer, _ *runs) {
			p.Wave, p.Components, p.Faults, p.Status.Wave = "", nil, []format.Finding{{}}, "canary"
		}, held, ""},
		{"moving it does", web, func(p *peer, _ *runs) { p.Wave, p.Status.Phase = "", format.PhaseFailed }, "Apply web", ""},
		{"a soak has an end", web, func(_ *peer, c *runs) { c.Soaked, c.Since = false, noon }, "web Soaking dev; 2027-01-02T12:00:00Z", ""},
		{"but silence is not health", web, func(_ *peer, c *runs) { c.Soaked = false }, "web Soaking dev", "Apply web"},
		{"a soak that is lengthened goes on", web, func(_ *peer, c *runs) { c.Since = noon }, "web Soaking dev; 2027-01-02T12:00:00Z", ""},
		{"reverting the canary alone releases nothing", web, func(p *peer, c *runs) { p.Components[0].Version, c.Desired = version("1"), version("2") }, held, ""},
		{"even once it is back", web, func(p *peer, c *runs) {
			p.Components[0].Version, c.Desired, c.Observed, c.Withdrawn = version("1"), version("1"), version("1"), version("2")
		}, held, ""},
		{"a revert waits for no one", bumped("2", "1"), func(p *peer, _ *runs) { p.Status.Phase = format.PhaseFailed }, "Apply web", ""},

		{"Kubernetes follows a soaked canary", hop, func(*peer, *runs) {}, "Upgrade control-plane", ""},
		{"but not one whose pool is behind", hop, func(p *peer, _ *runs) { poolAt(p, "1.33.4", noon); p.Status.Phase = format.PhaseWaiting }, hopHeld, ""},
		{"unless that is held", hop, func(p *peer, _ *runs) {
			poolAt(p, "1.33.4", noon)
			p.Pools[0].Version, p.Status.Kubernetes.Soaked = version("1.33.4"), true
		}, "Upgrade control-plane", ""},
		{"or paused", hop, func(p *peer, _ *runs) {
			poolAt(p, "1.33.4", noon)
			p.Pools[0].Paused, p.Status.Phase, p.Status.Kubernetes.Soaked = true, format.PhasePaused, true
		}, "Upgrade control-plane", ""},
		{"its soak starts with the last pool", hop, func(p *peer, _ *runs) { poolAt(p, "1.34.3", noon) }, "control-plane Soaking dev; 2027-01-02T12:00:00Z", ""},
		{"the soak of an earlier version does not count", hop, func(p *peer, _ *runs) { p.Kubernetes.Version = version("1.34.4") }, hopHeld, ""},
		{"an external canary wants no version", hop, func(p *peer, _ *runs) { p.Kubernetes.Version, p.Status.Phase = format.Version{}, format.PhaseFailed }, "Upgrade control-plane", ""},

		{"nor does one that has gone back release it", hop, func(p *peer, _ *runs) { p.Kubernetes.Version = version("1.33.4") }, hopHeld, ""},

		{"a pool follows a canary's pool that has soaked", pool, func(p *peer, _ *runs) { pinned(p, "1.34.3", long, true) }, "Upgrade pool/workers", ""},
		{"but not one that has yet to move", pool, func(p *peer, _ *runs) { pinned(p, "1.33.4", long, true) }, "pool/workers WaitingForWave dev", ""},
		{"or to soak", pool, func(p *peer, _ *runs) { pinned(p, "1.34.3", noon, false) }, "pool/workers Soaking dev; 2027-01-02T12:00:00Z", ""},
		{"also under someone else's control plane", pool, func(p *peer, _ *runs) {
			poolAt(p, "1.33.4", noon)
			p.Kubernetes.Version, p.Status.Kubernetes.Desired = format.Version{}, format.Version{}
		}, "pool/workers WaitingForWave dev", ""},

		{"a rollout counts without a slot", web, func(p *peer, _ *runs) { p.Wave, p.Status.Kubernetes.Rolling = "prod", &format.Rolling{} }, "web WaitingForWave", ""},
		{"a holder that waits is named", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot, p.Status.Phase = "prod", "prod", format.PhaseWaiting }, held, ""},
		{"the wave's slot is taken", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot = "prod", "prod" }, "web WaitingForWave", ""},
		{"by a cluster that has failed", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot, p.Status.Phase = "prod", "prod", format.PhaseFailed }, held, ""},
		{"which a revert does not need", bumped("2", "1"), func(p *peer, _ *runs) { p.Wave, p.Status.Slot = "prod", "prod" }, "Apply web", ""},
		{"leaving the wave gives it up", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot = "", "prod" }, "Apply web", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			v := tt.site.begin()
			v.cluster.Wave, v.cluster.Waves, v.at.Peers = "prod", waves, []planner.Peer{canary(tt.canary)}
			if got := when(v.plan()); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			if tt.preview == "" {
				tt.preview = tt.want
			}
			if v.at.Preview = true; when(v.plan()) != tt.preview {
				t.Errorf("a preview gives %s, want %s", when(v.plan()), tt.preview)
			}
		})
	}
}

func TestOnlyAStepThatCouldStartClaimsASlot(t *testing.T) {
	v := bumped("1", "2").begin()
	v.cluster.Wave, v.cluster.Waves = "prod", waves
	if got := when(v.plan()); got != "web WaitingForWave" {
		t.Errorf("without its peers it gives %s", got)
	}
	own := planner.Peer{Cluster: v.cluster}
	if v.at.Peers = []planner.Peer{own}; v.plan().Claim == nil {
		t.Error("a free slot is not claimed")
	}
	if v.at.Unclaimed = true; when(v.plan()) != "web WaitingForWave" {
		t.Errorf("before the claim it gives %s", when(v.plan()))
	}
	if v.at.Peers[0].Status.Slot = "prod"; when(v.plan()) != "Apply web" || v.plan().Claim != nil {
		t.Errorf("with the slot it gives %s", when(v.plan()))
	}
	v.at.Peers[0], v.at.Unclaimed, v.cluster.Windows = own, false, weekly
	if p := v.plan(); p.Claim != nil || p.Next.Reason != format.OutsideWindow {
		t.Errorf("outside its window it gives %s, and claims %v", when(p), p.Claim)
	}
}

func TestAcceptingOneCanaryLeavesAnothersSoak(t *testing.T) {
	failed := canary(func(p *planner.Peer, _ *format.ComponentStatus) {
		p.Name, p.Status.Phase = "broken", format.PhaseFailed
	})
	soaking := canary(func(_ *planner.Peer, c *format.ComponentStatus) {
		c.Soaked, c.Since = false, typed[time.Time]("2027-01-01T12:00:00Z")
	})
	for _, peers := range [][]planner.Peer{{failed, soaking}, {soaking, failed}} {
		v := bumped("1", "2").begin()
		v.cluster.Wave, v.cluster.Waves, v.at.Peers = "prod", waves, peers
		v.cluster.Accept = []format.Acceptance{{Reason: format.WaitingForWave, Version: version("2")}}
		if got, want := when(v.plan()), "accepted WaitingForWave; web Soaking dev; 2027-01-02T12:00:00Z"; got != want {
			t.Errorf("with %s first it gives %s, want %s", peers[0].Name, got, want)
		}
	}
}

func TestOnlyTheWayBackSkipsTheWaves(t *testing.T) {
	for history, want := range map[string]string{
		"1ba":   "web WaitingForWave dev", // The files of 1 are not the last before the present ones.
		"1a":    "Apply web",
		"a1a":   "web WaitingForWave dev", // They were the edit, and have been reverted.
		"1a1a":  "Apply web",
		"ba1aa": "web WaitingForWave dev",
	} {
		v := bumped("1", "1").begin()
		v.cluster.Wave, v.cluster.Waves = "prod", waves
		v.at.Peers = []planner.Peer{canary(func(p *planner.Peer, _ *format.ComponentStatus) { p.Stale = map[string]bool{"web": true} })}
		inventory := v.Inventories["web"]
		sources := map[rune]string{'1': inventory.Healthy.Source, 'a': "a", 'b': "b"}
		for _, letter := range history {
			healthy := format.Healthy{Version: version("1"), Source: sources[letter]}
			v.Journal.Events = append(v.Journal.Events, format.Event{Outcome: format.Outcome{Subject: "component/web"}, Healthy: &healthy})
			inventory.Healthy, inventory.Applied.Source, inventory.Entries[0].Digest = &healthy, healthy.Source, "edited"
		}
		if v.Inventories["web"] = inventory; when(v.plan()) != want {
			t.Errorf("going to 1 after %s gives %s, want %s", history, when(v.plan()), want)
		}
	}
}

func TestASlotIsKeptOnlyForWorkThatCanGoOn(t *testing.T) {
	for _, tt := range []struct {
		name string
		site site
		then func(*voyage)
		want bool
	}{
		{"nothing is left", bumped("2", "2"), func(*voyage) {}, false},
		{"a step waits for its window", bumped("1", "2"), func(v *voyage) { v.cluster.Windows = weekly }, true},
		{"the cluster is paused halfway", bumped("1", "2"), func(v *voyage) { v.cluster.PausedAt = "here" }, true},
		{"a component is unwell", bumped("2", "2"), func(v *voyage) { unwell("web")(v.world) }, true},
		{"a provider has yet to move a pool", from("1.34.3", "1.34.3").with(workers("1.33.4").by("external")), func(*voyage) {}, true},
		{"only a paused component is left", bumped("1", "2"), func(v *voyage) { v.cluster.Components[0].Paused = true }, false},
		{"or a hop that is blocked", from("1.33.4", "1.34.3").with(workers("1.29.1").pause()), func(*voyage) {}, false},
		{"or a change that an earlier wave has yet to pass", bumped("1", "2"), func(v *voyage) {
			v.at.Peers = append(v.at.Peers, canary(func(_ *planner.Peer, c *format.ComponentStatus) { c.Observed = version("1") }))
		}, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			v := tt.site.begin()
			v.cluster.Wave, v.cluster.Waves = "prod", waves
			v.at.Peers = []planner.Peer{{Cluster: v.cluster, Status: format.Status{Slot: "prod"}}}
			if tt.then(v); v.plan().Busy != tt.want {
				t.Errorf("busy is %t with %v", !tt.want, describe(v.plan()))
			}
		})
	}
}
