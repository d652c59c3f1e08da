package route

import (
	"slices"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/policy"
	"github.com/upkeep-sh/upkeep/source/format"
)

// poolVersions is a pool, as far as versions go.
type poolVersions struct {
	// Running are the versions of the nodes that can be moved, oldest first.
	Running []format.Version
	// Stuck are the versions of the nodes that cannot.
	Stuck []format.Version
	// Unknown means an empty pool that has never been driven.
	Unknown bool
	// Goal is where the pool is to end; Lower, that nodes beyond it go back.
	Goal  format.Version
	Lower bool
}

// A breach is a kubelet that a stop of the control plane would leave outside the policy.
type breach struct{ Kubelet, Server format.Version }

// poolMoves returns a pool's moves: one whenever the next hop would break the policy,
// and one at the end. Stops are the versions that it may be moved to; the first
// stands for the running one. If there is a breach, no moves avoid it.
func poolMoves(rule policy.Rule, stops []format.Version, back bool, pool poolVersions) (moves []Move, _ *breach) {
	running, last := pool.Running, len(stops)-1
	move := func(slot int, to format.Version, lower bool) {
		m := Move{Slot: slot, To: to}
		running = slices.Clone(running)
		for i, v := range running {
			if !v.Reaches(to, lower) {
				if running[i] = to; m.From.IsZero() || lower {
					m.From = v
				}
			}
		}
		if pool.Unknown && !lower {
			running, pool.Unknown = []format.Version{to}, false
		} else if m.From.IsZero() {
			return
		}
		moves = append(moves, m)
	}

	for slot, next := range stops[1:] {
		here := stops[slot]
		outside := func(v format.Version) bool { return !rule.Allows(next.Minor(), v.Minor()) }
		strays := next.Minor() != here.Minor() && slices.ContainsFunc(running, outside)
		switch {
		case back && (strays || pool.Lower && slot == last-1):
			// As far down as the API servers that still run will bear.
			to, lower := next, stops[slot+1:]
			if pool.Lower {
				lower = append(slices.Clip(lower), pool.Goal)
			}
			for _, v := range lower {
				if rule.Allows(here.Minor(), v.Minor()) {
					to = v
				}
			}
			if strays && !rule.Allows(here.Minor(), to.Minor()) {
				return moves, &breach{to, here}
			}
			move(slot, to, true)
		case !back && (strays || pool.Unknown && next.Minor() != here.Minor()):
			// A stop without a patch could overshoot a goal in its minor.
			if pool.Goal.Minor() > here.Minor() || here.HasPatch() && pool.Goal.Reaches(here, false) {
				move(slot, here, false)
			} else {
				move(slot, pool.Goal, false)
			}
		}
		// A patch changes no skew, so it goes through even where the policy is broken already.
		all := slices.Concat(running, pool.Stuck)
		if i := slices.IndexFunc(all, outside); i >= 0 && next.Minor() != here.Minor() {
			return moves, &breach{all[i], next}
		}
	}

	before := len(moves)
	if pool.Lower {
		move(last, pool.Goal, true)
	}
	move(last, pool.Goal, false)
	if len(moves) > before && !rule.Allows(stops[last].Minor(), pool.Goal.Minor()) {
		return moves[:before], &breach{pool.Goal, stops[last]}
	}
	return moves, nil
}
