package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// findPoolMoves adds a pool's legs to the route, or the reason why it has none.
func (rt *Route) findPoolMoves(pool format.Pool) {
	members := rt.Members(pool)
	rt.warnOfHolds(pool, members)
	if pool.Name == format.Unassigned && (rt.Target.IsZero() || len(members) == 0) {
		return // Nobody has asked anything of these nodes.
	}
	stops := slices.Clone(rt.Stops)
	stops[0] = rt.current()
	end := stops[len(stops)-1]
	k := poolVersions{Running: Kubelets(rt.Movable(pool)), Goal: end, Lower: rt.Back && pool.Driver != format.External}
	k.Stuck = Kubelets(slices.DeleteFunc(slices.Clone(members), func(n state.Node) bool { return n.Skip == "" }))
	if driven, known := rt.seen.Journal.Driven[pool.Name]; rt.scaledToZero(pool) {
		if k.Unknown = !known && rt.seen.Live || known && driven.IsZero(); !driven.IsZero() {
			k.Running = []format.Version{driven}
		}
	}

	rt.Goals[pool.Name] = cmp.Or(rt.Target, end)
	if !pool.Version.IsZero() {
		k.Goal = rt.resolve(pool.Subject(), pool.Version, cmp.Or(append(slices.Clone(k.Running), end)...))
		rt.Goals[pool.Name] = k.Goal
		if !Covers(end, k.Goal) && !Covers(rt.Stops[len(rt.Stops)-1], k.Goal) {
			if !Covers(rt.Target, k.Goal) { // Otherwise the way is barred, and its blocker says why.
				rt.Block(format.Finding{Subject: pool.Subject(), Reason: format.KubeletSkew,
					Message: fmt.Sprintf("pool %s is to run %s, which is newer than the control plane's %s", pool.Name, k.Goal, cmp.Or(rt.Target, end)),
					Remedy:  "raise kubernetes too, or lower the pool's version"})
			}
			return
		}
		// Going back with the control plane is accepted with it; going further is not.
		k.Lower = k.Lower && k.Goal == end || rt.mayLower(pool, k)
	}
	if pool.Paused {
		k.Stuck, k.Running, k.Unknown = slices.Concat(k.Running, k.Stuck), nil, false
	}
	moves, breached := poolMoves(rt.rule, stops, rt.Back, k)
	if breached != nil {
		rt.breach(pool, breached)
	}
	for _, move := range moves {
		rt.Legs = append(rt.Legs, rt.newLeg(pool, move, !move.From.IsZero() && move.From.Reaches(move.To, false)))
	}
}

// Covers reports whether a control plane is, or may turn out to be, no older than a kubelet.
func Covers(server, kubelet format.Version) bool {
	return server.Reaches(kubelet, false) || !server.HasPatch() && server.Minor() == kubelet.Minor()
}

// mayLower decides about a pool that is held at a version older than it runs.
func (rt *Route) mayLower(pool format.Pool, k poolVersions) bool {
	if len(k.Running) == 0 || pool.Paused || pool.Driver == format.External {
		return false
	}
	newest := k.Running[len(k.Running)-1]
	if newest.Reaches(k.Goal, true) {
		return false
	}
	finding := format.Finding{Subject: pool.Subject(), Reason: format.Downgrade,
		Message: fmt.Sprintf("pool %s runs %s, and Git holds it at %s", pool.Name, newest, k.Goal),
		Remedy:  fmt.Sprintf("set its version to %s, or use paused to stop it where it is", newest.Release())}
	if rt.Accepts(finding, k.Goal) {
		return true
	}
	if pool.Driver.ByNode() || newest.Minor() != k.Goal.Minor() {
		rt.Block(finding, k.Goal)
	}
	return false
}

func (rt *Route) breach(pool format.Pool, b *breach) {
	var names []string
	skipped := true
	for _, n := range rt.Members(pool) {
		if !rt.rule.Allows(b.Server.Minor(), n.Kubelet.Minor()) && n.Name != "" {
			names, skipped = append(names, n.Name), skipped && n.Skip != ""
		}
	}
	who := "the kubelets of " + string(pool.Subject())
	if names != nil {
		who += " (" + format.List(names) + ")"
	}
	finding := format.Finding{Subject: pool.Subject(), Reason: format.KubeletSkew}
	if behind := b.Server.Minor() - b.Kubelet.Minor(); behind > 0 {
		finding.Message = fmt.Sprintf("%s at %s would be %s behind a control plane at %s, where %d is the most",
			who, b.Kubelet, format.Count(behind, "minor"), b.Server, rt.rule.Lag(b.Server.Minor(), b.Kubelet.Minor()))
	} else {
		finding.Message = fmt.Sprintf("%s at %s would be newer than a control plane at %s", who, b.Kubelet, b.Server)
	}
	switch {
	case skipped && names != nil:
		finding.Remedy = "remove the annotation " + state.SkipAnnotation + " from those nodes, or replace them"
	case pool.Paused:
		finding.Remedy = fmt.Sprintf("take paused off pool %s, or ask for a Kubernetes that it can run under", pool.Name)
	case !pool.Version.IsZero():
		finding.Remedy = fmt.Sprintf("change or remove the version of pool %s, or ask for a Kubernetes that it can run under", pool.Name)
	default:
		finding.Remedy = "raise maxKubeletSkew, or bring those nodes into line by hand"
	}
	rt.Block(finding)
}

func (rt *Route) warnOfHolds(pool format.Pool, members []state.Node) {
	if pool.Driver == format.External && (pool.Paused || !pool.Version.IsZero()) {
		rt.Warnings = append(rt.Warnings, format.Finding{Subject: pool.Subject(), Reason: format.HoldNotEnforced,
			Message: fmt.Sprintf("pool %s is held, but upkeep does not drive it, so nothing stops its upgrade", pool.Name),
			Remedy:  "hold it where it is upgraded too; upkeep keeps the control plane within its reach either way"})
	}
	if pool.Name == format.Unassigned { // the last pool: take the control plane's turn too
		members = append(rt.Members(rt.cluster.ControlPlane), members...)
	}
	for _, n := range members {
		if n.Skip != "" {
			rt.Warnings = append(rt.Warnings, format.Finding{Subject: format.NodeSubject(n.Name), Reason: format.NodeSkipped,
				Message: fmt.Sprintf("%s is left out of upgrades (%s), and still counts for skew", n.Name, n.Skip),
				Remedy:  fmt.Sprintf("to take it in again: kubectl annotate node %s %s-", n.Name, state.SkipAnnotation)})
		}
	}
}

// NotUpgradeable says why the next minor would break the skew policy, if it would.
func (rt *Route) NotUpgradeable() string {
	servers := rt.Servers()
	if len(servers) == 0 {
		return ""
	}
	next := servers[0].Minor() + 1
	var names []string
	for _, pool := range append([]format.Pool{rt.cluster.ControlPlane}, rt.cluster.Pools...) {
		members := rt.Members(pool)
		if driven := rt.seen.Journal.Driven[pool.Name]; rt.scaledToZero(pool) && !driven.IsZero() {
			members = []state.Node{{Kubelet: driven}}
		}
		for _, n := range members {
			if n.Kubelet.Minor() <= next && !rt.rule.Allows(next, n.Kubelet.Minor()) {
				names = append(names, fmt.Sprintf("%s (%s)", cmp.Or(n.Name, string(pool.Subject())), n.Kubelet))
			}
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("%s would leave these kubelets too far behind: %s", rt.minorName(next), format.List(names))
}
