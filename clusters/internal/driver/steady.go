package driver

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
)

const (
	// steadiness outlasts the gap between a node's script ending and the restart
	// that it causes, and the time that controllers then take to lead again.
	steadiness = 40 * time.Second
	// lately is the end of a streak, in which each leader has to renew its Lease.
	lately = 5 * time.Second
)

// A streak is a run of good looks at the control plane.
type streak struct {
	began   time.Time
	leaders []observe.Leader
	proven  bool
}

// extend adds a good look, and says what breaks the streak even so. Where
// nothing elects a leader, a second look is all the proof that can be had.
func (s *streak) extend(now time.Time, leaders []observe.Leader) (broken string) {
	if s.began.IsZero() {
		s.began, s.leaders = now, leaders
		return ""
	}
	if !slices.EqualFunc(s.leaders, leaders, func(a, b observe.Leader) bool { return a.Holder == b.Holder }) {
		return "the control plane's leaders keep changing"
	}
	renewed := slices.EqualFunc(s.leaders, leaders, func(a, b observe.Leader) bool { return b.Renewed.After(a.Renewed) })
	length := now.Sub(s.began)
	s.proven = len(leaders) == 0 || length >= steadiness && renewed
	if length < steadiness-lately {
		s.leaders = leaders
	}
	return ""
}
