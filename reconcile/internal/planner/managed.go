package planner

import (
	"cmp"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// managed judges a component that upkeep applies.
func (d *decision) managed(c *component) *verdict {
	inventory := d.seen.Inventories[c.Name]
	if h := inventory.Healthy; !d.seen.Live && h != nil && h.Source == "" {
		// A status file without source tells of the version alone.
		source := c.target.Source
		if former := d.former[c.Name]; former != nil && former.Version == h.Version {
			source = former.target.Source
		}
		inventory.Healthy, inventory.Applied.Source = &format.Healthy{Version: h.Version, Source: source}, source
	}
	x := d.diffOf(c)
	v := d.newVerdict(c, x)
	if c.failure != nil {
		v.blockers = []format.Finding{*c.failure}
		return v
	}
	failure, hadFailed := d.seen.Journal.Failures[v.subject]
	failed := hadFailed && failure.Inputs == c.inputs
	if failed {
		v.failure = &failure.Finding
		if failure.Rollback == state.RollbackDue {
			d.rollback(v, c, inventory)
		}
		if failure.Rollback != "" {
			return v
		}
	}

	step := d.newStep(c, inventory, x)
	conflicts, unsafe := d.conflicts(step, x), d.unsafe(step, c.Prune)
	v.health = x.health
	proven, wasHealthy := inventory.Proven()
	hand := d.seen.Journal.InHand[v.subject]
	resumed := hand.Inputs == c.inputs && hand.Action == state.Apply
	applied := inventory.Applied == c.target && x.onlyDrift && !resumed
	// A step that is still pulling has changed nothing. Its revert needs a step all the same, to stop it.
	overtaken := hand.Inputs != c.inputs && hand.Action == state.Apply

	switch {
	case applied && (len(step.Put) > 0 || hand.Action == state.Repair):
		step.Action, step.From, step.Delete = state.Repair, c.Version, nil
		step.Retry = failed && failure.Action == state.Repair
	case applied && failed && failure.Reason == format.Unhealthy && !v.health.OK():
		return v // There is nothing to try again: the next pass looks once more.
	case !applied || !wasHealthy || proven != c.target || hadFailed || overtaken || len(step.Delete) > 0:
		step.Retry = failed && !resumed && (failure.Reason != format.Unhealthy || len(step.Put) > 0)
		step.Recovers = hadFailed && failure.Reason == format.Unhealthy
		if !failed && !resumed {
			rerun(step, x.failedJobs)
		}
		v.blockers = slices.Concat(unsafe, d.deadlocks(c))
		if !wasHealthy || proven.Version != c.Version {
			d.checkSupport(v, c)
		}
	case !v.health.OK():
		step.Action = state.Await
	case len(step.Share)+len(step.Forget) > 0 || outdated(inventory, c) || d.seen.Live && !slices.Equal(inventory.Replaced, d.pins.kept[c.Name]):
		step.Action, step.Inventory.Replaced = state.Tidy, d.pins.kept[c.Name]
	default:
		v.blockers = conflicts
		return v
	}
	step.Live = x.live()
	v.step, v.blockers = step, append(conflicts, v.blockers...)
	return v
}

func (d *decision) newVerdict(c *component, x *diff) *verdict {
	v := &verdict{subject: c.subject, desired: c.Version, pausedAt: d.cluster.PausedAt, health: x.runningHealth, unwell: !x.runningHealth.OK(), drifted: x.drifted}
	if c.Paused {
		v.pausedAt = cmp.Or(v.pausedAt, "its paused key")
	}
	return v
}

func (d *decision) newStep(c *component, inventory state.Inventory, x *diff) *Step {
	proven, _ := inventory.Proven()
	from := proven.Version
	if from == c.Version && inventory.Applied != (state.Target{}) {
		from = inventory.Applied.Version // the revert of a bump that never became healthy
	}
	return &Step{Step: state.Step{
		Subject: c.subject, Action: state.Apply, From: from, To: c.target, Inputs: c.inputs,
		Component: c.Component, Inventory: inventory,
		// Other decisions share these, so an append must not write into them.
		Put: slices.Clip(x.put), Share: slices.Clip(x.share), Delete: slices.Clip(x.delete), Forget: slices.Clip(x.forget),
	}}
}

// outdated reports whether the inventory would misguide the component's removal.
func outdated(inventory state.Inventory, c *component) bool {
	return inventory.Stage != c.Stage || inventory.Prune != c.Prune || !slices.Equal(inventory.DependsOn, c.DependsOn)
}

// rerun lets a new commit or a retry get past a Job that has failed.
func rerun(step *Step, failedJobs []state.Manifest) {
	for _, m := range failedJobs {
		if !slices.ContainsFunc(step.Put, func(put state.Manifest) bool { return put.Ref == m.Ref }) {
			step.Put = append(step.Put, m)
		}
	}
}

// rollback plans the way back to the last healthy revision. It deletes only
// what the failed step created, and of that nothing that holds data.
func (d *decision) rollback(v *verdict, c *component, inventory state.Inventory) {
	if c.previous == nil {
		return
	}
	if c.previous.failure != nil {
		v.blockers = []format.Finding{*c.previous.failure}
		return
	}
	x := d.compare(c.previous, c.Prune, func(e state.Entry) bool { return c.previous.dropped(e) && e.Fresh && !e.HoldsData() })
	step := d.newStep(c.previous, inventory, x)
	step.Action, step.From, step.Inputs, step.Live = state.Rollback, c.Version, c.inputs, x.live()
	step.To, _ = inventory.Proven()
	v.step, v.blockers = step, d.conflicts(step, x)
}
