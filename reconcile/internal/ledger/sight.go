package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Sight records what others have done to the control plane and the pools. It
// goes before Track, which closes the rollouts that account for a change.
//
// It keeps d.Sighted up to date, but asks for a write only when a version moves
// or a lag begins or ends. Nodes that merely come and go wait for another write.
func (d *Draft) Sight(cluster format.Cluster, p planner.Plan, seen state.Cluster, recorded format.Status, request func(format.Subject) format.Request) {
	present := map[string]bool{}
	for _, n := range seen.Nodes {
		present[n.Name] = true
	}
	absent := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return present[name] })
	}
	// A provider that is given the control plane may move the pools with it.
	hop, hopping := d.Rollouts[format.ControlPlane]
	provider := hopping && !hop.Failed && !hop.Pool.Driver.ByNode()
	next, willHop := p.Kubernetes.Rollouts[format.ControlPlane]

	positions := route.Find(cluster, seen, d.now).Positions()
	if len(positions) == 0 {
		return
	}
	before := d.Sighted
	d.Sighted = map[format.Subject]state.Sighted{}
	for _, at := range positions {
		subject := at.Pool.Subject()
		was := d.baseline(before[subject], at, recorded)
		_, own := d.Rollouts[subject]
		_, ahead := p.Kubernetes.Rollouts[subject]
		s := was
		if len(at.Versions) > 0 || own {
			s.Oldest, s.Newest = marks(was, at.Versions, own)
		}
		s.Old = absent(was.Old)
		e, moved := sighting(was, s, at)
		switch {
		case own:
		case moved && provider:
			masters := d.Sighted[format.ControlPlane]
			masters.Along, masters.Old = union(masters.Along, e.Nodes), union(masters.Old, e.Gone)
			d.Sighted[format.ControlPlane], s.Old = masters, nil
		case moved:
			if e.Finished, s.Old = d.stamp(), nil; asksFor(cluster, at.Pool, e.Outcome) {
				e.Request = request(subject)
			}
			d.add(e)
		}

		mixed := s.Oldest != s.Newest
		exposed := own || ahead || willHop && !next.Pool.Driver.ByNode()
		if settled := len(at.Versions) > 0 && at.Due.IsZero() && !mixed; settled && !exposed || ahead && !own {
			s.Old = nil // What has left so far was not taken by an upgrade.
		}
		s.Old = union(s.Old, names(at.Nodes, func(n state.Node) bool {
			lags := !at.Due.IsZero() && (subject == format.ControlPlane || !n.Kubelet.Reaches(at.Due, false))
			if r, open := p.Kubernetes.Rollouts[subject]; open || own {
				return open && (!own || !n.Kubelet.Reaches(r.To, r.Back))
			}
			return lags || exposed || mixed && n.Kubelet != s.Newest
		}))
		if at.Awaited() {
			s.Since = cmp.Or(s.Since, d.stamp())
		} else if len(at.Versions) > 0 {
			s.Since = time.Time{}
		}
		d.Sighted[subject] = s
		d.Changed = d.Changed || !s.Since.Equal(was.Since) || !own && !exposed && (len(s.Old) == 0) != (len(was.Old) == 0)
	}
	for subject, s := range d.Sighted {
		if _, own := d.Rollouts[subject]; own {
			s.Gone = absent(s.Old)
			d.Sighted[subject] = s
		}
	}
}

// baseline is what a position is compared with. Until the journal has had a
// reason to be written, that is the status file.
func (d *Draft) baseline(s state.Sighted, at route.Position, recorded format.Status) state.Sighted {
	nodes := at.Pool.Nodes
	if s.Nodes.Any != nil && (!slices.Equal(s.Nodes.Any, nodes.Any) || !slices.Equal(s.Nodes.Except, nodes.Except)) {
		d.Changed = true // Other nodes are meant now, so this is a first sight.
		return state.Sighted{Nodes: nodes, Since: s.Since}
	}
	versions := format.SortVersions(recorded.Pools[at.Pool.Name].Observed)
	if at.Pool.Name == "" {
		versions = []format.Version{recorded.Kubernetes.Observed}
	}
	if s.Nodes = nodes; s.Oldest.IsZero() && len(versions) > 0 {
		s.Oldest, s.Newest = versions[0], versions[len(versions)-1]
	}
	return s
}

