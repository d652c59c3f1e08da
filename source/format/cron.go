package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Cron is a set of readings of a clock: five fields, or a name such as @daily.
type Cron struct {
	times *cron.SpecSchedule
	// Zone is that of a CRON_TZ= prefix, if there is one.
	Zone Zone
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Cron) UnmarshalText(text []byte) (err error) {
	if *c, err = ParseCron(string(text)); err != nil {
		return fmt.Errorf("%q %w; write one such as \"0 2 * * SAT\"", text, err)
	}
	if (c.times.Dom|c.times.Dow)&bothDays == 0 {
		return fmt.Errorf("%q names days of the month and weekdays, so cron would open it on either; "+
			"write SAT#1 for the first Saturday, or two windows for both", text)
	}
	return nil
}

// ParseCron reads a cron expression. An error's text follows the expression's own.
func ParseCron(text string) (c Cron, _ error) {
	fields := strings.Fields(text)
	if len(fields) > 0 {
		if key, zone, _ := strings.Cut(fields[0], "="); key == "CRON_TZ" || key == "TZ" {
			if fields = fields[1:]; c.Zone.UnmarshalText([]byte(zone)) != nil {
				return c, errors.New("names an unknown time zone")
			}
		}
	}
	if len(fields) == 0 || strings.Contains(fields[0], "=") { // The library panics on a zone alone.
		return c, errors.New("names no time")
	}
	var nth []string
	if len(fields) == 5 {
		if nth = nthWeekday.FindStringSubmatch(fields[4]); nth != nil && fields[2] != "*" {
			return c, errors.New("names both a week and days of the month")
		} else if nth != nil {
			week := int(nth[2][0] - '0')
			fields[2], fields[4] = fmt.Sprintf("%d-%d", 7*week-6, min(7*week, 31)), nth[1]
		}
		fields[4] = withSundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return c, fmt.Errorf("cannot be read: %w", err)
	}
	if c.times, _ = parsed.(*cron.SpecSchedule); c.times == nil {
		return c, errors.New("names no time of day")
	}
	if nth != nil {
		c.times.Dom |= bothDays
	}
	if c.times.Location = time.UTC; c.times.Next(time.Unix(0, 0)).IsZero() {
		return c, errors.New("never comes")
	}
	return c, nil
}

// IsZero reports whether there is no expression.
func (c Cron) IsZero() bool { return c.times == nil }

// Next returns the first time after t that the zone's clocks reach one of the
// readings, or zero if that is years away.
func (c Cron) Next(t time.Time, zone Zone) time.Time {
	_, offset := t.In(zone.location()).Zone()
	for wall := t.UTC().Add(time.Duration(offset) * time.Second); ; {
		if wall = c.times.Next(wall); wall.IsZero() {
			return wall
		}
		if moment := zone.reads(wall); moment.After(t) {
			return moment
		}
	}
}

// bothDays is the library's mark for a field of *. If either field of days has
// it, a day has to match both; otherwise either will do.
const bothDays = 1 << 63

var (
	nthWeekday = regexp.MustCompile(`^(\w+)#([1-5])$`)
	upToSunday = regexp.MustCompile(`^(?:(\w+)-)?(7|sun)(?:/([1-7]))?$`)
	dayNames   = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat", "", "0", "1", "2", "3", "4", "5", "6", "7"}
)

// withSundayAsZero rewrites a week that ends on Sunday, which crontabs allow and the library does not.
func withSundayAsZero(weekdays string) string {
	var days []string
	for part := range strings.SplitSeq(weekdays, ",") {
		m := upToSunday.FindStringSubmatch(strings.ToLower(part))
		first := -1
		if m != nil {
			first = slices.Index(dayNames, cmp.Or(m[1], m[2])) % 8
		}
		if first < 0 || first == 0 && m[2] == "sun" {
			days = append(days, part)
			continue
		}
		step, _ := strconv.Atoi(m[3])
		for day := first; day <= 7; day += max(step, 1) {
			days = append(days, strconv.Itoa(day%7))
		}
	}
	return strings.Join(days, ",")
}
