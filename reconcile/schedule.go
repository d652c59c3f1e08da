package reconcile

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Schedule says when [Run] pulls.
type Schedule struct {
	every time.Duration
	times format.Cron
}

// ParseSchedule reads "@every 1m", or a cron expression, which is in UTC unless
// it has a CRON_TZ= prefix.
func ParseSchedule(text string) (s Schedule, err error) {
	if length, ok := strings.CutPrefix(strings.TrimSpace(text), "@every "); !ok {
		s.times, err = format.ParseCron(text)
	} else if s.every, err = time.ParseDuration(strings.TrimSpace(length)); err != nil {
		err = fmt.Errorf("cannot be read: %w", err)
	} else if s.every < time.Second {
		err = errors.New("is more often than once a second")
	}
	if err != nil {
		return s, fmt.Errorf("schedule %q %w; write one such as \"@every 1m\" or \"*/5 * * * *\"", text, err)
	}
	return s, nil
}

// Next returns when the pull after one at now is due.
func (s Schedule) Next(now time.Time) time.Time {
	if s.every > 0 {
		return now.Add(s.every)
	}
	return s.times.Next(now, s.times.Zone)
}
