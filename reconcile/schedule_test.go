package reconcile

import (
	"strings"
	"testing"
	"time"
)

func TestSchedulesComeWhenACrontabWould(t *testing.T) {
	friday := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"@every 90s":                      "Fri 12:01:30, Fri 12:03:00, Fri 12:04:30",
		"  */5 *\t* * * ":                 "Fri 12:05:00, Fri 12:10:00, Fri 12:15:00",
		"CRON_TZ=UTC @daily":              "Sat 00:00:00, Sun 00:00:00, Mon 00:00:00",
		"CRON_TZ=Europe/Berlin 0 2 * * *": "Sat 01:00:00, Sun 01:00:00, Mon 01:00:00",
		"0 2 * * 7":                       "Sun 02:00:00, Sun 02:00:00, Sun 02:00:00",
		"0 2 * * 6-7":                     "Sat 02:00:00, Sun 02:00:00, Sat 02:00:00",
		"0 2 * * 3-7/2":                   "Sun 02:00:00, Wed 02:00:00, Fri 02:00:00",
		"0 2 * * MON,7":                   "Sun 02:00:00, Mon 02:00:00, Sun 02:00:00",
	} {
		t.Run(text, func(t *testing.T) {
			schedule, err := ParseSchedule(text)
			if err != nil {
				t.Fatal(err)
			}
			var times []string
			for at := friday; len(times) < 3; {
				at = schedule.Next(at)
				times = append(times, at.UTC().Format("Mon 15:04:05"))
			}
			if got := strings.Join(times, ", "); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestBadSchedulesNameTheirFault(t *testing.T) {
	for text, cause := range map[string]string{
		"":                            "names no time",
		"CRON_TZ=UTC":                 "names no time",
		"TZ=UTC \n":                   "names no time",
		"0 0 30 2 *":                  "never comes",
		"@every 10ms":                 "more often than once a second",
		"@every -1m":                  "more often than once a second",
		"@every":                      "cannot be read",
		"1m":                          "cannot be read",
		"0 2 * * 8":                   "cannot be read",
		"*/0 * * * *":                 "cannot be read",
		"0 0 2 * * *":                 "cannot be read",
		"CRON_TZ=Mars/Base 0 2 * * *": "Mars/Base",
	} {
		if _, err := ParseSchedule(text); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "@every 1m") {
			t.Errorf("ParseSchedule(%q) = %v, want %q and an example", text, err, cause)
		}
	}
}
