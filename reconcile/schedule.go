package reconcile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Schedule says when [Run] pulls.
type Schedule struct{ times cron.Schedule }

// ParseSchedule reads a cron expression of five fields, with an optional
// CRON_TZ= prefix, or a descriptor such as "@every 1m".
func ParseSchedule(text string) (Schedule, error) {
	refuse := func(cause string) (Schedule, error) {
		return Schedule{}, fmt.Errorf("schedule %q %s; write one such as \"@every 1m\" or \"*/5 * * * *\"", text, cause)
	}
	fields := strings.Fields(text)
	switch n := len(fields); {
	case n == 0, n == 1 && strings.Contains(text, "TZ="): // the library panics on a zone alone
		return refuse("names no time")
	case n >= 5:
		fields[n-1] = withSundayAsZero(fields[n-1])
	case n >= 2 && fields[n-2] == "@every":
		if every, err := time.ParseDuration(fields[n-1]); err == nil && every < time.Second {
			return refuse("is more often than once a second")
		}
	}
	times, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return refuse("cannot be read: " + err.Error())
	}
	if times.Next(time.Now()).IsZero() {
		return refuse("never comes")
	}
	return Schedule{times}, nil
}

var upToSeven = regexp.MustCompile(`^(?:([0-7])-)?7(?:/([1-7]))?$`)

// withSundayAsZero rewrites weekday 7, which crontabs allow and the library does not.
func withSundayAsZero(weekdays string) string {
	var days []string
	for part := range strings.SplitSeq(weekdays, ",") {
		m := upToSeven.FindStringSubmatch(part)
		if m == nil {
			days = append(days, part)
			continue
		}
		first, err := strconv.Atoi(m[1])
		if err != nil {
			first = 7
		}
		step, _ := strconv.Atoi(m[2])
		for day := first; day <= 7; day += max(step, 1) {
			days = append(days, strconv.Itoa(day%7))
		}
	}
	return strings.Join(days, ",")
}
