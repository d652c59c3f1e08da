package route

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/policy"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Components returns the cluster's components at the versions to render them at: the
// desired one, unless the next hop needs a stop on the way or it tracks Kubernetes.
func (rt *Route) Components() []format.Component {
	components := slices.Clone(rt.cluster.Components)
	for i, c := range components {
		if moves := rt.Moves[c.Name]; len(moves) > 0 && moves[0].Slot == 0 {
			components[i].Version = moves[0].To
		} else if running := rt.seen.Kubernetes(); c.TracksKubernetes() && !running.IsZero() {
			components[i].Version = running.Release()
		}
	}
	return components
}

// PrecedesHop reports whether a stage comes before the control plane.
func (rt *Route) PrecedesHop(stage format.Stage) bool { return (stage == "webhooks") != rt.Back }

// skewRule returns the policy for a component that is itself part of Kubernetes.
func skewRule(c format.Component) (allows func(server, own int) bool, reason format.Reason) {
	switch {
	case c.Name == "kube-proxy":
		return policy.AllowsProxy, format.KubeletSkew
	case c.TracksKubernetes() && (c.Stage == "controller-manager" || c.Stage == "cloud-controller-manager"):
		return policy.AllowsController, format.ControlPlaneSkew
	}
	return nil, ""
}

// WithinSkew reports whether a component's version may run under a Kubernetes.
func WithinSkew(c format.Component, version, kubernetes format.Version) bool {
	allows, _ := skewRule(c)
	major, _ := version.Numbers()
	return allows == nil || major != 1 || allows(kubernetes.Minor(), version.Minor())
}

// Supports reports whether the skew policy and a component's versions allow it under a Kubernetes.
func Supports(c format.Component, version, kubernetes format.Version) bool {
	supported, listed := c.Supported(version)
	return WithinSkew(c, version, kubernetes) && (len(c.Versions) == 0 || listed && supported.Place(kubernetes) == 0)
}

// findComponentMoves weaves one component between the hops.
func (rt *Route) findComponentMoves(c format.Component) {
	stops := make([]format.Version, len(rt.Stops))
	for slot := range stops {
		stops[slot] = rt.KubernetesAt(slot)
	}
	running, runs := rt.seen.Running(c)
	if c.TracksKubernetes() {
		rt.track(c, running, stops)
		return
	}
	_, reason := skewRule(c)
	finding := format.Finding{Subject: format.ComponentSubject(c.Name), Reason: format.Incompatible}
	switch versionless := c.Version.IsZero() && c.Observe == nil; {
	case len(c.Versions) == 0 && (reason == "" || versionless):
		return
	case versionless:
		finding.Message = fmt.Sprintf("%s has no version, so its versions cannot say whether it supports Kubernetes %s", c.Name, stops[len(stops)-1])
		finding.Remedy = fmt.Sprintf("give %s the version that it runs", c.Name)
		rt.Block(finding)
		return
	}
	addon := addon{Running: running, Desired: c.Version, Listed: slices.Collect(maps.Keys(c.Versions))}
	addon.Supports = func(version, kubernetes format.Version) bool { return Supports(c, version, kubernetes) }
	if rt.Accepts(finding, c.Version) {
		addon.Supports = func(version, kubernetes format.Version) bool { return WithinSkew(c, version, kubernetes) }
	} else if runs && running.IsZero() && len(c.Versions) > 0 {
		finding.Message = fmt.Sprintf("%s runs already, but its images do not tell which of its versions it is", c.Name)
		finding.Remedy = "have upkeep take it over before Kubernetes is upgraded, or add the running version to its versions"
		rt.Block(finding, c.Version)
		return
	}
	// What is paused stays where it is, and another tool never takes a component back.
	if c.Paused && !running.IsZero() || c.Observe != nil && !running.IsZero() && running.Meets(c.Version) && !c.Version.IsZero() {
		addon.Desired, addon.Listed = running, nil
	}

	moves, unreachable := componentMoves(stops, addon)
	if rt.Moves[c.Name] = slices.DeleteFunc(moves, func(m Move) bool { return m.To.IsZero() }); unreachable.IsZero() {
		return
	}
	stuck := cmp.Or(addon.Desired, running)
	supported, listed := c.Supported(stuck)
	switch {
	case !WithinSkew(c, stuck, unreachable) || len(c.Versions) == 0:
		finding.Reason = reason
		finding.Message = fmt.Sprintf("%s %s cannot stay within the skew policy on the way to Kubernetes %s", c.Name, stuck, unreachable)
		finding.Remedy = fmt.Sprintf("write %s: kubernetes, so that it follows each hop", c.Name)
	case !listed:
		finding.Message = fmt.Sprintf("the versions of %s do not say which Kubernetes %s supports", c.Name, stuck)
		finding.Remedy = fmt.Sprintf("add %s to versions in components/%s/component.yaml", stuck, c.Name)
	case supported.Place(unreachable) != 0 && unreachable == stops[len(stops)-1]:
		finding.Message = fmt.Sprintf("%s %s supports Kubernetes %s, not %s", c.Name, stuck, supported, unreachable)
		finding.Remedy = fmt.Sprintf("ask for a version of %s that does", c.Name)
	default:
		finding.Message = fmt.Sprintf("no version of %s from %s to %s can carry it over the hop to Kubernetes %s", c.Name, running, stuck, unreachable)
		finding.Remedy = "add one to its versions that supports both sides of that hop"
	}
	if c.Paused {
		finding.Remedy = "take paused off " + c.Name
	}
	rt.Block(finding, c.Version)
}

// track moves a component after each hop, or going back, before it.
func (rt *Route) track(c format.Component, running format.Version, stops []format.Version) {
	if c.Paused {
		if _, reason := skewRule(c); !running.IsZero() && !WithinSkew(c, running, stops[len(stops)-1]) {
			rt.Block(format.Finding{Subject: format.ComponentSubject(c.Name), Reason: reason, Remedy: "take paused off " + c.Name,
				Message: fmt.Sprintf("%s is paused at %s, which is outside the skew policy under Kubernetes %s", c.Name, running, stops[len(stops)-1])})
		}
		return
	}
	from := stops[0]
	for slot, to := range stops[1:] {
		move := Move{Slot: slot + 1, From: from, To: to}
		if !Supports(c, to, to) {
			rt.Block(format.Finding{Subject: format.ComponentSubject(c.Name), Reason: format.Incompatible,
				Message: fmt.Sprintf("%s follows Kubernetes to %s, which its versions do not allow", c.Name, to),
				Remedy:  fmt.Sprintf("add %s to versions in components/%s/component.yaml", to, c.Name)})
		}
		switch {
		case from.Reaches(to, rt.Back):
			continue
		case rt.Back && to.HasPatch():
			move.Slot = slot
		case !WithinSkew(c, from, to) && rt.Back:
			rt.Block(format.Finding{Subject: format.ComponentSubject(c.Name), Reason: format.MissingRelease,
				Message: fmt.Sprintf("%s has to go back to %s before the control plane does, and that names no patch", c.Name, to),
				Remedy:  fmt.Sprintf("list a full %s version in releases", to)})
		}
		rt.Moves[c.Name], from = append(rt.Moves[c.Name], move), to
	}
}

// Configured is a component as the cluster's file has it, before any routing.
func (rt *Route) Configured(name string) format.Component {
	if i, ok := rt.places[name]; ok {
		return rt.cluster.Components[i]
	}
	return format.Component{}
}

// Tracks reports whether a component follows the API servers' version.
func (rt *Route) Tracks(name string) bool { return rt.Configured(name).TracksKubernetes() }
