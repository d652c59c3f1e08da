package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// order works out which components come before which, and sorts them.
func (w *Wanted) order() {
	w.findNeeds()
	ranks := make([]int, len(w.components))
	for i, c := range w.components {
		c.index, c.earlier, ranks[i] = i, make([]bool, len(ranks)), c.Stage.Rank()
	}
	for i, c := range w.components {
		for other, rank := range ranks {
			c.earlier[other] = rank < ranks[i]
		}
	}
	for _, c := range w.components {
		for _, name := range c.DependsOn {
			w.link(w.byName[name], c)
		}
	}
	// What people wrote down has gone first, so it wins over what is inferred.
	for _, c := range w.components {
		for _, n := range c.needs {
			w.link(w.provider(c, n), c)
		}
	}
	depths := make([]int, len(w.components))
	for i, c := range w.components {
		for _, earlier := range c.earlier {
			if earlier {
				depths[i]++
			}
		}
	}
	slices.SortStableFunc(w.components, func(a, b *component) int { return depths[a.index] - depths[b.index] })
}

// follows reports whether c comes after other.
func (c *component) follows(other *component) bool { return c.earlier[other.index] }

func (w *Wanted) findNeeds() {
	w.providers, w.used = map[need][]string{}, map[need]bool{}
	for _, c := range w.components {
		for _, n := range c.set.provides {
			w.providers[n] = append(w.providers[n], c.Name)
		}
	}
	for _, c := range w.components {
		for _, n := range c.set.uses {
			w.used[n] = true
			if by := w.providers[n]; len(by) > 0 && !slices.Contains(by, c.Name) {
				c.needs = append(c.needs, n)
			}
		}
	}
}

// provider picks the component that c gets n from: one that can go first, if any can.
func (w *Wanted) provider(c *component, n need) *component {
	names := w.providers[n]
	return w.byName[names[max(0, slices.IndexFunc(names, func(name string) bool { return !w.byName[name].follows(c) }))]]
}

// link puts first before second, unless it already comes after.
func (w *Wanted) link(first, second *component) {
	if first == nil || first == second || first.follows(second) || second.follows(first) {
		return
	}
	for _, c := range w.components {
		if c == second || c.follows(second) {
			for i, earlier := range first.earlier {
				c.earlier[i] = c.earlier[i] || earlier || i == first.index
			}
		}
	}
}

// lacks reports whether the cluster is known not to have n yet.
func (d *decision) lacks(c *component, n need) bool {
	if !d.seen.Live {
		return d.seen.Inventories[d.provider(c, n).Name].Healthy == nil
	}
	if n.namespace != "" {
		_, exists := d.seen.Objects[state.Ref{Kind: "Namespace", Name: n.namespace}]
		return !exists
	}
	_, served := d.seen.Namespaced[n.kind]
	return !served
}

// deadlocks finds what c needs from a component that would wait for c for ever.
func (d *decision) deadlocks(c *component) []format.Finding {
	var found []format.Finding
	for _, n := range c.needs {
		if from := d.provider(c, n); d.seen.Live && from.follows(c) && d.lacks(c, n) && n.namespace != cmp.Or(c.Namespace, "-") {
			found = append(found, format.Finding{
				Subject: format.ComponentSubject(c.Name), Reason: format.InvalidConfig,
				Message: fmt.Sprintf("%s needs %s from %s, which comes after it", c.Name, n, from.Name),
				Remedy:  "change their stages or dependsOn, or move that definition into a component of its own",
			})
		}
	}
	return found
}

// inOrder sets what each step comes after and sorts the verdicts: first the
// steps that move nothing, which wait for no other; then the components that go
// back, last one first; then the others; then removals.
func (d *decision) inOrder() []*verdict {
	var inPlace, back, forward, unsettled []*verdict
	for _, c := range d.components {
		if v := d.verdicts[c.subject]; !v.settled() {
			unsettled = append(unsettled, v)
		}
	}
	for _, c := range d.components {
		switch v := d.verdicts[c.subject]; {
		case v.step != nil && !v.step.Moves():
			inPlace = append(inPlace, v)
		case d.goesBack(c):
			back = append(back, v)
		default:
			forward = append(forward, v)
		}
		d.sequence(c, unsettled)
	}
	slices.Reverse(back)
	staying := slices.Concat(inPlace, back, forward)
	if len(staying) == len(d.verdicts) {
		return staying
	}
	return append(staying, d.removals(underway(staying))...)
}

