package driver

import (
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
)

func TestStreak(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	leader := func(holder string, renewed int) []observe.Leader {
		return []observe.Leader{{Holder: holder, Renewed: at(renewed)}}
	}
	tests := []struct {
		name    string
		leaders func(second int) []observe.Leader
		proven  int // the second, or 0 for not within 90
	}{
		{"without leaders, a second look", func(int) []observe.Leader { return nil }, 1},
		{"a leader that renews", func(s int) []observe.Leader { return leader("a", s) }, 40},
		{"a leader that has stopped renewing", func(s int) []observe.Leader { return leader("a", min(s, 30)) }, 0},
		{"a new leader starts afresh", func(s int) []observe.Leader { return leader(map[bool]string{true: "a", false: "b"}[s < 20], s) }, 61},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var s streak
			proven := 0
			for second := 0; second < 90 && proven == 0; second++ {
				if s.extend(at(second), tt.leaders(second)) != "" {
					s = streak{}
				} else if s.proven {
					proven = second
				}
			}
			if proven != tt.proven {
				t.Errorf("proven after %d s, want %d", proven, tt.proven)
			}
		})
	}
}
