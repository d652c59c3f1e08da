package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/internal/health"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// untilDeadline bounds a wait. A step resumed past its deadline still gets to look once.
func (r *run) untilDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(time.Until(r.Deadline), 2*time.Second))
}

func (r *run) awaitHealth(ctx context.Context) error {
	return r.awaitHealthOf(ctx, without(r.Component.Manifests, r.hooks.after))
}

func (r *run) awaitHealthOf(ctx context.Context, manifests []state.Manifest) error {
	if slices.ContainsFunc(manifests, func(m state.Manifest) bool { return !r.live(m.Ref).Health.OK() }) {
		// A successor can then go straight to waiting, with the same deadline.
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	return r.await(ctx, manifests, func(_ *unstructured.Unstructured, h state.Health) bool { return h.OK() })
}

func (r *run) awaitPods(ctx context.Context) error {
	apps := slices.DeleteFunc(slices.Clone(r.Put), func(m state.Manifest) bool { return m.Group != "apps" })
	return r.await(ctx, apps, func(u *unstructured.Unstructured, h state.Health) bool { return h.OK() || health.HasPods(u) })
}

// await watches those manifests' objects that are not healthy, until each is good enough.
func (r *run) await(ctx context.Context, manifests []state.Manifest, enough func(*unstructured.Unstructured, state.Health) bool) error {
	waiting, giveUp := r.untilDeadline(ctx)
	defer giveUp()
	w := &watcher{run: r, enough: enough, pending: map[state.Ref]bool{}, giveUp: giveUp}
	watches := map[kube.Query][]state.Ref{}
	for _, m := range manifests {
		if r.live(m.Ref).Health.OK() || w.pending[m.Ref] {
			continue
		}
		w.pending[m.Ref] = true
		q, err := w.query(waiting, m)
		if errors.Is(err, kube.ErrSilent) {
			return r.unhealthy(ctx, m.Ref, state.Health{Problem: err.Error()})
		} else if err != nil {
			return about(m.Ref, err)
		}
		watches[q] = append(watches[q], m.Ref)
	}
	if len(watches) == 0 {
		return nil
	}

	w.tell()
	w.follow(ctx, waiting, watches)
	if len(w.pending) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	culprit := w.worst()
	return r.unhealthy(ctx, culprit, r.live(culprit).Health)
}

// A watcher is the state of one await. The run's mutex guards it.
type watcher struct {
	*run
	enough  func(*unstructured.Unstructured, state.Health) bool
	pending map[state.Ref]bool
	giveUp  func()
	// diagnosed is the pending object whose pods were last looked at, and cause what they showed.
	diagnosed state.Ref
	cause     string
}

// query is how a manifest's object is watched. It waits for an APIService that is silent.
func (w *watcher) query(waiting context.Context, m state.Manifest) (kube.Query, error) {
	resource, err := w.client.Resource(m.Body.GroupVersionKind())
	for pause := kube.NewBackoff(); errors.Is(err, kube.ErrSilent); resource, err = w.client.Resource(m.Body.GroupVersionKind()) {
		if w.tell(); !pause.Wait(waiting) {
			break
		}
		_ = w.client.Discover(waiting) // A failure shows as the same error again.
	}
	// A Job may finish and vanish before a list, CRDs are large, and "once" leaves no label.
	if m.GroupKind() == state.JobKind || m.GroupKind() == state.CRDKind || m.Once() {
		return kube.Query{Resource: resource, Namespace: m.Namespace, Name: m.Name}, err
	}
	return kube.Query{Resource: resource, Namespace: m.Namespace, Labels: kube.ManagedLabel}, err
}

// follow returns once nothing is pending, or the wait has ended.
func (w *watcher) follow(ctx, waiting context.Context, watches map[kube.Query][]state.Ref) {
	versions := map[kube.Query]string{}
	for q, refs := range watches {
		if applied := w.latest[refs[0]]; q.Name != "" && applied != nil {
			versions[q] = applied.GetResourceVersion()
		}
	}
	var following, diagnosing sync.WaitGroup
	for q, refs := range watches {
		following.Go(func() {
			// What is still pending tells how it ended.
			_ = w.client.Follow(waiting, q, versions[q], func(news kube.News) bool { return w.take(ctx, q.Resource, refs, news) })
		})
	}
	diagnosing.Go(func() { w.diagnose(waiting) })
	following.Wait()
	w.giveUp()
	diagnosing.Wait()
}

// diagnose looks at the pods now and then, so that nobody has to sit out the
// timeout to learn that an image cannot be pulled.
func (w *watcher) diagnose(waiting context.Context) {
	for pause := 3 * time.Second; ; pause = min(2*pause, 30*time.Second) {
		select {
		case <-waiting.Done():
			return
		case <-time.After(pause):
		}
		w.mu.Lock()
		ref := w.worst()
		u := w.latest[ref]
		w.mu.Unlock()
		if u == nil {
			continue
		}
		cause, _, _ := health.Diagnose(waiting, w.client, u)
		w.mu.Lock()
		w.diagnosed, w.cause = ref, cause
		w.tell()
		w.mu.Unlock()
	}
}

// take digests news about refs, and reports whether all of them are done.
func (w *watcher) take(ctx context.Context, resource kube.Resource, refs []state.Ref, news kube.News) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	present := map[state.Ref]bool{}
	for _, u := range news.Objects {
		if ref := resource.Ref(u); w.pending[ref] {
			present[ref] = true
			object := observe.Describe(ctx, w.judge, u)
			object.Autoscaled = w.live(ref).Autoscaled
			w.result.Live[ref], w.latest[ref] = object, u
			w.judgeOne(ref, w.enough(u, object.Health), news.Deleted)
		}
	}
	for _, ref := range refs {
		if news.Whole && w.pending[ref] && !present[ref] {
			w.judgeOne(ref, w.entries[ref].Fleeting, true)
		}
	}
	w.tell()
	return !slices.ContainsFunc(refs, func(ref state.Ref) bool { return w.pending[ref] })
}

func (w *watcher) judgeOne(ref state.Ref, good, gone bool) {
	object := w.live(ref)
	if gone {
		w.result.Gone = append(w.result.Gone, ref)
		if !good && !object.Health.Final {
			object.Health = state.Health{Problem: "it was deleted while upkeep waited for it", Final: true}
			w.result.Live[ref] = object
		}
	}
	switch entry := w.entries[ref]; {
	case good:
		delete(w.pending, ref)
	case object.Health.Final:
		if entry.Fleeting {
			entry.Digest = "" // or its disappearance would pass for success
			w.entries[ref], w.unsaved = entry, true
		}
		w.giveUp()
	}
}

// worst is the pending object to blame, if there is one: one that has failed for good, if any has.
func (w *watcher) worst() state.Ref {
	refs := slices.SortedFunc(maps.Keys(w.pending), state.Ref.Compare)
	if len(refs) == 0 {
		return state.Ref{}
	}
	return refs[max(0, slices.IndexFunc(refs, func(ref state.Ref) bool { return w.live(ref).Health.Final }))]
}

func (w *watcher) tell() {
	if len(w.pending) == 0 {
		return
	}
	ref := w.worst()
	problem := w.live(ref).Health.Problem
	if ref == w.diagnosed && w.cause != "" {
		problem = w.cause
	}
	w.report(fmt.Sprintf("waiting for %s: %s", ref, problem))
}
