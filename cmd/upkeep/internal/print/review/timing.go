package review

import (
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Timing has the columns of a fleet's table that say when: each cluster's wave
// and its next start. One that no cluster has a value for is left out.
func Timing(statuses []format.Status, zone *time.Location) (header []string, rows [][]string) {
	rows = make([][]string, len(statuses))
	column := func(name string, cell func(format.Status) string) {
		if slices.ContainsFunc(statuses, func(s format.Status) bool { return cell(s) != "" }) {
			header = append(header, name)
			for i, s := range statuses {
				rows[i] = append(rows[i], cell(s))
			}
		}
	}
	column("Wave", func(s format.Status) string { return s.Wave })
	column("Next start", func(s format.Status) string {
		if s.Next == nil || s.Next.At.IsZero() {
			return ""
		}
		return format.When(s.Next.At.In(zone))
	})
	return header, rows
}

// AsOf names the moment that a review answers for, with its zone, unless that is now.
func (r Review) AsOf() string {
	if r.At.IsZero() {
		return ""
	}
	text := "As of " + format.When(r.At)
	if _, offset := r.At.Zone(); offset != 0 {
		text += " (" + format.When(r.At.UTC()) + ")"
	}
	return text + ", if nothing changes until then."
}