// underway picks, from verdicts in order, the changes that nothing holds back but one another.
func underway(verdicts []*verdict) map[format.Subject]bool {
	found := map[format.Subject]bool{}
	for _, v := range verdicts {
		s := v.step
		found[v.subject] = s != nil && s.Action == state.Apply && s.Wait == "" && !s.Retry && len(v.blockers) == 0 &&
			!slices.ContainsFunc(s.After, func(other format.Subject) bool { return !found[other] })
	}
	return found
}

func (d *decision) goesBack(c *component) bool {
	s := d.verdicts[c.subject].step
	return s != nil && s.Action == state.Apply && s.To.Version.Less(s.From) &&
		!slices.ContainsFunc(c.needs, func(n need) bool { return d.lacks(c, n) })
}

func (d *decision) sequence(c *component, unsettled []*verdict) {
	v := d.verdicts[c.subject]
	if v.step == nil || v.step.Action != state.Apply && v.step.Action != state.Upgrade || v.inHand || d.seen.Live && v.step.Inventory.Applied == c.target && len(v.step.Put)+len(v.step.Delete) == 0 {
		return
	}
	back, reverts := d.goesBack(c), d.reverts(v.step)
	hotfix := slices.ContainsFunc(v.step.Accepted, func(a format.Acceptance) bool { return timed(a.Reason) })
	for _, o := range unsettled {
		other := o.c
		lacks := func() bool {
			return c.follows(other) && slices.ContainsFunc(c.needs, func(n need) bool { return d.provider(c, n) == other && d.lacks(c, n) })
		}
		// One that only waits for its time still runs well as it was.
		biding := o.step != nil && timed(o.step.Wait) && !o.unwell && o.failure == nil && !timed(v.step.Wait)
		var waits bool
		switch {
		case o.parked && !v.parked:
			// It waits for Kubernetes, and that holds up nothing that suits the running version.
		case o.parked:
			waits = d.reliesOn(c, other)
		case v.unwell, biding && reverts:
			// A fix can always land: it waits only for what it cannot be applied without.
			waits = lacks()
		case biding && hotfix:
			waits = c.follows(other) && d.reliesOn(c, other)
		case back:
			waits = other.follows(c) && d.goesBack(other) || c.follows(other) && (o.step == nil || !o.step.Moves())
		default:
			waits = c.follows(other)
		}
		if waits {
			v.step.After = append(v.step.After, o.subject)
		}
	}
}

// removals orders the components that are leaving: dependants and later stages first.
func (d *decision) removals(underway map[format.Subject]bool) []*verdict {
	var leaving []*verdict
	placed := map[string]bool{}
	var names []string
	for _, subject := range sortedKeys(d.verdicts) {
		if d.verdicts[subject].c == nil {
			names = append(names, subject.Short())
		}
	}
	var place func(name string)
	place = func(name string) {
		if placed[name] {
			return
		}
		placed[name] = true
		v, own := d.verdicts[format.ComponentSubject(name)], d.seen.Inventories[name]
		var after []format.Subject
		for _, other := range names {
			theirs := d.seen.Inventories[other]
			if slices.Contains(theirs.DependsOn, name) || theirs.Stage.Rank() > own.Stage.Rank() {
				// Inventories from different commits can form a cycle; an unplaced one closes it.
				if place(other); slices.Contains(leaving, d.verdicts[format.ComponentSubject(other)]) {
					after = append(after, format.ComponentSubject(other))
				}
			}
		}
		for _, c := range d.components {
			// Its replacement, and whatever has stopped relying on it, go first.
			o := d.verdicts[c.subject]
			relied := slices.Contains(d.seen.Inventories[c.Name].DependsOn, name) && !o.settled()
			if relied || underway[o.subject] {
				after = append(after, o.subject)
			}
		}
		if !v.inHand && !v.unwell {
			v.step.After = slices.Compact(slices.Sorted(slices.Values(append(v.step.After, after...))))
		}
		leaving = append(leaving, v)
	}
	for _, name := range names {
		place(name)
	}
	return leaving
}
