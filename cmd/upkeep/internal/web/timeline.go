package web

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// horizon is how far ahead windows are listed.
const horizon = 21 * 24 * time.Hour

// timeline is /api/v1/timeline.
type timeline struct {
	origin
	Lanes  []lane  `json:"lanes"`
	Events []event `json:"events"`
}

// A lane is the clusters of a wave that share a calendar.
type lane struct {
	Wave     string   `json:"wave,omitempty"`
	Clusters []string `json:"clusters"`
	calendar

	settings format.Calendar
	rank     int
}

type calendar struct {
	// AlwaysOpen tells no windows at all from none before the horizon.
	AlwaysOpen bool   `json:"alwaysOpen"`
	Windows    []span `json:"windows"`
	Freezes    []span `json:"freezes"`
}

type span struct {
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason,omitempty"`
}

type event struct {
	Cluster  string         `json:"cluster"`
	Time     time.Time      `json:"time,omitzero"`
	Subject  format.Subject `json:"subject"`
	Result   format.Result  `json:"result,omitempty"`
	Headline string         `json:"headline"`
	// The rest is in the commits alone.
	RequestedBy string   `json:"requestedBy,omitempty"`
	Detail      []string `json:"detail,omitempty"`
}

func history(s format.Status) (events []event) {
	for _, o := range s.History {
		events = append(events, event{Cluster: s.Cluster, Time: cmp.Or(o.Finished, o.Started), Subject: o.Subject, Result: o.Result, Headline: o.Headline()})
	}
	return events
}

func newTimeline(m moment) timeline {
	const mostEvents = 500
	t := timeline{m.origin(), []lane{}, []event{}}
	for _, member := range m.Members {
		t.Events = append(t.Events, history(member.Status)...)
		if len(member.Faults) > 0 {
			continue
		}
		i := slices.IndexFunc(t.Lanes, func(l lane) bool { return l.Wave == member.Wave && reflect.DeepEqual(l.settings, member.Calendar) })
		if i < 0 {
			_, rank := format.WaveOf(member.Waves, member.Wave)
			i, t.Lanes = len(t.Lanes), append(t.Lanes, lane{member.Wave, nil, newCalendar(member.Calendar, m.now), member.Calendar, rank})
		}
		t.Lanes[i].Clusters = append(t.Lanes[i].Clusters, member.Name)
	}
	slices.SortStableFunc(t.Lanes, func(a, b lane) int { return cmp.Compare(a.rank, b.rank) })
	slices.SortStableFunc(t.Events, func(a, b event) int { return b.Time.Compare(a.Time) })
	t.Events = t.Events[:min(len(t.Events), mostEvents)]
	return t
}

// endOfTime stands for the end of a freeze until 9999-12-31, which JSON cannot write.
var endOfTime = time.Date(9999, 12, 30, 0, 0, 0, 0, time.UTC)

// newCalendar lists what is not over. Each window's next opening is there, however far off.
func newCalendar(settings format.Calendar, now time.Time) calendar {
	c := calendar{len(settings.Windows) == 0, []span{}, []span{}}
	byStart := func(a, b span) int { return a.From.Compare(b.From) }
	var openings []span
	for _, w := range settings.Windows {
		for from := w.Next(now); !from.IsZero(); {
			openings = append(openings, span{From: from, Until: from.Add(w.Duration)})
			if from = w.Next(from.Add(w.Duration)); from.After(now.Add(horizon)) {
				break
			}
		}
	}
	for _, o := range slices.SortedFunc(slices.Values(openings), byStart) {
		if last := len(c.Windows) - 1; last < 0 || o.From.After(c.Windows[last].Until) {
			c.Windows = append(c.Windows, o)
		} else if o.Until.After(c.Windows[last].Until) {
			c.Windows[last].Until = o.Until
		}
	}
	for _, f := range settings.Freezes {
		if from, until := f.Span(); until.After(now) {
			c.Freezes = append(c.Freezes, span{from, format.Sooner(until, endOfTime), f.Reason})
		}
	}
	slices.SortFunc(c.Freezes, byStart)
	return c
}
