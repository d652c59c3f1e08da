package format

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // An image without zone files must read windows alike.
)

// A Zone is a time zone. The zero value is UTC.
type Zone struct{ place *time.Location }

// zones makes equal names give equal values.
var zones sync.Map

// UnmarshalText implements [encoding.TextUnmarshaler].
func (z *Zone) UnmarshalText(text []byte) error {
	place, known := zones.Load(string(text))
	if !known {
		loaded, err := time.LoadLocation(string(text))
		if err != nil || loaded == time.Local || string(text) == "localtime" { // which would differ between reconcilers
			return fmt.Errorf("%q is not a time zone; write one such as Europe/Berlin or UTC", text)
		}
		place, _ = zones.LoadOrStore(string(text), loaded)
	}
	z.place = place.(*time.Location)
	return nil
}

func (z Zone) location() *time.Location {
	if z.place == nil {
		return time.UTC
	}
	return z.place
}

// reads returns the first moment at which the zone's clocks have reached a
// reading, which is given as if it were UTC. So a reading that a change of
// clocks repeats counts once, and one that it skips counts at the change.
func (z Zone) reads(wall time.Time) time.Time {
	for t := wall.Add(-24 * time.Hour).In(z.location()); ; {
		_, offset := t.Zone()
		_, change := t.ZoneBounds()
		switch moment := wall.Add(-time.Duration(offset) * time.Second).In(z.location()); {
		case moment.Before(t):
			return t
		case change.IsZero() || !change.After(t) || moment.Before(change):
			return moment
		}
		t = change
	}
}
