package route

import (
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// NewestRelease returns the newest release in a minor. One without a patch wins: it
// stands for whichever the provider has.
func NewestRelease(releases []format.Release, minor int) (newest format.Version, ok bool) {
	for _, r := range releases {
		if v := r.Version; v.Minor() == minor && (!ok || !v.HasPatch() || newest.HasPatch() && newest.Less(v)) {
			newest, ok = v, true
		}
	}
	return newest, ok
}

// stopsBetween returns the control plane's versions from running to target, both
// included, never more than a minor apart. If releases lacks some minors on the
// way, it returns those instead.
func stopsBetween(running, target format.Version, releases []format.Release, back bool) (stops []format.Version, missing []int) {
	stops = []format.Version{running}
	if running.Reaches(target, back) {
		return stops, nil
	}
	step := 1
	if back {
		step = -1
	}
	if running.Minor() != target.Minor() {
		// An upgrade is best tested from the newest patch of the minor that it leaves.
		if patch, ok := NewestRelease(releases, running.Minor()); ok && !back && !running.Meets(patch) {
			stops = append(stops, patch)
		}
		for minor := running.Minor() + step; minor != target.Minor(); minor += step {
			stop, ok := NewestRelease(releases, minor)
			if stops = append(stops, stop); !ok {
				missing = append(missing, minor)
			}
		}
	}
	if missing != nil {
		return stops[:1], missing
	}
	return append(slices.Clip(stops), target), nil
}
