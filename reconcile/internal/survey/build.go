package survey

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner/route"
	"github.com/upkeep-sh/upkeep/render"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Components routes and renders, and looks no further.
func (s Surveyor) Components(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster) (*Survey, error) {
	components := route.Find(cluster, seen, time.Now()).Components()
	builds, outputs := make([]planner.Build, len(components)), make([]render.Output, len(components))
	group, ctx := errgroup.WithContext(ctx)
	for i, c := range components {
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
	for i, c := range components {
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

// render renders, unless the surveyor only traces what it would render.
func (s Surveyor) render(ctx context.Context, snapshot *source.Snapshot, req render.Request) (rendering, error) {
	if req.Root = snapshot.Root(); s.tracer == nil {
		return s.Shared.get(snapshot, req, func() (render.Output, error) { return s.Renderer.Render(ctx, snapshot.Files(), req) })
	}
	output, err := s.Renderer.Trace(ctx, snapshot.Files(), req)
	s.tracer.Lock()
	defer s.tracer.Unlock()
	s.tracer.sources = append(s.tracer.sources, fmt.Sprint(output.Source, output.Inputs))
	return rendering{Output: output}, err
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
