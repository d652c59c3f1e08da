package plan_test

import (
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

var waves = []format.Wave{{Name: "canary", Soak: 24 * time.Hour}, {Name: "prod", MaxParallel: new(1)}}

// canary has soaked web 2 and Kubernetes 1.34.3 for two days, until edit says otherwise.
func canary(edit func(*plan.Peer, *format.ComponentStatus)) plan.Peer {
	since, kubernetes := typed[time.Time]("2026-12-31T00:00:00Z"), version("1.34.3")
	s := bumped("2", "2").with(workers("1.34.3"))
	p := plan.Peer{Cluster: s.file(), Status: format.Status{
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
		peer = plan.Peer
		runs = format.ComponentStatus
	)
	noon := typed[time.Time]("2027-01-01T12:00:00Z")
	web, hop := bumped("1", "2"), from("1.33.4", "1.34.3")
	const held, hopHeld = "web WaitingForWave dev", "control-plane WaitingForWave dev"
	poolAt := func(p *peer, at string, since time.Time) {
		p.Status.Kubernetes.Soaked = false
		p.Status.Pools["workers"] = format.PoolStatus{Desired: version("1.34.3"), Observed: []format.Version{version(at)}, Since: since}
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

		{"the wave's slot is taken", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot = "prod", "prod" }, "web WaitingForWave", ""},
		{"by a cluster that has failed", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot, p.Status.Phase = "prod", "prod", format.PhaseFailed }, held, ""},
		{"which a revert does not need", bumped("2", "1"), func(p *peer, _ *runs) { p.Wave, p.Status.Slot = "prod", "prod" }, "Apply web", ""},
		{"leaving the wave gives it up", web, func(p *peer, _ *runs) { p.Wave, p.Status.Slot = "", "prod" }, "Apply web", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			v := tt.site.begin()
			v.cluster.Wave, v.cluster.Waves, v.at.Peers = "prod", waves, []plan.Peer{canary(tt.canary)}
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
	own := plan.Peer{Cluster: v.cluster}
	if v.at.Peers = []plan.Peer{own}; v.plan().Claim == nil {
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
