// Package survey gathers what a decision needs: it routes, renders and inspects
// one cluster. The loop and "upkeep plan" share it, so they decide alike.
//
// Start at [Surveyor.Live], or at [Surveyor.Files], which asks no cluster.
package survey

import (
	"context"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/reconcile/internal/registry"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Survey is one cluster of one snapshot, ready to be decided on.
type Survey struct {
	Snapshot *source.Snapshot
	Cluster  format.Cluster
	Seen     state.Cluster
	Builds   []planner.Build
	Wanted   *planner.Wanted
	// rendered has each component's inputs, for finding who asked for it.
	rendered map[string]render.Output
}

// A Surveyor takes surveys.
type Surveyor struct {
	Renderer *render.Renderer
	// At opens the commit that a rollback goes back to. Without it none is planned.
	At func(commit string) (*source.Snapshot, error)
	// Registries is nil if images are not to be checked.
	Registries *registry.Checker
	// Base is what the files are a change to, in a pull request.
	Base *source.Snapshot
	// Shared is set where many clusters are surveyed at one go.
	Shared *SharedRenders

	tracer *tracer
}

// Live surveys the cluster itself, as just observed.
func (s Surveyor) Live(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster, conn *clusters.Cluster) (*Survey, error) {
	recorded, _ := snapshot.Status(cluster.Name) // It can only lengthen a soak.
	if seen.Since = time.Now(); recorded.Kubernetes.Observed == seen.Kubernetes() || slices.Contains(seen.Platform, recorded.Kubernetes.Observed) {
		seen.Since = recorded.Kubernetes.Since
	}
	survey, err := s.inspected(ctx, snapshot, cluster, seen, conn)
	if err == nil && survey.Rerouted() {
		// The versions that other tools run are known only now.
		survey, err = s.inspected(ctx, snapshot, cluster, survey.Seen, conn)
	}
	if err == nil {
		err = s.lookAhead(ctx, survey, conn)
		survey.Wanted.Compare(survey.Seen)
	}
	if err == nil && route.Find(cluster, survey.Seen, time.Now()).DrainsAhead() {
		survey.Seen.Workloads, err = conn.Workloads(ctx)
	}
	return survey, err
}

func (s Surveyor) inspected(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster, conn *clusters.Cluster) (*Survey, error) {
	survey, err := s.Components(ctx, snapshot, cluster, seen)
	if err != nil {
		return nil, err
	}
	components := survey.Wanted.Components()
	survey.Seen.Inspection, err = conn.Inspect(ctx, components, seen.Inventories)
	survey.Seen.Unclaimed = map[string][]string{}
	for _, c := range components {
		if !seen.Inventories[c.Name].Begun() {
			for _, m := range c.Manifests {
				survey.Seen.Unclaimed[c.Name] = append(survey.Seen.Unclaimed[c.Name], survey.Seen.Objects[m.Ref].Images...)
			}
		}
	}
	return survey, err
}

// Files surveys without asking the cluster anything.
func (s Surveyor) Files(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster) (*Survey, error) {
	survey, err := s.Components(ctx, snapshot, cluster, seen)
	if err == nil {
		err = s.lookAhead(ctx, survey, nil)
	}
	return survey, err
}

// Rerouted reports whether what has been seen since calls for other versions
// than those that were rendered.
func (s *Survey) Rerouted() bool {
	return !slices.EqualFunc(route.Find(s.Cluster, s.Seen, time.Now()).Components(), s.Builds, func(c format.Component, b planner.Build) bool { return c.Version == b.Version })
}

// lookAhead gathers what the preflights judge. Without a connection it asks no cluster.
func (s Surveyor) lookAhead(ctx context.Context, survey *Survey, conn *clusters.Cluster) error {
	for _, gather := range []func(context.Context, *Survey, *clusters.Cluster) error{s.fillTemplates, s.renderRunning, s.pins, s.calls, s.images} {
		if err := gather(ctx, survey, conn); err != nil {
			return err
		}
	}
	return nil
}

// Decide is [planner.Decide], with a look at the other clusters if a wave calls for one.
func (s Surveyor) Decide(ctx context.Context, survey *Survey, seen state.Cluster, roster *Roster, at planner.Moment) planner.Plan {
	p := planner.Decide(survey.Wanted, seen, at)
	if len(p.Queue) == 0 {
		return p
	}
	at.Peers = s.Peers(ctx, roster, survey.Cluster, p.Queue)
	return planner.Decide(survey.Wanted, seen, at)
}
