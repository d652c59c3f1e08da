package survey

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// mostEdits is how far back the files of a running component are looked for.
const mostEdits = 8

// renderRunning renders again what runs now, for the components that change or leave.
// Where that cannot be done, the base's manifests stand in.
func (s Surveyor) renderRunning(ctx context.Context, survey *Survey, _ *clusters.Cluster) error {
	var based []format.Component
	if s.Base != nil {
		if cluster, _ := s.Base.Cluster(survey.Cluster.Name); len(cluster.Faults) == 0 {
			based = route.Find(cluster, survey.Seen, time.Now()).Components()
		}
	}
	names := slices.Collect(maps.Keys(survey.Seen.Inventories))
	for _, c := range based {
		names = append(names, c.Name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if err := s.began(ctx, survey, name); err != nil {
			return err
		}
		healthy := survey.Seen.Inventories[name].Healthy
		if i := slices.IndexFunc(survey.Builds, func(b planner.Build) bool { return b.Name == name }); i >= 0 && healthy != nil && survey.Builds[i].Gave(*healthy) {
			continue
		}
		b, found, err := s.running(ctx, survey, name)
		if i := slices.IndexFunc(based, func(c format.Component) bool { return c.Name == name }); i >= 0 && !found && err == nil && (healthy != nil || !survey.Seen.Live) {
			b, _, err = s.build(ctx, s.Base, survey.Cluster.Name, based[i], survey.Seen)
			found = b.Rendered()
		}
		if err != nil {
			return err
		}
		if found {
			survey.Wanted.SetFormer(b)
		}
	}
	return nil
}

// began renders what a component's last step applied, if it did not end well.
func (s Surveyor) began(ctx context.Context, survey *Survey, name string) error {
	inventory := survey.Seen.Inventories[name]
	applied := inventory.Applied
	proven, _ := inventory.Proven()
	if s.At != nil || applied == proven || !survey.Seen.Live && applied.Source != "" {
		return nil // The loop goes by the inventory's entries.
	}
	snapshot, err := s.Shared.at(survey.Snapshot, survey.Seen.Journal.Commit)
	if err != nil {
		snapshot = s.Base
	}
	if snapshot == nil {
		return nil
	}
	then, _ := snapshot.Cluster(survey.Cluster.Name)
	c, ok := component(then, name)
	if c.Version = applied.Version; !ok || len(then.Faults) > 0 {
		return nil
	}
	b, _, err := s.build(ctx, snapshot, survey.Cluster.Name, c, survey.Seen)
	if err == nil && b.Rendered() && (applied.Source == "" || b.Gave(format.Healthy{Version: applied.Version, Source: applied.Source})) {
		inventory.Applied = survey.Wanted.SetUnfinished(b)
		survey.Seen.Inventories[name] = inventory
	}
	return err
}

// running renders a component as it was last seen healthy.
func (s Surveyor) running(ctx context.Context, survey *Survey, name string) (_ planner.Build, found bool, _ error) {
	inventory := survey.Seen.Inventories[name]
	if inventory.Healthy == nil {
		return planner.Build{}, false, nil
	}
	for snapshot := range s.pasts(survey, name) {
		then, _ := snapshot.Cluster(survey.Cluster.Name)
		c, ok := component(then, name)
		if !ok || len(then.Faults) > 0 {
			continue
		}
		c.Version = inventory.Healthy.Version
		b, _, err := s.build(ctx, snapshot, survey.Cluster.Name, c, survey.Seen)
		if err != nil {
			return b, false, err
		}
		// The inventory's commit is right even if Kubernetes has moved since.
		if b.Rendered() && (b.Gave(*inventory.Healthy) || inventory.Healthy.Source == "" || inventory.Commit != "") {
			return b, true, nil
		}
	}
	return planner.Build{}, false, nil
}

// pasts yields the files that may have given what runs, the likeliest first.
// A status file does not name the commit, but its digest tells when it is found.
func (s Surveyor) pasts(survey *Survey, name string) iter.Seq[*source.Snapshot] {
	return func(yield func(*source.Snapshot) bool) {
		at := survey.Snapshot
		if commit := survey.Seen.Inventories[name].Commit; commit != "" {
			if then, err := s.Shared.at(at, commit); err == nil {
				yield(then)
			}
			return
		}
		if s.Base != nil && !yield(s.Base) || !yield(at) {
			return
		}
		revision := survey.Seen.Journal.Commit // as recalled from the status file
		if survey.Seen.Live {
			recorded, _ := at.Status(survey.Cluster.Name)
			revision = recorded.Revision
		}
		inputs := append(at.Inputs(survey.Cluster.Name, name), survey.rendered[name].Inputs...)
		if then, err := s.Shared.at(at, revision); err == nil {
			at = then
		} else {
			at = at.Before(inputs)
		}
		for edits := 0; at != nil && edits < mostEdits && yield(at); edits++ {
			at = at.Before(inputs)
		}
	}
}
