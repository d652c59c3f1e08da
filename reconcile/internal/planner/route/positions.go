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
func (j *Route) Positions() []Position {
	if len(j.Servers()) == 0 {
		return nil
	}
	short := func(v format.Version) bool { return !j.Target.IsZero() && !v.Reaches(j.Target, false) }
	masters := Position{Pool: j.cluster.ControlPlane, Nodes: j.Movable(j.cluster.ControlPlane), Versions: j.Servers()[:1]}
	if short(masters.Versions[0]) {
		masters.Due = j.Target
	}
	all := []Position{masters}
	for _, pool := range j.cluster.Pools {
		p := Position{Pool: pool, Nodes: j.Movable(pool)}
		// A pool lags only once the control plane has made room for it.
		here := j.current()
		if p.Versions = Kubelets(p.Nodes); slices.ContainsFunc(p.Versions, func(v format.Version) bool {
			// Providers' nodes trail by a patch as a rule, and nobody has asked anything of these.
			unasked := j.Target.IsZero() && pool.Name == format.Unassigned && v.Minor() == here.Minor()
			return !v.Reaches(here, false) && (j.Target.IsZero() || short(v)) && !unasked
		}) {
			p.Due = here
		}
		all = append(all, p)
	}
	return all
}

// DrainsAhead reports whether a decision needs the cluster's workloads.
func (j *Route) DrainsAhead() bool {
	for _, r := range j.seen.Journal.Rollouts {
		if r.Pool.Driver.ByNode() {
			return true
		}
	}
	for _, l := range j.Legs {
		if l.Pool.Driver.ByNode() {
			return true
		}
	}
	return false
}

// Drains counts the legs that take nodes out of service.
func (j *Route) Drains() (drains []plan.Drain) {
	for _, l := range j.Legs {
		old := slices.DeleteFunc(j.Movable(l.Pool), func(n state.Node) bool { return n.Kubelet.Reaches(l.To, l.Back) })
		if len(old) == 0 && (j.seen.Live || l.Subject != format.ControlPlane || !l.Pool.Driver.ByNode()) {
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
func (j *Route) Unseen() (subjects []string) {
	switch {
	case j.seen.Live:
	case len(j.Servers()) == 0 && !j.Target.IsZero():
		return []string{string(format.ControlPlane)}
	case len(j.Stops) > 1:
		for _, pool := range j.cluster.Pools {
			if _, listed := j.seen.Journal.Driven[pool.Name]; !listed && pool.Name != format.Unassigned {
				subjects = append(subjects, string(pool.Subject()))
			}
		}
	}
	return subjects
}
