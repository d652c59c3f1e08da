package planner

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/source/format"
)

// placed leads a finding's message with its place, if that is known.
func placed(f format.Finding, at format.Place) format.Finding {
	if at.File != "" {
		f.At, f.Message = at, fmt.Sprintf("%s: %s", at, f.Message)
	}
	return f
}

// mostAlike keeps findings of one kind from flooding a status file.
const mostAlike = 10

// fewest counts the findings past mostAlike in the last one that it keeps.
func fewest(findings []format.Finding) []format.Finding {
	if len(findings) > mostAlike {
		findings[mostAlike-1].Message += fmt.Sprintf("; and %d more like it", len(findings)-mostAlike)
		for _, f := range findings[mostAlike:] {
			findings[mostAlike-1].Items += "\n" + f.Items
		}
		return findings[:mostAlike]
	}
	return findings
}
