// Package survey gathers what a decision needs: it routes, renders and inspects
// one cluster. The loop and "upkeep plan" share it, so they decide alike.
package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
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
	// Shelf is set where many clusters are surveyed at one go.
	Shelf *Shelf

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
	if err == nil && planner.DrainsAhead(cluster, survey.Seen, time.Now()) {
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
	return !slices.EqualFunc(planner.Route(s.Cluster, s.Seen, time.Now()), s.Builds, func(c format.Component, b planner.Build) bool { return c.Version == b.Version })
}

// lookAhead gathers what the preflights judge. Without a connection it asks no cluster.
func (s Surveyor) lookAhead(ctx context.Context, survey *Survey, conn *clusters.Cluster) error {
	for _, gather := range []func(context.Context, *Survey, *clusters.Cluster) error{s.tryErrands, s.formers, s.pins, s.calls, s.images} {
		if err := gather(ctx, survey, conn); err != nil {
			return err
		}
	}
	return nil
}

// tryErrands fills in the way ahead. Given a connection, it also asks whether
// another tool would undo a driver's work.
func (s Surveyor) tryErrands(ctx context.Context, survey *Survey, conn *clusters.Cluster) error {
	for _, e := range survey.Wanted.Errands(survey.Seen, time.Now()) {
		trial, err := s.try(ctx, survey.Snapshot, survey.Cluster.Name, e)
		if err != nil {
			return err
		}
		if conn != nil && len(trial.Run.Objects) > 0 && !trial.Run.Job {
			trial.Disputes, err = conn.Disputes(ctx, e.Subject, trial.Run)
			if finding, ok := errors.AsType[format.Finding](err); ok && trial.Run.Context != "" {
				// The other cluster's trouble holds this driver alone.
				finding.Subject, trial.Failure = e.Subject, &finding
			} else if err != nil {
				return err
			}
		}
		survey.Wanted.Tried(e, trial)
	}
	return nil
}

// Components routes and renders, and looks no further.
func (s Surveyor) Components(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster) (*Survey, error) {
	route := planner.Route(cluster, seen, time.Now())
	builds, outputs := make([]planner.Build, len(route)), make([]render.Output, len(route))
	group, ctx := errgroup.WithContext(ctx)
	for i, c := range route {
		group.Go(func() (err error) {
			builds[i], outputs[i], err = s.build(ctx, snapshot, cluster.Name, c, seen)
			if err == nil && s.At != nil && seen.Journal.Failures[format.ComponentSubject(c.Name)].Rollback == state.RollbackDue {
				builds[i].Previous, err = s.previous(ctx, cluster.Name, c.Name, seen)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	survey := &Survey{snapshot, cluster, seen, builds, planner.Prepare(cluster, builds, seen), map[string]render.Output{}}
	for i, c := range route {
		survey.rendered[c.Name] = outputs[i]
	}
	return survey, nil
}

func (s Surveyor) build(ctx context.Context, snapshot *source.Snapshot, cluster string, c format.Component, seen state.Cluster) (planner.Build, render.Output, error) {
	b := planner.Build{Component: c, Skipped: c.TracksKubernetes()}
	if c.Observe != nil || b.Skipped {
		return b, render.Output{}, nil
	}
	output, err := s.render(ctx, snapshot, render.Request{
		Component: c.Name, Path: c.Path,
		Values: render.Values{Cluster: cluster, Version: c.Version.String(), Kubernetes: seen.Kubernetes().Release().String(), Vars: c.Vars, Namespace: c.Namespace},
	})
	var fault *render.Error
	switch {
	case err == nil:
		b.Objects, b.Contents, b.Source, b.UsesKubernetes = output.Objects, output.contents, output.Source, output.UsesKubernetes
		b.Reveal = revealing(ctx, c.Name, output.Reveal)
	case !errors.As(err, &fault):
		return b, output.Output, fmt.Errorf("render %s: %w", c.Name, err)
	case fault.NeedsKubernetes:
		b.Skipped = true
	default:
		b.Failure = new(renderFailed(c.Name, fault))
	}
	return b, output.Output, nil
}

func renderFailed(component string, fault *render.Error) format.Finding {
	return format.Finding{Subject: format.ComponentSubject(component), Reason: format.RenderFailed, Message: fault.Message, Remedy: fault.Remedy, At: fault.At}
}

// revealing hands a render's Reveal on to a step, which outlives the survey's ctx.
func revealing(ctx context.Context, component string, reveal render.Reveal) state.Reveal {
	if reveal == nil {
		return nil
	}
	return func(memory state.Memory) ([]*unstructured.Unstructured, map[string]string, error) {
		bodies, drawn, err := reveal(context.WithoutCancel(ctx), render.Memory(memory))
		if fault, ok := errors.AsType[*render.Error](err); ok {
			err = renderFailed(component, fault)
		}
		return bodies, drawn, err
	}
}

// previous renders a component as it was when it was last healthy.
func (s Surveyor) previous(ctx context.Context, cluster, name string, seen state.Cluster) (*planner.Build, error) {
	inventory := seen.Inventories[name]
	if snapshot, err := s.At(inventory.Commit); err == nil {
		then, _ := snapshot.Cluster(cluster)
		if c, ok := component(then, name); ok && inventory.Healthy != nil && c.Observe == nil {
			c.Version = inventory.Healthy.Version
			b, _, err := s.build(ctx, snapshot, cluster, c, seen)
			return &b, err
		}
	}
	return &planner.Build{Failure: &format.Finding{
		Subject: format.ComponentSubject(name), Reason: format.RenderFailed,
		Message: fmt.Sprintf("%s cannot be rolled back: the repository no longer has its manifests of commit %.12s", name, inventory.Commit),
		Remedy:  "commit a version that works",
	}}, nil
}

func component(cluster format.Cluster, name string) (format.Component, bool) {
	for _, c := range cluster.Components {
		if c.Name == name {
			return c, true
		}
	}
	return format.Component{}, false
}
