package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Forecast is what the loop would do in one cluster.
type Forecast struct {
	Name string
	// File is the cluster's, from the top of the repository.
	File string
	// Plan has, given a base, only the blockers that the change brings.
	Plan plan.Plan
	// Inherited are the blockers that the base has too.
	Inherited []format.Finding
	Impact    plan.Impact
}

// A Question says what [Preview] is to compare.
type Question struct {
	// Live asks the clusters instead of their status files.
	Live bool
	// Base is a branch, tag or commit. Clusters that have not changed since are left out.
	Base string
	// At is the moment to answer for; zero is now.
	At time.Time
}

// Preview decides as the loop would, and writes nothing.
func Preview(ctx context.Context, o Options, q Question) ([]Forecast, error) {
	snapshot, names, err := read(ctx, o)
	if err != nil {
		return nil, err
	}
	p := preview{Options: o, Question: q, surveyor: o.surveyor(nil), snapshot: snapshot}
	if p.surveyor.Shared = new(survey.SharedRenders); q.Base != "" {
		if p.surveyor.Base, p.tip, err = snapshot.Base(ctx, o.Source, q.Base); err != nil {
			return nil, fmt.Errorf("--base: %w", err)
		}
	}
	p.At, p.roster = cmp.Or(q.At, time.Now()), survey.NewRoster(snapshot, func(name string) (format.Status, error) { return p.status(ctx, name) }, nil)
	forecasts := make([]Forecast, len(names))
	var group errgroup.Group
	group.SetLimit(16)
	for i, name := range names {
		group.Go(func() (err error) {
			forecasts[i], err = p.forecast(ctx, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return append(slices.DeleteFunc(forecasts, func(f Forecast) bool { return f.Name == "" }), p.abandoned()...), nil
}

// A preview is the working state of one call of Preview.
type preview struct {
	Options
	Question
	surveyor survey.Surveyor
	// tip is the commit that Base names.
	snapshot, tip *source.Snapshot
	roster        *survey.Roster
}

// forecast has no name for a cluster that is left out.
func (p preview) forecast(ctx context.Context, name string) (Forecast, error) {
	cluster, _ := p.snapshot.Cluster(name)
	if p.tip != nil {
		recorded, _ := p.status(ctx, name)
		if touched, err := p.surveyor.Touched(ctx, p.snapshot, cluster, planner.Recall(recorded)); !touched || err != nil {
			return Forecast{}, err
		}
	}
	f, err := p.decide(ctx, p.snapshot, cluster)
	if f.Name, f.File = name, path.Join(p.snapshot.Root(), cluster.File); p.overtaken(ctx, name) {
		f.Plan.Notes = append(f.Plan.Notes, p.Base+" has changed this cluster since the branch began; merge or rebase to see the two together")
	}
	if err != nil || p.tip == nil || len(f.Plan.Blockers) == 0 {
		return f, err
	}
	if then, existed := p.surveyor.Base.Cluster(name); existed {
		var before Forecast
		before, err = p.decide(ctx, p.surveyor.Base, then)
		f.Plan.Blockers, f.Inherited = planner.SplitBlockers(f.Plan.Blockers, before.Plan.Blockers)
	}
	if len(cluster.Faults) > 0 && len(f.Plan.Blockers) == 0 {
		f.Plan.Notes = append(f.Plan.Notes, "its files are invalid, so nothing that this change does to it could be checked")
	}
	return f, err
}

// overtaken reports whether the base's branch has changed a cluster since the fork.
func (p preview) overtaken(ctx context.Context, name string) bool {
	if p.tip == nil || p.tip.Content() == p.surveyor.Base.Content() {
		return false
	}
	cluster, _ := p.tip.Cluster(name)
	recorded, _ := p.tip.Status(name)
	touched, _ := p.surveyor.Touched(ctx, p.tip, cluster, planner.Recall(recorded)) // Unreadable, it counts as it was.
	return touched
}

// status prefers the base's file if that is newer, since a branch is often days
// old; but not if it tells of changes that the branch lacks, and would seem to undo.
func (p preview) status(ctx context.Context, name string) (format.Status, error) {
	recorded, err := p.snapshot.Status(name)
	if p.tip == nil {
		return recorded, err
	}
	if p.tip.StatusBranch() != "" { // It has moved on without either.
		if p.overtaken(ctx, name) {
			return p.tip.StatusAt(name, p.surveyor.Base)
		}
		if latest, missing := p.tip.Status(name); missing == nil {
			return latest, nil
		}
		return recorded, err
	}
	forked, _ := p.surveyor.Base.Status(name)
	if latest, missing := p.tip.Status(name); missing == nil && !reflect.DeepEqual(latest, forked) && latest.LastEvent >= recorded.LastEvent && !p.overtaken(ctx, name) {
		return latest, nil
	}
	return recorded, err
}

// decide has what keeps it from the cluster as a blocker, so that the others are still told of.
func (p preview) decide(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster) (Forecast, error) {
	if len(cluster.Faults) > 0 {
		return Forecast{Plan: plan.Plan{Blockers: cluster.Faults}}, nil
	}
	recorded, missing := p.status(ctx, cluster.Name)
	var s *survey.Survey
	var err error
	switch {
	case missing != nil && !errors.Is(missing, source.ErrNoStatus):
		err = missing
	case p.Live:
		s, err = p.ask(ctx, snapshot, cluster, recorded.ID)
	default:
		s, err = p.surveyor.Files(ctx, snapshot, cluster, planner.Recall(recorded))
	}
	if finding, ok := errors.AsType[format.Finding](err); ok {
		return Forecast{Plan: plan.Plan{Blockers: []format.Finding{finding}}}, nil
	} else if err != nil {
		return Forecast{}, err
	}

	at := planner.Moment{Now: p.At, Allowed: p.AllowedCommands, Preview: true}
	decided := p.surveyor.Decide(ctx, s, s.Seen, p.roster, at)
	f := Forecast{Plan: decided.Outline(), Impact: planner.Impact(s.Wanted, s.Seen, at)}
	if !p.Live {
		if missing != nil || recorded.Kubernetes.Observed.IsZero() && len(recorded.Components) == 0 {
			f.Plan.Warnings = append(f.Plan.Warnings, noStatus(cluster.Name, missing))
		}
		f.Plan.Failures, f.Plan.Warnings = recorded.Failures, append(f.Plan.Warnings, planner.StandingWarnings(decided, recorded)...)
	}
	f.Plan.Warnings = append(f.Plan.Warnings, planner.Refusals(f.Impact)...)
	return f, nil
}

// ask surveys the cluster itself.
func (p preview) ask(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, id string) (*survey.Survey, error) {
	conn, err := clusters.Connect(p.Kubeconfig, cluster.Context, "")
	if err != nil {
		return nil, err
	}
	seen, err := conn.Observe(ctx)
	if err != nil {
		return nil, err
	}
	if wrong := planner.Identify(cluster, id, seen); wrong != nil {
		return nil, wrong[0]
	}
	return p.surveyor.Live(ctx, snapshot, cluster, seen, conn)
}

// abandoned tells of the clusters whose files the change deletes.
func (p preview) abandoned() (all []Forecast) {
	if p.tip == nil || len(p.Clusters) > 0 {
		return nil
	}
	names, _ := choose(p.surveyor.Base, p.Options) // The base's faults are no matter now.
	left, _ := p.snapshot.Clusters()
	for _, name := range names {
		if !slices.Contains(left, name) {
			then, _ := p.surveyor.Base.Cluster(name)
			f := Forecast{Name: name, File: path.Join(p.snapshot.Root(), then.File)}
			f.Plan.Notes = []string{"its file is deleted: upkeep stops managing the cluster, and deletes nothing in it"}
			all = append(all, f)
		}
	}
	return all
}
