package route

import (
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// addon is a component, as far as versions go.
type addon struct {
	// Running is zero if it is not installed; Desired, if any version will do.
	Running, Desired format.Version
	// Listed are the versions that it may stop at.
	Listed   []format.Version
	Supports func(version, kubernetes format.Version) bool
}

// componentMoves returns the fewest moves, each as late as it can be, that keep a
// component supported at every stop and leave it at its desired version. It never
// turns round on the way. If there are none, it returns the stop that it cannot reach.
func componentMoves(stops []format.Version, c addon) (moves []Move, unreachable format.Version) {
	last := len(stops) - 1
	if !c.Desired.IsZero() && !c.Supports(c.Desired, stops[last]) {
		return nil, stops[last]
	}
	if c.Running.IsZero() {
		return []Move{{Slot: last, To: c.Desired}}, format.Version{}
	}
	s := search{addon: c, stops: stops, way: c.way(), known: map[[2]int]answer{}}
	if a := s.from(0, 0); a.found {
		return a.moves, format.Version{}
	}
	return nil, stops[s.furthest+1]
}

// way lists the versions from running to desired, both included.
func (c addon) way() []format.Version {
	down := c.Desired.Less(c.Running)
	between := slices.DeleteFunc(format.SortVersions(c.Listed), func(v format.Version) bool {
		if down {
			return !c.Desired.Less(v) || !v.Less(c.Running)
		}
		return !c.Running.Less(v) || !c.Desired.IsZero() && !v.Less(c.Desired)
	})
	if down {
		slices.Reverse(between)
	}
	way := append([]format.Version{c.Running}, between...)
	if !c.Desired.IsZero() && c.Desired != c.Running {
		way = append(way, c.Desired)
	}
	return way
}

type search struct {
	addon
	stops, way []format.Version
	known      map[[2]int]answer
	furthest   int
}

type answer struct {
	moves []Move
	found bool
}

// from finds the best moves for a component that enters a slot at way[at].
func (s *search) from(slot, at int) answer {
	if slot == len(s.stops)-1 {
		if s.Desired.IsZero() || s.way[at] == s.Desired {
			return answer{found: true}
		}
		return answer{[]Move{{slot, s.way[at], s.Desired}}, true}
	}
	if a, ok := s.known[[2]int{slot, at}]; ok {
		return a
	}
	s.furthest = max(s.furthest, slot)
	var best answer
	consider := func(next int) {
		if v := s.way[next]; !s.Supports(v, s.stops[slot]) && next != at || !s.Supports(v, s.stops[slot+1]) {
			return
		}
		a := s.from(slot+1, next)
		if a.found && next != at {
			a.moves = append([]Move{{slot, s.way[at], s.way[next]}}, a.moves...)
		}
		if a.found && (!best.found || len(a.moves) < len(best.moves)) {
			best = a
		}
	}
	consider(at)
	for next := len(s.way) - 1; next > at; next-- {
		consider(next)
	}
	s.known[[2]int{slot, at}] = best
	return best
}
