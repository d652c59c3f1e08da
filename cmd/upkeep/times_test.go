package main

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2027, 1, 9, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"7d": "2027-01-02 11:00", "1h30m": "2027-01-09 09:30", "2027-01-05": "2027-01-04 23:00",
		"2027-01-05 08:00": "2027-01-05 07:00", "2027-01-05T08:00:00-02:00": "2027-01-05 10:00",
		"-1h": "", "-7d": "", "7": "", "d": "", "999999d": "", "2027-02-30": "",
	} {
		got := ""
		if at, err := parseSince(text, now); err == nil {
			got = at.UTC().Format("2006-01-02 15:04")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
