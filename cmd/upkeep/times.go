package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// parseAt reads the value of --at: a time, or + and a length of time.
func parseAt(text string, now time.Time) (time.Time, error) {
	ahead, relative := strings.CutPrefix(strings.TrimSpace(text), "+")
	if length, ok := parseLength(ahead); relative && ok {
		return now.Add(length).Truncate(time.Second), nil
	}
	if at, ok := parseTime(text, now.Location()); ok {
		return at, nil
	}
	return time.Time{}, errors.New(`write 2027-01-09T02:00:00+01:00, "2027-01-09 02:00", 2027-01-09, +48h or +3d`)
}

// parseSince reads the value of --since: a time, or how long ago.
func parseSince(text string, now time.Time) (time.Time, error) {
	if length, ok := parseLength(text); ok {
		return now.Add(-length), nil
	}
	if at, ok := parseTime(text, now.Location()); ok || text == "" {
		return at, nil
	}
	return time.Time{}, fmt.Errorf("--since %q is not a time; write one such as 7d, 12h, 2027-01-09 or 2027-01-09T02:00:00Z", text)
}

// parseLength also takes whole days, as in 7d.
func parseLength(text string) (time.Duration, bool) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err == nil
	}
	length, err := time.ParseDuration(text)
	return length, err == nil && length >= 0
}

// parseTime takes a time without an offset to be in zone.
func parseTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil && !at.IsZero() {
			return at, true
		}
	}
	return time.Time{}, false
}
