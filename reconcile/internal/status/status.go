// Package status turns what a pass found into status files and commits. It is
// pure, and is run again on each new tip that a push has to build on.
//
// [Compose] gives the status for some facts; [Records] gives the commits that
// lead there from what Git holds.
package status

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Facts are what a pass knows about a cluster at one moment. They are never
// changed once made.
type Facts struct {
	Cluster format.Cluster
	// Request is the commit that last changed what the cluster should run.
	Request format.Request
	Now     time.Time
	// Looked is when the cluster was last read.
	Looked time.Time
	// HoldsSlot means that the plan was made in knowledge of its claim.
	HoldsSlot bool
	// Trouble is why the cluster as a whole could not be worked on. If there is
	// any, Seen and Plan are not to be used.
	Trouble []format.Finding
	Seen    state.Cluster
	Plan    planner.Plan

	// lastSeen is what was known before the trouble, while Git has yet to take it.
	lastSeen *Facts
}

// After returns f as the successor of facts that have not been pushed. Trouble
// has no journal, so it keeps theirs: its events need not wait for the trouble to end.
func (f Facts) After(earlier *Facts) Facts {
	if len(f.Trouble) > 0 {
		if f.lastSeen = earlier; len(earlier.Trouble) > 0 {
			f.lastSeen = earlier.lastSeen
		}
	}
	return f
}

// Compose returns the status for the facts. From the previous one it takes the
// history, the times at which things began, and under trouble the versions.
func Compose(previous format.Status, f Facts) format.Status {
	now := f.Now.UTC().Truncate(time.Second)
	s := previous
	s.APIVersion, s.Cluster = format.APIVersion, f.Cluster.Name
	if f.Request.Revision != "" {
		s.Revision = f.Request.Revision
	}
	if len(f.Trouble) > 0 {
		s.Phase, s.Summary, s.Next = f.Trouble[0].Reason.Phase(), troubleSummary(f.Trouble), nil
		if len(f.Cluster.Faults) == 0 {
			s.Wave = f.Cluster.Wave
		}
		// The components' last known failures stay, like their versions.
		own := slices.DeleteFunc(slices.Clone(previous.Failures), func(f format.Finding) bool { return f.Subject == format.WholeCluster })
		s.Failures = dated(slices.Concat(f.Trouble, own), previous.Failures, now)
	} else {
		s.ID, s.Next, s.Paused = f.Seen.ID, f.Plan.Next, f.Seen.Journal.Pause
		s.Kubernetes, s.Pools = versions(previous, f, now)
		s.Components = map[string]format.ComponentStatus{}
		for name, standing := range f.Plan.Components {
			c := format.ComponentStatus{Desired: standing.Desired, Phase: standing.Phase, Message: format.OneLine(standing.Message)}
			if healthy := f.Seen.Inventories[name].Healthy; healthy != nil {
				c = c.With(*healthy)
			}
			s.Components[name] = c
		}
		s.Failures = dated(slices.Concat(f.Plan.Failures, f.Plan.Blockers), previous.Failures, now)
		s.Warnings = dated(f.Plan.Warnings, previous.Warnings, now)
		s.Phase, s.Summary = summarize(f)
		s = withWave(s, previous, f)
	}
	s.Conditions = conditions(s, f, len(moving(f.Plan)) > 0, now)
	return s
}

// dated gives each finding the time at which it was first reported.
func dated(findings, previous []format.Finding, now time.Time) []format.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i] = f.Stored()
		if !f.Since.IsZero() {
			continue
		}
		findings[i].Since = now
		for _, p := range previous {
			if p.Subject == f.Subject && p.Reason == f.Reason && !p.Since.IsZero() {
				findings[i].Since = p.Since
			}
		}
	}
	return findings
}

func versions(previous format.Status, f Facts, now time.Time) (format.KubernetesStatus, map[string]format.PoolStatus) {
	controlPlane, kubelets := groupNodes(f.Cluster, f.Seen.Nodes)
	k := format.KubernetesStatus{Observed: f.Seen.Kubernetes(), APIServers: f.Seen.APIServers, Kubelets: controlPlane, Since: now}
	k.Rolling, k.BehindSince = rolling(f.Seen, format.ControlPlane), f.Seen.Journal.Sighted[format.ControlPlane].Since
	if k.Desired = f.Plan.Kubernetes.Desired; f.Cluster.Kubernetes.Distribution == format.OpenShift && len(f.Seen.Platform) > 0 {
		k.Observed = f.Seen.Platform[0]
	}
	if old := previous.Kubernetes; old.Observed == k.Observed && !old.Since.IsZero() {
		k.Since = old.Since
	}
	if hopped := f.Seen.Journal.Hopped; hopped.After(k.Since) {
		k.Since = hopped // It was at that version earlier, but healthy only then.
	}
	pools := map[string]format.PoolStatus{}
	for name, observed := range kubelets {
		pool := format.PoolStatus{Desired: f.Plan.Kubernetes.Pools[name], Observed: observed, Since: now}
		if len(observed) == 0 {
			pool.Driven = f.Seen.Journal.Driven[name]
		}
		old := previous.Pools[name]
		// Scaling to zero and back must not start a soak again.
		scaled := old.Desired == pool.Desired && (len(observed) == 0 || len(old.Observed) == 0)
		if (slices.Equal(old.Observed, observed) || scaled) && !old.Since.IsZero() {
			pool.Since = old.Since
		}
		pool.Rolling, pool.BehindSince = rolling(f.Seen, format.PoolSubject(name)), f.Seen.Journal.Sighted[format.PoolSubject(name)].Since
		pools[name] = pool
	}
	return k, pools
}

// groupNodes returns the kubelets' versions on the control plane and in each pool.
func groupNodes(cluster format.Cluster, nodes []state.Node) ([]format.Version, map[string][]format.Version) {
	kubelets := func(pool format.Pool) (versions []format.Version) {
		for _, n := range state.Select(nodes, pool.Nodes) {
			if !n.Kubelet.IsZero() {
				versions = append(versions, n.Kubelet)
			}
		}
		return format.SortVersions(versions)
	}
	pools := map[string][]format.Version{}
	for _, pool := range cluster.Pools {
		if versions := kubelets(pool); len(versions) > 0 || pool.Name != format.Unassigned {
			pools[pool.Name] = versions
		}
	}
	return kubelets(cluster.ControlPlane), pools
}
