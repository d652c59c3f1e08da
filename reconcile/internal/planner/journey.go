package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/policy"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A journey is the way from the versions that a cluster runs to those that Git
// asks for. It is worked out afresh for each decision, so it needs no memory.
type journey struct {
	cluster format.Cluster
	seen    state.Cluster
	now     time.Time
	rule    policy.Rule
	// places are those of the cluster's components in its list.
	places map[string]int

	// target is zero if Kubernetes is not upkeep's to change.
	target format.Version
	back   bool
	// stops are the control plane's versions, the running one first.
	stops []format.Version
	// legs are the moves of the control plane and the pools, in order.
	legs []leg
	// goals are where the pools are to end, and addons the components' moves.
	goals  map[string]format.Version
	addons map[string][]route.Move

	blockers, warnings []format.Finding
	accepted           []format.Acceptance
}

// A leg is a move that takes a driver.
type leg struct {
	route.Move
	subject format.Subject
	pool    format.Pool
	back    bool
	vars    map[string]string
}

func newJourney(cluster format.Cluster, seen state.Cluster, now time.Time) *journey {
	j := &journey{
		cluster: cluster, seen: seen, now: now, rule: policy.For(cluster), target: cluster.Kubernetes.Version,
		goals: map[string]format.Version{}, addons: map[string][]route.Move{}, places: map[string]int{},
	}
	for i := range cluster.Components {
		j.places[cluster.Components[i].Name] = i
	}
	if len(j.servers()) == 0 {
		return j
	}
	j.findTarget()
	hops := j.findHops()
	for _, pool := range cluster.Pools {
		j.findPoolMoves(pool)
	}
	// Within a slot the pools go first: the hop is what ends it.
	j.legs = append(j.legs, hops...)
	slices.SortStableFunc(j.legs, func(a, b leg) int { return a.Slot - b.Slot })
	if len(j.stops) > 1 {
		for _, c := range cluster.Components {
			j.findAddonMoves(c)
		}
	}
	return j
}

// servers are the control plane's versions in the distribution's numbering, oldest first.
func (j *journey) servers() []format.Version {
	if j.cluster.Kubernetes.Distribution == format.OpenShift && len(j.seen.Platform) > 0 {
		return format.SortVersions(j.seen.Platform)
	}
	return j.seen.APIServers
}

// members are the nodes of a pool. A status file gives no labels, only the pool.
func (j *journey) members(pool format.Pool) []state.Node {
	if j.seen.Live {
		return slices.DeleteFunc(state.Select(j.seen.Nodes, pool.Nodes), func(n state.Node) bool { return n.Kubelet.IsZero() })
	}
	if _, listed := j.seen.Journal.Driven[pool.Name]; !listed && !pool.Version.IsZero() {
		return []state.Node{{Kubelet: pool.Version, Ready: true}} // That is where it is held.
	}
	return slices.DeleteFunc(slices.Clone(j.seen.Nodes), func(n state.Node) bool {
		name := n.Labels[recalledPool]
		if name != "" && !slices.ContainsFunc(j.cluster.Pools, func(p format.Pool) bool { return p.Name == name }) {
			name = format.Unassigned
		}
		return name != pool.Name
	})
}

// movable are the members that are not to be skipped.
func (j *journey) movable(pool format.Pool) []state.Node {
	return slices.DeleteFunc(j.members(pool), func(n state.Node) bool { return n.Skip != "" })
}

// dormant reports whether a pool has no nodes, and would get new ones at the
// version that its driver was last given.
func (j *journey) dormant(pool format.Pool) bool {
	return pool.Name != "" && !pool.Driver.ByNode() && pool.Driver != format.External && len(j.members(pool)) == 0
}

func kubelets(nodes []state.Node) []format.Version {
	versions := make([]format.Version, len(nodes))
	for i, n := range nodes {
		versions[i] = n.Kubelet
	}
	return format.SortVersions(versions)
}

func (j *journey) newLeg(pool format.Pool, move route.Move, back bool) leg {
	l := leg{move, pool.Subject(), pool, back, j.varsAt(move.To)}
	if !move.To.HasPatch() && pool.Driver == format.KubeadmDriver {
		j.block(format.Finding{Subject: l.subject, Reason: format.MissingRelease,
			Message: fmt.Sprintf("kubeadm cannot pick a patch of %s by itself", move.To),
			Remedy:  fmt.Sprintf("list a full %s version in releases", move.To)})
	}
	return l
}

// varsAt is the cluster's variables, with those of a release.
func (j *journey) varsAt(v format.Version) map[string]string {
	vars := map[string]string{}
	maps.Copy(vars, j.cluster.Vars)
	for _, r := range j.cluster.Kubernetes.Releases {
		if r.Version == v || !r.Version.HasPatch() && r.Version.Minor() == v.Minor() {
			maps.Copy(vars, r.Vars)
		}
	}
	return vars
}

// accepts reports whether a reviewer has let a finding through, for the target
// or one of the given versions, and keeps the acceptance for the audit trail.
func (j *journey) accepts(f format.Finding, versions ...format.Version) bool {
	versions = append(versions, j.target, j.cluster.Kubernetes.Version)
	for _, a := range j.cluster.Accept {
		if slices.ContainsFunc(versions, func(v format.Version) bool { return a.Covers(f, v, j.now) }) {
			if !slices.Contains(j.accepted, a) {
				j.accepted = append(j.accepted, a)
			}
			return true
		}
	}
	return false
}

// block adds a blocker unless it is accepted, and says how to accept it if it can be.
func (j *journey) block(f format.Finding, versions ...format.Version) {
	if slices.Contains(format.Acceptable, f.Reason) {
		if j.accepts(f, versions...) {
			return
		}
		f.Remedy += "; or " + toAccept(j.cluster, f.Reason, f.Subject, cmp.Or(append(versions, j.target)...))
	}
	if !slices.Contains(j.blockers, f) {
		j.blockers = append(j.blockers, f)
	}
}
