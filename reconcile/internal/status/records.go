package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

const historyLength = 20

// Records returns the commits that take a cluster from its status in Git to the
// facts: one for each event above lastEvent, or one for the facts alone. The
// last may change nothing; there is none if Git knows of later events than the facts do.
func Records(previous format.Status, lastEvent int, f Facts) []format.Record {
	s := previous
	s.APIVersion, s.LastEvent = format.APIVersion, lastEvent
	if len(f.Trouble) > 0 {
		var records []format.Record
		if f.lastSeen != nil && f.lastSeen.Seen.Journal.LastEvent > lastEvent {
			records = Records(previous, lastEvent, *f.lastSeen)
			s = records[len(records)-1].Status
		}
		return append(records, troubled(s, f))
	}
	journal := f.Seen.Journal
	if journal.LastEvent < lastEvent {
		return nil
	}

	var records []format.Record
	for _, e := range journal.Events {
		if e.Number <= lastEvent {
			if len(previous.History) == 0 { // a damaged file is written afresh
				s.History = remember(s.History, e.Outcome)
			}
			continue
		}
		if e.Number > s.LastEvent+1 {
			records = append(records, gap(s, e.Number-1))
		}
		s = advance(s, e, f)
		records = append(records, format.Record{Status: s, Event: e, Headline: e.Headline()})
	}
	if s.LastEvent < journal.LastEvent {
		records, s.LastEvent = append(records, gap(s, journal.LastEvent)), journal.LastEvent
	}
	final := Compose(s, f)
	if len(records) == 0 {
		e := format.Event{Outcome: format.Outcome{Subject: format.WholeCluster}, Request: f.Request}
		if previous.Revision == final.Revision && !sameVersions(previous, final) {
			e.Request = format.Request{} // The last author has nothing to do with it.
		}
		return []format.Record{{Status: final, Event: e, Headline: news(previous, final, lastEvent > 0)}}
	}
	records[len(records)-1].Status = final
	return records
}

// troubled records what keeps upkeep from the journal, so it has no number.
func troubled(previous format.Status, f Facts) format.Record {
	s := Compose(previous, f)
	e := format.Event{Outcome: format.Outcome{Subject: format.WholeCluster}, Request: f.Request}
	if slices.Equal(s.Failures, previous.Failures) {
		return format.Record{Status: s, Event: e, Headline: "still " + strings.ToLower(string(s.Phase))}
	}
	e.Result, e.Findings, e.Finished = format.Failed, f.Trouble, f.Now.UTC().Truncate(time.Second)
	if s.Phase == format.PhaseBlocked {
		e.Result = format.Blocked
	}
	s.History = remember(s.History, e.Outcome)
	headline := strings.ToLower(string(s.Phase))
	if reason := f.Trouble[0].Reason; reason != format.Unreachable {
		headline += " (" + string(reason) + ")"
	}
	return format.Record{Status: s, Event: e, Headline: headline}
}

func gap(s format.Status, upTo int) format.Record {
	headline := fmt.Sprintf("events %d to %d are lost", s.LastEvent+1, upTo)
	if upTo == s.LastEvent+1 {
		headline = fmt.Sprintf("event %d is lost", upTo)
	}
	s.LastEvent = upTo
	return format.Record{Status: s, Headline: headline, Event: format.Event{
		Outcome: format.Outcome{Subject: format.WholeCluster},
		Detail:  "The branch was rewound further than the cluster's journal reaches back.",
	}}
}

