package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Recall returns what a status file tells of its cluster, for planning without it.
func Recall(status format.Status) state.Cluster {
	seen := state.Cluster{ID: status.ID, Inventories: map[string]state.Inventory{}}
	seen.Journal.Commit, seen.Journal.Pause = status.Revision, status.Paused
	recallKubernetes(&seen, status)
	for name, c := range status.Components {
		if c.Observed.IsZero() && c.Source == "" && c.Since.IsZero() {
			continue // never seen healthy
		}
		inventory := state.Inventory{
			Component: name, Stage: format.DefaultStage, Prune: true,
			Applied: state.Target{Version: c.Observed, Source: c.Source},
			Healthy: &format.Healthy{Version: c.Observed, Source: c.Source, Since: c.Since, Images: c.Images},
		}
		if (c.Phase == format.PhaseFailed || c.Phase == format.PhaseUpgrading) && !c.Desired.IsZero() {
			inventory.Applied.Version = c.Desired
		}
		// A revert that waits is the only sign that the bump which failed is still applied.
		last, next := lastOutcome(status, name), cmp.Or(status.Next, &format.Next{})
		if c.Desired == c.Observed && last.Result == format.Failed && !last.To.IsZero() && (next.Subject == last.Subject || c.Phase == format.PhaseWaiting) {
			inventory.Applied.Version = last.To
		}
		if unsettled(status, name) {
			inventory.Applied.Source = ""
		}
		seen.Inventories[name] = inventory
	}
	return seen
}

func lastOutcome(status format.Status, component string) format.Outcome {
	subject := format.ComponentSubject(component)
	if i := slices.IndexFunc(status.History, func(o format.Outcome) bool { return o.Subject == subject }); i >= 0 {
		return status.History[i]
	}
	return format.Outcome{}
}

// unsettled reports whether the status' revision was applied to a component,
// which then did not become healthy. The digest of that is not on record.
func unsettled(status format.Status, name string) bool {
	subject, c := format.ComponentSubject(name), status.Components[name]
	if lastOutcome(status, name).Result == format.RolledBack {
		return false
	}
	return status.Revision != "" && (c.Phase == format.PhaseUpgrading ||
		slices.ContainsFunc(status.Failures, func(f format.Finding) bool { return f.Subject == subject && f.Reason == format.Unhealthy }))
}

// StandingWarnings returns the recorded warnings that only the cluster's inventory keeps
// track of, for the components that have not changed since.
func StandingWarnings(p Plan, status format.Status) (warnings []format.Finding) {
	for _, w := range status.Warnings {
		changes := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Subject == w.Subject })
		if w.Since = (time.Time{}); (w.Reason == format.StalePin || w.Reason == format.VersionHasNoEffect) && !changes {
			warnings = append(warnings, w)
		}
	}
	return warnings
}

func recallKubernetes(seen *state.Cluster, status format.Status) {
	k := status.Kubernetes
	seen.APIServers, seen.Since = slices.Clone(k.APIServers), k.Since
	if major, _ := k.Observed.Numbers(); major > 1 {
		if seen.Platform = []format.Version{k.Observed}; len(seen.APIServers) == 0 {
			seen.APIServers = []format.Version{route.AsKubernetes(k.Observed)}
		}
	} else if !k.Observed.IsZero() {
		seen.APIServers = append(seen.APIServers, k.Observed)
	}
	seen.APIServers = format.SortVersions(slices.DeleteFunc(seen.APIServers, func(v format.Version) bool { return v.Minor() < 0 }))
	if slices.ContainsFunc(status.History, func(o format.Outcome) bool { return o.Subject == format.ControlPlane && o.Result == format.Completed }) {
		seen.Journal.Hopped = k.Since
	}

	add := func(pool string, versions []format.Version) {
		for _, v := range versions {
			if v.Minor() >= 0 {
				seen.Nodes = append(seen.Nodes, state.Node{Labels: map[string]string{route.PoolLabel: pool}, Kubelet: v, Ready: true})
			}
		}
	}
	add("", k.Kubelets)
	seen.Journal.Driven = map[string]format.Version{}
	seen.Journal.Sighted = map[format.Subject]state.Sighted{format.ControlPlane: {Since: k.BehindSince}}
	for _, name := range sortedKeys(status.Pools) {
		seen.Journal.Sighted[format.PoolSubject(name)] = state.Sighted{Since: status.Pools[name].BehindSince}
		add(name, status.Pools[name].Observed)
		seen.Journal.Driven[name] = status.Pools[name].Driven
	}
}
