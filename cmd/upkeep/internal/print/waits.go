package print

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// next says what comes next, what it waits for, and until when.
func next(n format.Next, cluster format.Cluster, now time.Time) string {
	var why string
	switch n.Reason {
	case "":
		return n.Subject.Short()
	case format.Paused:
		why = "waits for a pause to end"
	case format.SourceUnavailable:
		why = "waits for Git to answer and take upkeep's commits"
	case format.Locked:
		why = "waits for another upkeep, which holds the Lease"
	case format.WaitingForExternal:
		why = "waits for an upgrade that is someone else's to make"
	case format.Frozen:
		why = "waits for the end of a freeze"
		if freeze, _ := cluster.Frozen(now); freeze.Reason != "" {
			why += ", for " + freeze.Reason
		}
	case format.WaitingForWave:
		why = "waits for " + cmp.Or(n.Cluster, "its turn among the waves")
	case format.Soaking:
		why = "waits for the end of a soak on " + cmp.Or(n.Cluster, "this cluster")
	case format.OutsideWindow:
		why = "waits for a window"
	default:
		why = "waits"
	}
	text := fmt.Sprintf("%s %s (%s).", n.Subject.Short(), why, n.Reason)
	switch {
	case n.At.IsZero():
		return text + " No start can be promised yet."
	case n.At.Before(now):
		return text + " It was to start " + moment(n.At, now) + ", so this status may be stale."
	}
	return text + " It starts " + moment(n.At, now) + "."
}

// moment reads "Sat 2027-01-09 02:00 CET, in 3 days", in the reader's zone.
func moment(t, now time.Time) string {
	const day = 24 * time.Hour
	gap, span := t.Sub(now).Abs(), "less than a minute"
	switch {
	case gap >= 2*day:
		span = format.Count(int(gap.Round(day)/day), "day")
	case gap >= 2*time.Hour:
		span = format.Count(int(gap.Round(time.Hour)/time.Hour), "hour")
	case gap >= time.Minute:
		span = format.Count(int(gap.Round(time.Minute)/time.Minute), "minute")
	}
	if t.Before(now) {
		return format.When(t.Local()) + ", " + span + " ago"
	}
	return format.When(t.Local()) + ", in " + span
}

func wave(s format.Status) string {
	if s.Slot != "" {
		return s.Slot + ", in which it holds a slot"
	}
	return s.Wave
}

// soaks says what later waves still wait for in this cluster, and what no longer.
func soaks(s format.Status, cluster format.Cluster, now time.Time) (lines []string) {
	wave, _ := format.WaveOf(cluster.Waves, cluster.Wave)
	if wave.Soak == 0 {
		return nil
	}
	var done []string
	soaking := map[time.Time][]string{}
	note := func(subject format.Subject, v format.Version, since time.Time, soaked bool) {
		if name, end := format.Move(subject, v, v), since.Add(wave.Soak).UTC(); soaked {
			done = append(done, name)
		} else if !since.IsZero() {
			soaking[end] = append(soaking[end], name)
		}
	}
	if k := s.Kubernetes; !k.Desired.IsZero() && k.Observed.Reaches(k.Desired, false) && (k.Soaked || s.Phase == format.PhaseCurrent) {
		note("Kubernetes", k.Observed, s.SoakingSince(cluster), k.Soaked)
	}
	for _, pool := range cluster.Pools {
		if p, listed := s.Pools[pool.Name]; listed && cluster.MovesAlone(pool) && (p.Soaked || s.Phase == format.PhaseCurrent) {
			note(pool.Subject(), p.Desired, s.PoolSoakingSince(pool.Name), p.Soaked)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		if c := s.Components[name]; c.Phase == format.PhaseCurrent {
			note(format.ComponentSubject(name), c.Observed, c.Since, c.Soaked)
		}
	}
	for _, end := range slices.SortedFunc(maps.Keys(soaking), time.Time.Compare) {
		line := format.List(soaking[end]) + ": until " + moment(end, now)
		if end.Before(now) {
			line += "; its reconciler has yet to see it well"
		}
		lines = append(lines, line)
	}
	if len(done) > 0 {
		lines = append(lines, format.List(done)+": soaked")
	}
	return lines
}

// rollouts counts the nodes of each rollout that is under way.
func rollouts(s format.Status) (lines []string) {
	note := func(subject format.Subject, r *format.Rolling) {
		if r == nil {
			return
		}
		line := fmt.Sprintf("%s to %s: %d of %d done", subject, r.To, r.Done, r.Total)
		if len(r.Nodes) > 0 {
			line += "; in hand: " + format.List(r.Nodes)
		}
		lines = append(lines, line)
	}
	note(format.ControlPlane, s.Kubernetes.Rolling)
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		note(format.PoolSubject(name), s.Pools[name].Rolling)
	}
	return lines
}

func pausedBy(p format.Pause) string {
	text := "by " + p.By
	if !p.Since.IsZero() {
		text += " on " + format.When(p.Since.Local())
	}
	if p.Why != "" {
		text += " (" + p.Why + ")"
	}
	return text
}
