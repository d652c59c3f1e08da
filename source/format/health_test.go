package format

import (
	"fmt"
	"strings"
	"testing"
)

func TestPredicates(t *testing.T) {
	object := map[string]any{"status": map[string]any{"phase": "Ready", "ready": int64(2), "conditions": []any{map[string]any{"type": "Ready"}}}}
	object["long"] = strings.Repeat("x", 1500)
	for text, want := range map[string]string{
		"long.split('').all(a, long.split('').all(b, a == b))": "cost limit exceeded",
		"": "false",
		"status.conditions.exists(c, c.type == 'Ready')": "true",
		"status.ready > 1.5":                             "true",
		"status.phase.lowerAscii() == 'ready'":           "true",
		"status.?reason.orValue('') != ''":               "false",
		"sets.contains(['Ready'], [status.phase])":       "true",
		"status.reason == 'x'":                           "no such key: reason",
		"status.phase":                                   "neither true nor false",
		"status.phase ==":                                "is not a CEL expression",
	} {
		p, err := ParsePredicate(text)
		var holds bool
		if err == nil {
			holds, err = p.Holds(object)
		}
		if got := fmt.Sprint(holds); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}
