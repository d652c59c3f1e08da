package apply

import (
	"context"
	"maps"
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// observe records an observed component as it is now.
func (r *run) observe(ctx context.Context) error {
	err := r.retrying(ctx, state.Ref{}, func() (err error) {
		r.result.Sighting, err = observe.Look(ctx, r.client, r.Component.Component, r.judge)
		return err
	})
	if s := r.result.Sighting; err == nil && s.Health.OK() {
		r.tidy()
		r.proven(s.Version, s.Images)
		r.result.Inventory.Applied = state.Target{}
	}
	return err
}

// awaitSighting waits for an observed component to be healthy.
func (r *run) awaitSighting(ctx context.Context) error {
	waiting, cancel := r.untilDeadline(ctx)
	defer cancel()
	c := r.Component.Component
	sighting := &r.result.Sighting
	q, err := observe.Query(r.client, c)
	for pause := kube.NewBackoff(); err != nil; q, err = observe.Query(r.client, c) {
		// The other tool may be about to install the CRD, too.
		sighting.Health.Problem = err.Error()
		r.report("waiting: " + sighting.Health.Problem)
		if !pause.Wait(waiting) {
			return r.unhealthy(ctx, state.Ref{}, sighting.Health)
		}
		_ = r.client.Discover(waiting) // A failure shows as the same error again.
	}

	sighting.Health.Problem = "it cannot be read"
	objects := map[state.Ref]state.Object{}
	_ = r.client.Follow(waiting, q, "", func(news kube.News) bool {
		if news.Whole {
			clear(objects)
		}
		for _, u := range news.Objects {
			ref := q.Resource.Ref(u)
			if objects[ref], r.latest[ref] = observe.Describe(ctx, r.judge, u), u; news.Deleted {
				delete(objects, ref)
			}
		}
		if *sighting = observe.Sum(c, objects); !sighting.Health.OK() {
			r.report("waiting for " + sighting.Health.Problem)
		}
		return sighting.Health.OK() || sighting.Health.Final
	})
	if sighting.Health.OK() {
		return nil
	}
	for _, ref := range slices.SortedFunc(maps.Keys(objects), state.Ref.Compare) {
		if h := objects[ref].Health; !h.OK() {
			return r.unhealthy(ctx, ref, h)
		}
	}
	return r.unhealthy(ctx, state.Ref{}, sighting.Health)
}
