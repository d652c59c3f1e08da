package format

import (
	"testing"
	"time"
)

func TestCovers(t *testing.T) {
	until := func(text string) (u Date) {
		if err := u.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		return u
	}
	now := time.Date(2027, 1, 31, 23, 30, 0, 0, time.UTC)
	tests := []struct {
		rule       string
		acceptance Acceptance
		want       bool
	}{
		{"a reason alone covers every subject", Acceptance{Reason: Conflict}, true},
		{"another reason", Acceptance{Reason: UnsafePrune}, false},
		{"another subject", Acceptance{Reason: Conflict, Subject: "component/db"}, false},
		{"its version", Acceptance{Reason: Conflict, Subject: "component/web", Version: version(t, "v1.30")}, true},
		{"another version", Acceptance{Reason: Conflict, Version: version(t, "1.3")}, false},
		{"the last day counts whole", Acceptance{Reason: Conflict, Until: until("2027-01-31")}, true},
		{"the day after", Acceptance{Reason: Conflict, Until: until("2027-01-30")}, false},
		{"a time keeps its zone", Acceptance{Reason: Conflict, Until: until("2027-02-01T00:00:00+01:00")}, false},
	}
	for _, tt := range tests {
		if got := tt.acceptance.Covers(Finding{Subject: "component/web", Reason: Conflict}, version(t, "1.30"), now); got != tt.want {
			t.Errorf("%s: got %t", tt.rule, got)
		}
	}
}
