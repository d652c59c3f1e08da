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
	v := d.newVerdict(c.Component.Component, inventory)
	if c.failure != nil {
		v.blockers = []format.Finding{*c.failure}
		return v
	}
	failure, hadFailed := d.seen.Journal.Failures[v.subject()]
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

	step := d.newStep(c, inventory)
	conflicts, onlyDrift := d.compare(step, c)
	unsafe, _ := d.prune(step, c.Prune, c.lacks)
	v.health = d.health(step)
	proven, wasHealthy := inventory.Proven()
	hand := d.seen.Journal.InHand[v.subject()]
	resumed := hand.Inputs == c.inputs && hand.Action == state.Apply
	applied := inventory.Applied == c.target && onlyDrift && !resumed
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
			d.rerunFailedJobs(step)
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
		step = nil
	}
	v.step, v.blockers = d.withLive(step), append(conflicts, v.blockers...)
	return v
}

// withLive gives a step, if there is one, what was seen of its component's objects.
func (d *decision) withLive(step *Step) *Step {
	for i := 0; step != nil && i < len(step.Component.Manifests); i++ {
		ref := step.Component.Manifests[i].Ref
		if live, exists := d.seen.Objects[ref]; exists {
			step.Live[ref] = live
		}
	}
	return step
}

func (d *decision) newVerdict(c format.Component, inventory state.Inventory) *verdict {
	v := &verdict{name: c.Name, desired: c.Version, pausedAt: d.cluster.PausedAt}
	if c.Paused {
		v.pausedAt = cmp.Or(v.pausedAt, "its paused key")
	}
	for _, entry := range inventory.Entries {
		live, exists := d.seen.Objects[entry.Ref]
		if exists && !live.Health.OK() && !v.unwell {
			v.unwell, v.health = true, state.Health{Problem: entry.String() + ": " + live.Health.Problem}
		}
		if entry.Digest == "" || !entry.Drifted(live, exists) {
			continue
		}
		if _, intact := d.intact(entry.Ref, ""); !intact {
			v.drifted = append(v.drifted, entry.Ref)
		}
	}
	return v
}

func (d *decision) newStep(c *component, inventory state.Inventory) *Step {
	proven, _ := inventory.Proven()
	from := proven.Version
	if from == c.Version && inventory.Applied != (state.Target{}) {
		from = inventory.Applied.Version // the revert of a bump that never became healthy
	}
	return &Step{Step: state.Step{
		Subject: format.ComponentSubject(c.Name), Action: state.Apply, From: from, To: c.target, Inputs: c.inputs,
		Component: c.Component, Inventory: inventory, Live: map[state.Ref]state.Object{},
	}}
}

// outdated reports whether the inventory would misguide the component's removal.
func outdated(inventory state.Inventory, c *component) bool {
	return inventory.Stage != c.Stage || inventory.Prune != c.Prune || !slices.Equal(inventory.DependsOn, c.DependsOn)
}

// health is that of the first manifest whose object is unwell.
func (d *decision) health(step *Step) state.Health {
	var health state.Health
	for _, m := range step.Component.Manifests {
		switch live := d.seen.Objects[m.Ref].Health; {
		case !live.OK():
			return state.Health{Problem: m.String() + ": " + live.Problem}
		case live.Note != "" && health.Note == "":
			health.Note = m.String() + ": " + live.Note
		}
	}
	return health
}

// rerunFailedJobs lets a new commit or a retry get past a Job that has failed.
func (d *decision) rerunFailedJobs(step *Step) {
	for _, m := range step.Component.Manifests {
		if m.GroupKind() == state.JobKind && d.seen.Objects[m.Ref].Health.Final &&
			!slices.ContainsFunc(step.Put, func(put state.Manifest) bool { return put.Ref == m.Ref }) {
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
	step := d.newStep(c.previous, inventory)
	step.Action, step.From, step.Inputs = state.Rollback, c.Version, c.inputs
	step.To, _ = inventory.Proven()
	v.blockers, _ = d.compare(step, c.previous)
	d.prune(step, c.Prune, func(e state.Entry) bool { return c.previous.lacks(e) && e.Fresh && !e.HoldsData() })
	v.step = d.withLive(step)
}
