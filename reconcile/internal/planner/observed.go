package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// observed judges a component that another tool runs. If upkeep used to apply
// it, its objects leave the inventory and stay in the cluster.
func (d *decision) observed(c *component) *verdict {
	inventory := d.seen.Inventories[c.Name]
	sighting := d.seen.Sightings[c.Name]
	v := d.newVerdict(c, &diff{}) // Its objects are another tool's concern.
	v.health = sighting.Health
	step := d.newStep(c, inventory, d.diffOf(c))
	step.From = cmp.Or(inventory.Healthy, &format.Healthy{}).Version
	step.To.Version = sighting.Version

	failure, hadFailed := d.seen.Journal.Failures[v.subject]
	step.Recovers = hadFailed
	switch {
	case !d.seen.Live:
		sighting.Version = step.From
	case !v.health.OK() && len(step.Forget) > 0:
		// The handover cannot wait for health: a removal would still delete what is listed.
		step.Action, v.step = state.Tidy, step
	case !v.health.OK() && hadFailed && failure.Inputs == c.inputs:
		v.failure = &failure.Finding
	case !v.health.OK():
		step.Action, v.step = state.Await, step
	case hadFailed || d.seen.Journal.InHand[v.subject].Action == state.Observe || inventory.Healthy == nil || inventory.Healthy.Source != "" ||
		inventory.Healthy.Version != sighting.Version || !slices.Equal(inventory.Healthy.Images, sighting.Images):
		step.Action, v.step = state.Observe, step
	case len(step.Forget) > 0 || outdated(inventory, c):
		step.Action, v.step = state.Tidy, step
	}
	behind := !sighting.Version.IsZero() && !sighting.Version.Meets(c.Version)
	_, moving := d.seen.Journal.Rollouts[v.subject]
	switch {
	case moving || behind && len(c.Command) > 0:
		step.Action, step.From, step.To.Version, v.step, v.failure = state.Upgrade, sighting.Version, c.Version, step, nil
		if v.unwell = !v.health.OK(); moving && hadFailed {
			v.failure = &failure.Finding
		}
		if !moving {
			d.checkSupport(v, c)
		}
	case behind:
		v.external = fmt.Sprintf("another tool to move it from %s to %s", sighting.Version, c.Version)
	}
	return v
}
