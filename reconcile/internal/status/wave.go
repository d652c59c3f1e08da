package status

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Claim is the commit by which a cluster takes one of its wave's slots. It
// comes before the journal's write, so it has no number.
func Claim(previous format.Status, lastEvent int, cluster format.Cluster, step planner.Step, request format.Request) format.Record {
	s, move := previous, format.Move(step.Subject, step.From, step.To.Version)
	s.APIVersion, s.Cluster, s.LastEvent = format.APIVersion, cluster.Name, lastEvent
	s.Wave, s.Slot, s.Phase, s.Summary, s.Next = cluster.Wave, cluster.Wave, format.PhaseUpgrading, "Working on "+move, nil
	return format.Record{Status: s, Headline: fmt.Sprintf("takes a slot in wave %s, for %s", cluster.Wave, move), Event: format.Event{
		Outcome: format.Outcome{Subject: format.WholeCluster, Result: format.Started}, Request: request,
	}}
}

// withWave says whether the cluster still holds its slot, and what later waves may rely on.
func withWave(s, previous format.Status, f Facts) format.Status {
	wave, _ := format.WaveOf(f.Cluster.Waves, f.Cluster.Wave)
	// Facts from before the claim cannot tell that its work is over.
	if s.Wave = wave.Name; s.Slot != wave.Name || wave.MaxParallel == nil || !f.Plan.Busy && f.HoldsSlot {
		s.Slot = ""
	}
	if wave.Name == "" {
		return s
	}
	for name, c := range s.Components {
		old := previous.Components[name]
		c.Withdrawn = format.Withdrawn(old.Withdrawn, old.Desired, c.Desired)
		s.Components[name] = c
	}
	s.Kubernetes.Withdrawn = format.Withdrawn(previous.Kubernetes.Withdrawn, previous.Kubernetes.Desired, s.Kubernetes.Desired)
	return withSoaks(s, previous, f, wave.Soak)
}
