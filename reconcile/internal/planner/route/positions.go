package route

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Position is where the control plane or a pool is, and where it could be.
type Position struct {
	Pool format.Pool
	// Nodes leaves out those that are skipped.
	Nodes []state.Node
	// Versions are a pool's kubelets, oldest first, or the control plane's own.
	Versions []format.Version
	// Due is the version that it lags behind, if it lags.
	Due format.Version
}

// Awaited reports whether it is for someone else to end its lag.
func (p Position) Awaited() bool {
	return !p.Due.IsZero() && p.Pool.Driver == format.External && !p.Pool.Held()
}

// Positions returns the control plane's position and then each pool's, or none
// if the control plane's version is unknown.
func (rt *Route) Positions() []Position {
	if len(rt.Servers()) == 0 {
		return nil
	}
	short := func(v format.Version) bool { return !rt.Target.IsZero() && !v.Reaches(rt.Target, false) }
	masters := Position{Pool: rt.cluster.ControlPlane, Nodes: rt.Movable(rt.cluster.ControlPlane), Versions: rt.Servers()[:1]}
	if short(masters.Versions[0]) {
		masters.Due = rt.Target
	}
	all := []Position{masters}
	for _, pool := range rt.cluster.Pools {
		p := Position{Pool: pool, Nodes: rt.Movable(pool)}
		// A pool lags only once the control plane has made room for it.
		here := rt.current()
		if p.Versions = Kubelets(p.Nodes); slices.ContainsFunc(p.Versions, func(v format.Version) bool {
			// Providers' nodes trail by a patch as a rule, and nobody has asked anything of these.
			unasked := rt.Target.IsZero() && pool.Name == format.Unassigned && v.Minor() == here.Minor()
			return !v.Reaches(here, false) && (rt.Target.IsZero() || short(v)) && !unasked
		}) {
			p.Due = here
		}
		all = append(all, p)
	}
	return all
}

// DrainsAhead reports whether a decision needs the cluster's workloads.
func (rt *Route) DrainsAhead() bool {
	for _, r := range rt.seen.Journal.Rollouts {
		if r.Pool.Driver.ByNode() {
			return true
		}
	}
	for _, l := range rt.Legs {
		if l.Pool.Driver.ByNode() {
			return true
		}
	}
	return false
}

// Drains counts the legs that take nodes out of service.
func (rt *Route) Drains() (drains []plan.Drain) {
	for _, l := range rt.Legs {
		old := slices.DeleteFunc(rt.Movable(l.Pool), func(n state.Node) bool { return n.Kubelet.Reaches(l.To, l.Back) })
		if len(old) == 0 && (rt.seen.Live || l.Subject != format.ControlPlane || !l.Pool.Driver.ByNode()) {
			continue
		}
		i := slices.IndexFunc(drains, func(d plan.Drain) bool { return d.Subject == l.Subject })
		if i < 0 {
			i, drains = len(drains), append(drains, plan.Drain{Subject: l.Subject, Driver: l.Pool.Driver})
		}
		drain := &drains[i]
		if drain.Times++; l.Pool.Driver.ByNode() {
			text, _ := l.Pool.MaxUnavailable.MarshalText()
			drain.AtOnce = string(text)
		}
		for _, n := range old {
			if n.Name != "" && !slices.Contains(drain.Nodes, n.Name) {
				drain.Nodes = append(drain.Nodes, n.Name)
			}
		}
	}
	return drains
}

// Unseen names the control plane or the pools, where they may have to move and
// their versions are not known.
func (rt *Route) Unseen() (subjects []string) {
	switch {
	case rt.seen.Live:
	case len(rt.Servers()) == 0 && !rt.Target.IsZero():
		return []string{string(format.ControlPlane)}
	case len(rt.Stops) > 1:
		for _, pool := range rt.cluster.Pools {
			if _, listed := rt.seen.Journal.Driven[pool.Name]; !listed && pool.Name != format.Unassigned {
				subjects = append(subjects, string(pool.Subject()))
			}
		}
	}
	return subjects
}
