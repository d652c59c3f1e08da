package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// lasting is how long ill health must go on for a soak of Kubernetes to start
// again. Any node that an autoscaler adds is unready for a while.
const lasting = 10 * time.Minute

// withSoaks says what has been well for the length of the wave's soak.
func withSoaks(s, previous format.Status, f Facts, soak time.Duration) format.Status {
	over := func(since time.Time) bool { return !since.IsZero() && (soak == 0 || !f.Looked.Before(since.Add(soak))) }
	allWell := f.Seen.Problem == "" && !slices.ContainsFunc(f.Seen.Nodes, func(n state.Node) bool { return !n.Ready && n.Skip == "" })
	for name, c := range s.Components {
		old, well := previous.Components[name], f.Plan.Components[name].Health.OK()
		c.Soaked = over(c.Since) && (well && c.Phase == format.PhaseCurrent || old.Soaked && old.Since.Equal(c.Since))
		s.Components[name], allWell = c, allWell && well
	}

	k, old, now := &s.Kubernetes, previous.Kubernetes, f.Looked.UTC().Truncate(time.Second)
	if k.Recovered = old.Recovered; allWell && !old.UnwellSince.IsZero() && now.Sub(old.UnwellSince) >= lasting {
		k.Recovered = now
	}
	ahead := func(concerns func(format.Subject) bool) bool {
		return slices.ContainsFunc(f.Plan.Steps, func(step planner.Step) bool { return step.Driver != "" && concerns(step.Subject) })
	}
	arrived := !k.Desired.IsZero() && k.Observed.Reaches(k.Desired, false) && len(f.Seen.Journal.Rollouts) == 0 && !ahead(func(format.Subject) bool { return true })
	// Nodes that come and go later do not undo a soak.
	k.Soaked = arrived && (allWell && over(s.SoakingSince(f.Cluster)) || old.Soaked && old.Desired == k.Desired && old.Since.Equal(k.Since) && over(k.Since))
	soaking := arrived && !k.Soaked
	for _, pool := range f.Cluster.Pools {
		p, was := s.Pools[pool.Name], previous.Pools[pool.Name]
		_, open := f.Seen.Journal.Rollouts[pool.Subject()]
		// A blocked pool has no step, so its kubelets have to show that it has arrived.
		behind := slices.ContainsFunc(state.Select(f.Seen.Nodes, pool.Nodes), func(n state.Node) bool { return n.Skip == "" && !n.Kubelet.Reaches(p.Desired, false) })
		if !f.Cluster.MovesAlone(pool) || open || behind || ahead(func(subject format.Subject) bool { return subject == pool.Subject() }) {
			continue
		}
		p.Soaked = allWell && over(s.PoolSoakingSince(pool.Name)) || was.Soaked && was.Desired == p.Desired && was.Since.Equal(p.Since) && over(p.Since)
		s.Pools[pool.Name], soaking = p, soaking || !p.Soaked
	}
	if soaking && !allWell {
		k.UnwellSince = cmp.Or(old.UnwellSince, now)
	}
	return s
}

// SoakEnds is when the next of a cluster's soaks will have run its time, if any will.
func SoakEnds(cluster format.Cluster, s format.Status, now time.Time) (first time.Time) {
	wave, _ := format.WaveOf(cluster.Waves, cluster.Wave)
	note := func(since time.Time, soaked bool) {
		if end := since.Add(wave.Soak); wave.Soak > 0 && !soaked && end.After(now) {
			first = format.Sooner(first, end)
		}
	}
	for _, c := range s.Components {
		note(c.Since, c.Soaked)
	}
	note(s.SoakingSince(cluster), s.Kubernetes.Soaked || s.Kubernetes.Desired.IsZero())
	for _, pool := range cluster.Pools {
		note(s.PoolSoakingSince(pool.Name), s.Pools[pool.Name].Soaked || !cluster.MovesAlone(pool))
	}
	return first
}

// newlySoaked names what has soaked since an earlier status.
func newlySoaked(before, after format.Status) (names []string) {
	if k := after.Kubernetes; k.Soaked && !before.Kubernetes.Soaked {
		names = append(names, format.Move("Kubernetes", k.Observed, k.Observed))
	}
	for name, c := range after.Components {
		if c.Soaked && !before.Components[name].Soaked {
			names = append(names, format.Move(format.ComponentSubject(name), c.Observed, c.Observed))
		}
	}
	for name, pool := range after.Pools {
		if pool.Soaked && !before.Pools[name].Soaked {
			names = append(names, format.Move(format.PoolSubject(name), pool.Desired, pool.Desired))
		}
	}
	slices.Sort(names)
	return names
}
