package format

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Calendar says when a cluster's steps may start.
type Calendar struct {
	Windows []Window `yaml:"windows" doc:"When steps may start. Without any, always."`
	Freezes []Freeze `yaml:"freezes,add" doc:"When no step may start. They add to those of the defaults and groups."`
}

// A Window is a time that recurs, in which steps may start.
type Window struct {
	Start    Cron          `yaml:"start" doc:"When it opens: a cron expression, such as 0 2 * * SAT."`
	Duration time.Duration `yaml:"duration" doc:"How long steps may start. Work in hand finishes after it has closed."`
	Timezone Zone          `yaml:"timezone" doc:"The zone of start, such as Europe/Berlin. Default: UTC."`
}

// Next returns the first opening that closes after t, which may be open already.
// It is zero if that is years away.
func (w Window) Next(t time.Time) time.Time {
	return w.Start.Next(t.Add(-w.Duration), cmp.Or(w.Timezone, w.Start.Zone))
}

// A Freeze is a time in which no step may start.
type Freeze struct {
	From     Date   `yaml:"from" doc:"Its first day, or an RFC 3339 time."`
	Until    Date   `yaml:"until" doc:"Its last day, which is included, or an RFC 3339 time."`
	Timezone Zone   `yaml:"timezone" doc:"The zone of its days. Default: UTC."`
	Reason   string `yaml:"reason" doc:"Shown while a step waits for it."`
}

// Span returns the freeze's first moment, and the first one after it.
func (f Freeze) Span() (from, until time.Time) {
	return f.From.plus(0, f.Timezone), f.Until.plus(1, f.Timezone)
}

// Frozen returns a freeze that holds at t.
func (c Calendar) Frozen(t time.Time) (Freeze, bool) {
	i := slices.IndexFunc(c.Freezes, func(f Freeze) bool {
		from, until := f.Span()
		return !t.Before(from) && t.Before(until)
	})
	if i < 0 {
		return Freeze{}, false
	}
	return c.Freezes[i], true
}

// Opens returns t if a window is open then, and otherwise the next opening, or
// zero if that is years away.
func (c Calendar) Opens(t time.Time) (first time.Time) {
	if len(c.Windows) == 0 {
		return t
	}
	for _, w := range c.Windows {
		switch next := w.Next(t); {
		case next.IsZero():
		case !next.After(t):
			return t
		case first.IsZero() || next.Before(first):
			first = next
		}
	}
	return first
}

// A Date is a whole day, or an RFC 3339 time.
type Date struct {
	// text keeps dates comparable.
	text string
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Date) UnmarshalText(text []byte) error {
	if d.text = string(text); d.plus(0, Zone{}).IsZero() {
		return fmt.Errorf("%q is not a date; write 2027-01-31 or 2027-01-31T18:00:00Z", text)
	}
	return nil
}

// IsZero reports whether there is no date.
func (d Date) IsZero() bool { return d.text == "" }

// plus returns the time itself, or the start of the day that is so many after the day.
func (d Date) plus(days int, zone Zone) time.Time {
	if day, err := time.Parse(time.DateOnly, d.text); err == nil {
		return zone.reads(day.AddDate(0, 0, days))
	}
	// Parsing in UTC keeps this machine's zone out of what is committed.
	moment, _ := time.ParseInLocation(time.RFC3339, d.text, time.UTC)
	return moment
}

// A Wave is a group of clusters that takes a version before later ones do.
type Wave struct {
	Name        string        `yaml:"name,short" doc:"What its clusters give as their wave."`
	Soak        time.Duration `yaml:"soak" doc:"How long its clusters must be healthy on a version before later waves take it."`
	MaxParallel *int          `yaml:"maxParallel" doc:"How many of its clusters may be changing at once. Default: all."`
}

// WaveOf returns the wave of that name and how many come before it. A cluster
// without one comes after them all.
func WaveOf(waves []Wave, name string) (Wave, int) {
	if i := slices.IndexFunc(waves, func(w Wave) bool { return w.Name == name }); i >= 0 {
		return waves[i], i
	}
	return Wave{}, len(waves)
}

// Sooner returns the earlier of two times, of which a zero one is never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
