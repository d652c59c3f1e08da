package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Claim is the commit by which a cluster takes one of its wave's slots. It
// comes before the journal's write, so it has no number.
func Claim(previous format.Status, lastEvent int, cluster format.Cluster, step plan.Step, request format.Request) format.Record {
	s, move := previous, format.Move(step.Subject, step.From, step.To.Version)
	s.APIVersion, s.Cluster, s.LastEvent = format.APIVersion, cluster.Name, lastEvent
	s.Wave, s.Slot, s.Phase, s.Summary, s.Next = cluster.Wave, cluster.Wave, format.PhaseUpgrading, "Working on "+move, nil
	return format.Record{Status: s, Headline: fmt.Sprintf("takes a slot in wave %s, for %s", cluster.Wave, move), Event: format.Event{
		Outcome: format.Outcome{Subject: format.WholeCluster, Result: format.Started}, Request: request,
	}}
}

// withWave says whether the cluster still holds its slot, and what has soaked.
func withWave(s, previous format.Status, f Facts) format.Status {
	wave, _ := format.WaveOf(f.Cluster.Waves, f.Cluster.Wave)
	current := s.Phase == format.PhaseCurrent || s.Phase == format.PhasePaused && !slices.ContainsFunc(f.Plan.Steps, plan.Step.Moves)
	// Facts from before the claim cannot tell that its work is over.
	if s.Wave = wave.Name; s.Slot != wave.Name || wave.MaxParallel == nil || current && f.HoldsSlot {
		s.Slot = ""
	}
	if wave.Name == "" {
		return s
	}
	over := func(since time.Time) bool {
		return !since.IsZero() && (wave.Soak == 0 || !f.Looked.Before(since.Add(wave.Soak)))
	}
	allWell := true
	for name, c := range s.Components {
		old, well := previous.Components[name], c.Phase == format.PhaseCurrent && f.Plan.Components[name].Health.OK()
		c.Soaked = over(c.Since) && (well || old.Soaked && old.Since.Equal(c.Since))
		s.Components[name], allWell = c, allWell && f.Plan.Components[name].Health.OK()
	}
	k, old := &s.Kubernetes, previous.Kubernetes
	arrived := !k.Desired.IsZero() && k.Observed.Reaches(k.Desired, false) && len(f.Seen.Journal.Rollouts) == 0 &&
		!slices.ContainsFunc(f.Plan.Steps, func(step plan.Step) bool { return step.Driver != "" })
	allWell = allWell && f.Seen.Problem == "" && !slices.ContainsFunc(f.Seen.Nodes, func(n state.Node) bool { return !n.Ready && n.Skip == "" })
	// Nodes that come and go later do not undo a soak.
	k.Soaked = arrived && (allWell && over(s.SoakingSince(f.Cluster)) || old.Soaked && old.Desired == k.Desired && old.Since.Equal(k.Since) && over(k.Since))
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
	slices.Sort(names)
	return names
}
