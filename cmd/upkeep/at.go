package main

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// parseMoment reads the value of --at. A time without a zone is in that of now.
func parseMoment(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if ahead, ok := strings.CutPrefix(text, "+"); ok {
		if d, err := time.ParseDuration(ahead); err == nil {
			return now.Add(d).Truncate(time.Second), nil
		}
		if days, err := strconv.ParseUint(strings.TrimSuffix(ahead, "d"), 10, 16); err == nil && strings.HasSuffix(ahead, "d") {
			return now.AddDate(0, 0, int(days)).Truncate(time.Second), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New(`write 2027-01-09T02:00:00+01:00, "2027-01-09 02:00", 2027-01-09, +48h or +3d`)
}
