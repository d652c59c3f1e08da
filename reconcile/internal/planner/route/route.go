// Package route finds the way from the versions that a cluster runs to those that
// Git asks for. It knows versions only. Start at [Find].
//
// The control plane stops at k[0] (running) to k[n]. Everything else moves in a
// slot: slot i is the time at k[i], before the hop to k[i+1]. Each pool and each
// component gets as few moves as are safe.
package route

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/policy"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Route is worked out afresh for each decision, so it needs no memory.
type Route struct {
	cluster format.Cluster
	seen    state.Cluster
	now     time.Time
	rule    policy.Rule
	// places are those of the cluster's components in its list.
	places map[string]int

	// Target is zero if Kubernetes is not upkeep's to change.
	Target format.Version
	Back   bool
	// Stops are the control plane's versions, the running one first.
	Stops []format.Version
	// Legs are the moves of the control plane and the pools, in order.
	Legs []Leg
	// Goals are where the pools are to end, and Moves the components' moves.
	Goals map[string]format.Version
	Moves map[string][]Move

	Blockers, Warnings []format.Finding
	Accepted           []format.Acceptance
}

// A Move changes one subject's version in a slot.
type Move struct {
	Slot     int
	From, To format.Version
}

// A Leg is a move that takes a driver.
type Leg struct {
	Move
	Subject format.Subject
	Pool    format.Pool
	Back    bool
	Vars    map[string]string
}

// Find returns the route, which is empty if no API server's version is known.
func Find(cluster format.Cluster, seen state.Cluster, now time.Time) *Route {
	rt := &Route{
		cluster: cluster, seen: seen, now: now, rule: policy.For(cluster), Target: cluster.Kubernetes.Version,
		Goals: map[string]format.Version{}, Moves: map[string][]Move{}, places: map[string]int{},
	}
	for i := range cluster.Components {
		rt.places[cluster.Components[i].Name] = i
	}
	if len(rt.Servers()) == 0 {
		return rt
	}
	rt.findTarget()
	hops := rt.findHops()
	for _, pool := range cluster.Pools {
		rt.findPoolMoves(pool)
	}
	// Within a slot the pools go first: the hop is what ends it.
	rt.Legs = append(rt.Legs, hops...)
	slices.SortStableFunc(rt.Legs, func(a, b Leg) int { return a.Slot - b.Slot })
	if len(rt.Stops) > 1 {
		for _, c := range cluster.Components {
			rt.findComponentMoves(c)
		}
	}
	return rt
}

// Servers are the control plane's versions in the distribution's numbering, oldest first.
func (rt *Route) Servers() []format.Version {
	if rt.cluster.Kubernetes.Distribution == format.OpenShift && len(rt.seen.Platform) > 0 {
		return format.SortVersions(rt.seen.Platform)
	}
	return rt.seen.APIServers
}

func (rt *Route) newLeg(pool format.Pool, move Move, back bool) Leg {
	l := Leg{move, pool.Subject(), pool, back, rt.VarsAt(move.To)}
	if !move.To.HasPatch() && pool.Driver == format.KubeadmDriver {
		rt.Block(format.Finding{Subject: l.Subject, Reason: format.MissingRelease,
			Message: fmt.Sprintf("kubeadm cannot pick a patch of %s by itself", move.To),
			Remedy:  fmt.Sprintf("list a full %s version in releases", move.To)})
	}
	return l
}

// VarsAt is the cluster's variables, with those of a release.
func (rt *Route) VarsAt(v format.Version) map[string]string {
	vars := map[string]string{}
	maps.Copy(vars, rt.cluster.Vars)
	var exact map[string]string // It wins over its minor's, wherever it is listed.
	for _, r := range rt.cluster.Kubernetes.Releases {
		if r.Version == v {
			exact = r.Vars
		} else if !r.Version.HasPatch() && r.Version.Minor() == v.Minor() {
			maps.Copy(vars, r.Vars)
		}
	}
	maps.Copy(vars, exact)
	return vars
}