// advance is the status just after an event that more will follow in the same push.
func advance(s format.Status, e format.Event, f Facts) format.Status {
	s.ID, s.Revision, s.LastEvent, s.History = f.Seen.ID, f.Request.Revision, e.Number, remember(s.History, e.Outcome)
	s.Phase, s.Summary, s.Next = format.PhaseUpgrading, e.Headline(), nil
	switch e.Command {
	case format.PauseCommand:
		s.Phase, s.Paused = format.PhasePaused, &format.Pause{By: e.Request.By, Why: e.Why, Since: e.Finished}
	case format.ResumeCommand:
		s.Phase, s.Paused = format.PhaseWaiting, nil
	}
	name, isComponent := e.Subject.Component()
	c := s.Components[name]
	if e.Healthy != nil {
		c = c.With(*e.Healthy)
	}
	s.Failures = slices.DeleteFunc(slices.Clone(s.Failures), func(f format.Finding) bool {
		stands := e.Result == format.RolledBack || e.Result == format.DriftCorrected
		return f.Subject == format.WholeCluster || f.Subject == e.Subject && !stands
	})
	s.Failures = append(s.Failures, dated(e.Findings, nil, e.Finished)...)
	switch e.Result {
	case format.Started:
		c.Desired, c.Phase, c.Message = e.To, format.PhaseUpgrading, ""
	case format.Completed:
		c.Desired, c.Phase, c.Message = e.To, format.PhaseCurrent, ""
	case format.Observed:
		c.Phase, c.Message = format.PhaseCurrent, ""
	}
	if len(e.Findings) > 0 {
		c.Desired, c.Phase, c.Message = e.To, e.Findings[0].Reason.Phase(), ""
	}
	if f.Cluster.Wave != "" {
		c.Withdrawn = format.Withdrawn(c.Withdrawn, s.Components[name].Desired, c.Desired)
	}
	if len(s.Failures) > 0 {
		s.Phase = s.Failures[0].Reason.Phase()
	}
	s.Conditions = conditions(s, f, s.Phase == format.PhaseUpgrading, cmp.Or(e.Finished, e.Started))
	if !isComponent {
		return s
	}

	components := map[string]format.ComponentStatus{}
	maps.Copy(components, s.Components)
	if components[name] = c; e.Result == format.Removed {
		delete(components, name)
	}
	s.Components = components
	return s
}

// remember adds an outcome to a history, in place of its own start.
func remember(history []format.Outcome, o format.Outcome) []format.Outcome {
	if o.Subject.IsNode() {
		return history // A pool's nodes would crowd out all else; git log has them.
	}
	history = slices.DeleteFunc(slices.Clone(history), func(h format.Outcome) bool { return h.Subject == o.Subject && h.Result == format.Started })
	history = slices.Insert(history, 0, o)
	return history[:min(len(history), historyLength)]
}

func sameVersions(a, b format.Status) bool {
	return a.Kubernetes.Observed == b.Kubernetes.Observed && slices.Equal(a.Kubernetes.Kubelets, b.Kubernetes.Kubelets) &&
		maps.EqualFunc(a.Pools, b.Pools, func(a, b format.PoolStatus) bool { return slices.Equal(a.Observed, b.Observed) })
}

// news is the headline for a change of facts that was no event. Known means
// that Git has earlier events of the cluster.
func news(before, after format.Status, known bool) string {
	state := strings.ToLower(after.Summary[:1]) + after.Summary[1:]
	fresh := slices.IndexFunc(after.Warnings, func(w format.Finding) bool {
		return !slices.ContainsFunc(before.Warnings, func(old format.Finding) bool { return old.Subject == w.Subject && old.Message == w.Message })
	})
	switch old, now := before.Kubernetes, after.Kubernetes; {
	case before.Phase == "" && known:
		return "status file written afresh"
	case before.ID == "":
		return "first seen; " + state
	case old.Observed != now.Observed:
		return format.Move("Kubernetes", old.Observed, now.Observed) + " observed"
	case before.Phase == format.PhaseUnreachable:
		return "reachable again; " + state
	case before.Phase == format.PhaseInvalid && after.Phase != format.PhaseInvalid:
		return "valid again; " + state
	case before.Phase == format.PhasePaused && after.Phase != format.PhasePaused:
		return "resumed; " + state
	case before.Phase != after.Phase && after.Phase == format.PhaseCurrent:
		return "current again"
	case before.Phase != after.Phase || before.Summary != after.Summary:
		return state
	case len(newlySoaked(before, after)) > 0:
		return format.List(newlySoaked(before, after)) + " soaked"
	case old.UnwellSince.IsZero() && !now.UnwellSince.IsZero():
		return "unwell in its soak"
	case !old.Recovered.Equal(now.Recovered):
		return "well again; its soak starts afresh"
	case !old.UnwellSince.IsZero() && now.UnwellSince.IsZero():
		return "well again"
	case before.Wave != after.Wave:
		return "its wave has changed"
	case fresh >= 0:
		return fmt.Sprintf("warning on %s (%s)", after.Warnings[fresh].Subject.Short(), after.Warnings[fresh].Reason)
	case len(after.Warnings) < len(before.Warnings):
		return "a warning has cleared"
	case !sameVersions(before, after):
		return "kubelet versions observed"
	case before.Revision != after.Revision && after.Phase == format.PhaseCurrent:
		return "nothing to apply for the new revision"
	case before.Revision != after.Revision:
		return "new revision; still " + strings.ToLower(string(after.Phase))
	}
	return "status updated"
}
