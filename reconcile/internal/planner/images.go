package planner

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/preflight"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A missingKey is what one finding about missing images is for.
type missingKey struct {
	subject format.Subject
	isNew   bool
	at      format.Version
}

// checkImages refuses what would bring in an image that does not exist, and
// warns of those that have gone from under a running workload.
func (d *decision) checkImages() {
	missing, unverified := map[missingKey][]string{}, map[string]state.ImageAnswer{}
	var inOrder []missingKey
	for _, use := range d.Images(d.seen) {
		if use.New && !d.yetToPull(use) {
			continue
		}
		switch answer, asked := d.seen.Images.Answers[use.Image]; answer.Verdict {
		case state.ImageFound:
		case state.ImageMissing:
			key := missingKey{use.Subject, use.New, use.at}
			if missing[key] == nil {
				inOrder = append(inOrder, key)
			}
			missing[key] = append(missing[key], use.Image)
		default:
			if asked {
				unverified[use.Image] = answer
			}
			if use.New {
				d.leaveUnchecked(format.ImageNotFound)
			}
		}
	}
	told := map[format.Subject][]string{}
	for _, key := range inOrder {
		// A driver's Job is often the same at every hop.
		if images := slices.Compact(slices.Sorted(slices.Values(missing[key]))); !slices.Equal(told[key.subject], images) {
			told[key.subject] = images
			d.reportMissing(key, images)
		}
	}
	d.warn(preflight.ImagesUnverified(unverified)...)
}

// yetToPull reports whether a new image belongs to work that can still be refused.
func (d *decision) yetToPull(use ImageUse) bool {
	if _, ok := use.Subject.Component(); ok {
		v := d.verdicts[use.Subject]
		return !use.at.IsZero() || v.step != nil && v.step.Action == state.Apply && !v.inHand
	}
	// A blocker holds its subject's open rollout. That spares a pool's next node
	// a drain for nothing, but a hop has to finish, and no later move may hold this one.
	r, open := d.seen.Journal.Rollouts[use.Subject]
	return !open || use.Subject != format.ControlPlane && r.To == use.at
}

func (d *decision) reportMissing(s missingKey, images []string) {
	rt := d.route
	switch _, isComponent := s.subject.Component(); {
	case !s.isNew:
		d.warn(preflight.ImagesGone(s.subject, images))
	case !isComponent:
		rt.Block(preflight.ImagesNotFound(s.subject, s.at, images), rt.Target, s.at)
	case !s.at.IsZero():
		rt.Block(preflight.ImagesNotFound(s.subject, s.at, images), s.at)
	default:
		c := d.byName[s.subject.Short()]
		d.refuse(d.verdicts[c.subject], preflight.ImagesNotFound(s.subject, format.Version{}, images))
		// Between two hops, the step would leave the cluster stuck halfway.
		if slices.ContainsFunc(rt.Moves[c.Name], func(m route.Move) bool { return m.To == c.Version && m.Slot > 0 && m.Slot < len(rt.Stops)-1 }) {
			rt.Block(preflight.ImagesNotFound(s.subject, c.Version, images), c.Version)
		}
	}
}