// marks returns how far the last and the first node have come. They go back only
// in upkeep's own rollout, or when every node has.
func marks(was state.Sighted, versions []format.Version, own bool) (oldest, newest format.Version) {
	if len(versions) == 0 {
		return oldest, newest
	}
	oldest, newest = versions[0], versions[len(versions)-1]
	if own || was.Oldest.IsZero() || older(newest, was.Oldest) {
		return oldest, newest
	}
	if older(oldest, was.Oldest) {
		oldest = was.Oldest
	}
	if older(newest, was.Newest) {
		newest = was.Newest
	}
	return oldest, newest
}

// older orders even the builds that a vendor names by a hash.
func older(v, w format.Version) bool {
	return v != w && format.SortVersions([]format.Version{v, w})[0] == v
}

// sighting is the event for a move from was to now, whose Old has only the
// nodes that have left. An upgrade has two: for its first node and for its last.
func sighting(was, now state.Sighted, at route.Position) (e format.Event, moved bool) {
	if was.Oldest.IsZero() || was.Oldest == now.Oldest && was.Newest == now.Newest {
		return e, false
	}
	e.Outcome = format.Outcome{Subject: at.Pool.Subject(), From: was.Oldest, To: now.Newest, Result: format.Observed}
	e.Gone, e.Detail = now.Old, "It was not upkeep that moved it."
	if at.Pool.Name == "" {
		e.Nodes, e.Detail = names(at.Nodes, func(state.Node) bool { return true }), e.Detail+goneSentence(e.Gone)
		return e, true
	}
	if was.Newest == now.Newest {
		e.To = now.Oldest
		// The last old nodes may only have been skipped, or given to another pool.
		if len(e.Gone) == 0 && !slices.ContainsFunc(at.Nodes, func(n state.Node) bool { return slices.Contains(was.Old, n.Name) }) {
			return e, false
		}
	}
	e.Nodes = names(at.Nodes, func(n state.Node) bool { return n.Kubelet == e.To })
	if e.Partly = older(at.Versions[0], e.To); len(e.Nodes) > 0 {
		e.Detail += " Now on " + e.To.String() + ": " + format.List(e.Nodes) + "."
	}
	if rest := names(at.Nodes, func(n state.Node) bool { return older(n.Kubelet, e.To) }); e.Partly {
		e.Detail += " Still older: " + format.List(rest) + "."
	}
	e.Detail += goneSentence(e.Gone)
	return e, true
}

// asksFor reports whether a move is one towards a version that Git names.
func asksFor(cluster format.Cluster, pool format.Pool, o format.Outcome) bool {
	wanted := cmp.Or(pool.Version, cluster.Kubernetes.Version)
	return !wanted.IsZero() && !pool.Paused && older(o.From, o.To) && !o.From.Reaches(wanted, false) && o.To.Minor() <= wanted.Minor()
}

// takeSighted returns what a rollout's last event has to tell, and forgets it.
func (d *Draft) takeSighted(subject format.Subject) (along, gone []string) {
	s, known := d.Sighted[subject]
	along, gone = s.Along, s.Gone
	if s.Along, s.Gone, s.Old = nil, nil, nil; known {
		d.Sighted[subject] = s
	}
	return along, gone
}

func goneSentence(gone []string) string {
	if len(gone) == 0 {
		return ""
	}
	return " Left the cluster, through the upgrade or otherwise: " + format.List(gone) + "."
}

func names(nodes []state.Node, wanted func(state.Node) bool) (all []string) {
	for _, n := range nodes {
		if wanted(n) {
			all = append(all, n.Name)
		}
	}
	return all
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
