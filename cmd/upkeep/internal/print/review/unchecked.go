package review

import (
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Gap is what could not be checked for one cause. It holds no text from outside.
type Gap struct {
	// Why follows "Not checked". Flag is what would check it, if anything.
	Why, Flag string
	Reasons   string
}

// Gaps lists what could not be checked in some cluster.
func (r Review) Gaps() (gaps []Gap) {
	var reasons []format.Reason
	for _, f := range r.Forecasts {
		reasons = append(reasons, f.Plan.Unchecked...)
	}
	slices.Sort(reasons)
	for _, reason := range slices.Compact(reasons) {
		gap := r.gap(reason)
		i := slices.IndexFunc(gaps, func(g Gap) bool { return g.Why == gap.Why })
		if i < 0 {
			i, gaps = len(gaps), append(gaps, gap)
		}
		gaps[i].Reasons = strings.TrimPrefix(gaps[i].Reasons+", "+string(reason), ", ")
	}
	return gaps
}

func (r Review) gap(reason format.Reason) Gap {
	switch {
	case reason == format.CommandNotAllowed:
		return Gap{Why: "without the allowed commands", Flag: "--allow-command"}
	case !r.ImageCheck && (reason == format.ImageNotFound || reason == format.ImageGone):
		return Gap{Why: "without the registries", Flag: "--image-check"}
	case reason == format.ImageNotFound:
		return Gap{Why: "where a registry could not be asked"}
	case reason == format.RenderFailed:
		return Gap{Why: "with the real values of encrypted files and random passwords"}
	case reason == format.RemovedAPI:
		return Gap{Why: "in observed components, or where what runs now is unknown"}
	case reason == format.StalePin, reason == format.VersionHasNoEffect:
		if r.Base == "" {
			return Gap{Why: "without the earlier manifests", Flag: "--base"}
		}
		return Gap{Why: "without the earlier manifests"}
	case r.Live:
		return Gap{Why: "even with the clusters"}
	}
	return Gap{Why: "without the clusters", Flag: "plan --live"}
}
