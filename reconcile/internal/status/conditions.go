package status

import (
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// availability says whether all that has run in the cluster still does.
func availability(f Facts) format.Condition {
	if len(f.Trouble) > 0 {
		return format.Condition{Type: "Available", Status: "Unknown", Reason: string(f.Trouble[0].Reason)}
	}
	for name, standing := range f.Plan.Components {
		// A rollout under way is no outage, and nor is what has never run.
		if !standing.Health.OK() && standing.Phase != format.PhaseUpgrading && f.Seen.Inventories[name].Healthy != nil {
			return format.Condition{Type: "Available", Status: "False", Reason: string(format.Unhealthy)}
		}
	}
	return format.Condition{Type: "Available", Status: "True", Reason: "Healthy"}
}

// upgradeable says whether the next minor would keep every kubelet within the skew policy.
func upgradeable(f Facts) format.Condition {
	switch why := f.Plan.Kubernetes.NotUpgradeable; {
	case len(f.Trouble) > 0:
		return format.Condition{Type: "Upgradeable", Status: "Unknown", Reason: string(f.Trouble[0].Reason)}
	case why != "":
		return format.Condition{Type: "Upgradeable", Status: "False", Reason: string(format.KubeletSkew), Message: format.OneLine(why)}
	}
	return format.Condition{Type: "Upgradeable", Status: "True", Reason: "WithinSkew"}
}

// conditions replaces those of s, and keeps the times of the ones that still hold.
func conditions(s format.Status, f Facts, progressing bool, now time.Time) []format.Condition {
	truth := map[bool]string{true: "True", false: "False"}
	reason, available := string(s.Phase), availability(f)
	if len(s.Failures) > 0 {
		reason = string(s.Failures[0].Reason)
	} else if s.Next != nil && s.Next.Reason != "" {
		reason = string(s.Next.Reason)
	}
	ready := s.Phase == format.PhaseCurrent || s.Phase == format.PhasePaused && s.Next == nil && !progressing && available.Status == "True"
	all := []format.Condition{
		{Type: "Ready", Status: truth[ready], Reason: reason},
		available,
		{Type: "Progressing", Status: truth[progressing], Reason: reason},
		{Type: "Degraded", Status: truth[s.Phase.Troubled()], Reason: reason},
		upgradeable(f),
	}
	for i, c := range all {
		all[i].LastTransitionTime = now
		for _, old := range s.Conditions {
			if old.Type == c.Type && old.Status == c.Status && !old.LastTransitionTime.IsZero() {
				all[i].LastTransitionTime = old.LastTransitionTime
			}
		}
	}
	return all
}
