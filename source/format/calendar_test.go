package format

import (
	"encoding"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func read[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, text string) (value T) {
	t.Helper()
	if err := P(&value).UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWindowsOpenOnceWhenTheClocksChange(t *testing.T) {
	for _, tt := range []struct{ name, start, zone, from, want string }{
		{"02:00 is skipped", "0 2 * * *", "Europe/Berlin", "2027-03-26T12:00:00Z", "03-27 02:00 CET, 03-28 03:00 CEST, 03-29 02:00 CEST"},
		{"and so is 02:30", "30 2 * * *", "America/New_York", "2027-03-12T12:00:00Z", "03-13 02:30 EST, 03-14 03:00 EDT, 03-15 02:30 EDT"},
		{"01:30 is repeated", "30 1 * * *", "America/New_York", "2027-11-05T12:00:00Z", "11-06 01:30 EDT, 11-07 01:30 EDT, 11-08 01:30 EST"},
		{"midnight is skipped", "@daily", "America/Santiago", "2027-09-03T12:00:00Z", "09-04 00:00 -04, 09-05 01:00 -03, 09-06 00:00 -03"},
		{"the clocks move half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-01T00:00:00Z", "10-02 02:15 +1030, 10-03 02:30 +11, 10-04 02:15 +11"},
		{"long after the zone's table ends", "0 2 * * *", "Europe/Berlin", "2051-03-24T12:00:00Z", "03-25 02:00 CET, 03-26 03:00 CEST, 03-27 02:00 CEST"},
		{"a weekend ends on Sunday", "0 2 * * SAT-SUN", "UTC", "2027-01-01T00:00:00Z", "01-02 02:00 UTC, 01-03 02:00 UTC, 01-09 02:00 UTC"},
		{"by name or by number", "0 2 * * fri-7/2", "UTC", "2027-01-01T00:00:00Z", "01-01 02:00 UTC, 01-03 02:00 UTC, 01-08 02:00 UTC"},
		{"the second Tuesday", "0 2 * * TUE#2", "UTC", "2027-01-01T00:00:00Z", "01-12 02:00 UTC, 02-09 02:00 UTC, 03-09 02:00 UTC"},
		{"the fifth Sunday", "0 2 * * 7#5", "UTC", "2027-01-01T00:00:00Z", "01-31 02:00 UTC, 05-30 02:00 UTC, 08-29 02:00 UTC"},
		{"weekday 7 is Sunday", "0 2 * * 7", "UTC", "2027-01-01T00:00:00Z", "01-03 02:00 UTC, 01-10 02:00 UTC, 01-17 02:00 UTC"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := Calendar{Windows: []Window{{read[Cron](t, tt.start), 10 * time.Minute, read[Zone](t, tt.zone)}}}
			var got []string
			for at := read[time.Time](t, tt.from); len(got) < 3; at = at.Add(10 * time.Minute) {
				at = c.Opens(at)
				got = append(got, at.Format("01-02 15:04 MST"))
			}
			if strings.Join(got, ", ") != tt.want {
				t.Errorf("it opens %s, want %s", strings.Join(got, ", "), tt.want)
			}
		})
	}
}

// Each day has one opening, and the window is open from then for just its duration.
func TestADailyWindowInAnyZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"UTC", "Europe/London", "America/Havana", "Asia/Kathmandu", "Pacific/Chatham", "Africa/Casablanca", "Pacific/Kiritimati", "America/Nuuk"} {
		start := time.Date(0, 1, 1, random.IntN(4), 15*random.IntN(4), 0, 0, time.UTC)
		length := time.Duration(1+random.IntN(20)) * time.Hour
		c := Calendar{Windows: []Window{{read[Cron](t, start.Format("04 15 * * *")), length, read[Zone](t, name)}}}
		last := c.Windows[0].Next(time.Date(2039, 12, 1, 0, 0, 0, 0, time.UTC))
		for range 500 {
			opens := c.Opens(last.Add(length))
			if gap := opens.Sub(last); gap < 23*time.Hour || gap > 25*time.Hour {
				t.Fatalf("%s: it opens at %s, and next at %s", name, last, opens)
			}
			if end := opens.Add(length - time.Second); !c.Opens(opens).Equal(opens) || !c.Opens(end).Equal(end) || !c.Opens(opens.Add(-time.Second)).Equal(opens) {
				t.Fatalf("%s: the window of %s is not open for just %s", name, opens, length)
			}
			last = opens
		}
	}
}

func TestAFreezeHasItsLastDay(t *testing.T) {
	for _, tt := range []struct{ from, until, zone, want string }{
		{"2026-12-20", "2027-01-04", "UTC", "2026-12-20T00:00:00Z 2027-01-05T00:00:00Z"},
		{"2027-03-28", "2027-03-28", "Europe/Berlin", "2027-03-28T00:00:00+01:00 2027-03-29T00:00:00+02:00"},
		{"2027-01-01T18:00:00-05:00", "2027-01-02T06:00:00Z", "Asia/Tokyo", "2027-01-01T18:00:00-05:00 2027-01-02T06:00:00Z"},
	} {
		c := Calendar{Freezes: []Freeze{{From: read[Date](t, tt.from), Until: read[Date](t, tt.until), Timezone: read[Zone](t, tt.zone)}}}
		from, until := c.Freezes[0].Span()
		if got := from.Format(time.RFC3339) + " " + until.Format(time.RFC3339); got != tt.want {
			t.Errorf("it lasts %s, want %s", got, tt.want)
		}
		for at, want := range map[time.Time]bool{from.Add(-1): false, from: true, until.Add(-1): true, until: false} {
			if _, frozen := c.Frozen(at); frozen != want {
				t.Errorf("at %s frozen is %v", at, frozen)
			}
		}
	}
}

func TestAWindowThatCouldMeanTwoThingsIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"0 2 1-7 * SAT":   "write SAT#1 for the first Saturday",
		"0 2 1-7 * SAT#1": "names both a week and days of the month",
		"0 2 * * SAT#6":   "cannot be read",
	} {
		if err := new(Cron).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}
