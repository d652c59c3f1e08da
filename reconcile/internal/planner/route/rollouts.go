package route

import (
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// NewRollout is the record that would open for a leg.
func (rt *Route) NewRollout(l Leg) state.Rollout {
	return state.Rollout{
		From: l.From, To: l.To, Back: l.Back, Pool: l.Pool, Vars: l.Vars, FormerVars: rt.VarsAt(l.From.Release()),
		Kubernetes: rt.KubernetesAt(l.Slot), Started: rt.now.UTC().Truncate(time.Millisecond),
	}
}

// AddonLeg is the move of an observed component by its command.
func (rt *Route) AddonLeg(c format.Component, from format.Version) Leg {
	return Leg{
		Move: Move{From: from, To: c.Version}, Subject: format.ComponentSubject(c.Name), Vars: c.Vars,
		Pool: format.Pool{Driver: format.CommandDriver, Timeout: c.Timeout, Action: format.Action{Command: c.Command, Dir: c.Dir, Env: c.Env}},
	}
}

// Rewritten is an open rollout as Git would now have it driven, if it still would.
func (rt *Route) Rewritten(subject format.Subject, r state.Rollout) (state.Rollout, bool) {
	if name, addon := subject.Component(); addon {
		l := rt.AddonLeg(rt.Configured(name), r.From)
		r.Pool, r.Vars = l.Pool, l.Vars
		return r, len(l.Pool.Action.Command) > 0
	}
	for _, pool := range append([]format.Pool{rt.cluster.ControlPlane}, rt.cluster.Pools...) {
		if pool.Subject() == subject && pool.Driver == r.Pool.Driver {
			if pool.Resize == nil && (r.Grown || rt.seen.Journal.InHand[subject].Task == state.Grow) {
				pool.Resize = r.Pool.Resize // It has to shrink again, whatever Git says now.
			}
			r.Pool, r.Vars = pool, rt.VarsAt(r.To)
			return r, true
		}
	}
	return r, false
}
