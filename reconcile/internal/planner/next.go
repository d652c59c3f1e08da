package planner

import (
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// waits are the reasons for waiting, of which the first that applies is given.
var waits = []format.Reason{
	format.Paused, format.SourceUnavailable, format.Locked, format.WaitingForExternal,
	format.Frozen, format.WaitingForWave, format.Soaking, format.OutsideWindow, "",
}

func rank(reason format.Reason) int { return slices.Index(waits, reason) }

// timed reports whether a wait is for the calendar or for other clusters.
func timed(reason format.Reason) bool { return reason != "" && rank(reason) >= rank(format.Frozen) }

// earlier picks the next of two steps: the one that starts first where both are
// timed, and else the one whose reason comes first.
func earlier(a, b *format.Next) *format.Next {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case timed(a.Reason) && timed(b.Reason) && !a.At.Equal(b.At):
		if format.Sooner(a.At, b.At).Equal(b.At) {
			return b
		}
	case rank(b.Reason) < rank(a.Reason):
		return b
	}
	return a
}

func (s Step) next() *format.Next {
	return &format.Next{Subject: s.Subject, At: s.At, Reason: s.Wait, Cluster: s.cluster}
}

// Why says what a step that is timed waits for, and until when.
func (s Step) Why() string {
	if s.At.IsZero() || s.why == "" {
		return s.why
	}
	why := s.why + "; it starts " + format.When(s.At)
	if s.needsSlot {
		why += ", if a slot is free"
	}
	return why
}
