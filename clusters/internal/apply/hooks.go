package apply

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A hook is an object of the inventory like any other, but for when it is put.
// A hook's Job is made only on its occasion, and then anew. The inventory
// lists it without a digest until it has succeeded, so a successor knows that it is due.

// hooks are those of one step.
type hooks struct {
	before, after []state.Manifest
	// idle are the Jobs that have changed, and whose occasion this is not.
	idle []state.Manifest
	// spent are the Jobs that are due, and ran when the component last went to the same target.
	spent []state.Ref
}

// events are such as pre-install. Package render writes them, from Helm's.
func events(m state.Manifest) []string {
	return strings.FieldsFunc(m.Body.GetAnnotations()[format.HookAnnotation], func(c rune) bool { return c == ',' || c == ' ' })
}

func isHookJob(m state.Manifest) bool { return m.GroupKind() == state.JobKind && len(events(m)) > 0 }

// weight takes what is no number for 0, as Helm does.
func weight(m state.Manifest) int {
	n, _ := strconv.Atoi(m.Body.GetAnnotations()["helm.sh/hook-weight"])
	return n
}

// occasion is an upgrade, too, for workloads that something else has installed.
func (r *run) occasion() string {
	adopted := func(m state.Manifest) bool {
		_, exists := r.Live[m.Ref]
		return exists && tierOf(m.Ref) == workloads && !r.entries[m.Ref].Fresh && len(events(m)) == 0
	}
	switch {
	case r.Action == state.Rollback:
		return "rollback"
	case r.Inventory.Healthy != nil || slices.ContainsFunc(r.Component.Manifests, adopted):
		return "upgrade"
	}
	return "install"
}

// arrangeHooks sorts the hooks out, and makes Put have exactly the Jobs that are due.
func (r *run) arrangeHooks() {
	if r.Action != state.Apply && r.Action != state.Rollback {
		return
	}
	occasion := r.occasion()
	// A change that touches no object, such as a new comment, runs no Job.
	begins := r.Inventory.Applied != r.To && len(r.Put)+len(r.Delete) > 0
	for _, m := range r.Component.Manifests {
		listed := events(m)
		before, after := slices.Contains(listed, "pre-"+occasion), slices.Contains(listed, "post-"+occasion)
		switch {
		case tierOf(m.Ref) == definitions:
			continue
		case before:
			r.hooks.before = append(r.hooks.before, m)
		case after:
			r.hooks.after = append(r.hooks.after, m)
		}
		if !isHookJob(m) || !has(r.Put, m) && (!begins || !before && !after) {
			continue
		}
		if r.Put = without(r.Put, []state.Manifest{m}); before || after {
			r.Put = append(r.Put, r.due(m, occasion))
		} else {
			r.hooks.idle = append(r.hooks.idle, m)
		}
	}
}

// due marks a Job as this change's. One that a predecessor has made for it is not made again.
func (r *run) due(m state.Manifest, occasion string) state.Manifest {
	run := occasion + " " + r.To.Source + " " + r.To.Version.String()
	m.Body = m.Body.DeepCopy()
	annotations := m.Body.GetAnnotations()
	annotations[observe.RunAnnotation] = run
	m.Body.SetAnnotations(annotations)
	switch live, exists := r.Live[m.Ref]; {
	case exists && live.Run != run:
		r.replace[m.Ref] = true
	case exists && r.Inventory.Applied != r.To:
		r.replace[m.Ref], r.hooks.spent = true, append(r.hooks.spent, m.Ref)
	}
	return m
}

// passOver enters Jobs as done. One that upkeep made earlier and that has not
// succeeded is deleted, or the component could never be healthy.
func (r *run) passOver(ctx context.Context, jobs []state.Manifest) error {
	for _, m := range jobs {
		entry, live := r.entries[m.Ref], r.Live[m.Ref]
		if !live.Health.OK() && entry.Ref == m.Ref && live.Run != "" {
			if err := r.remove(ctx, []state.Ref{m.Ref}); err != nil {
				return err
			}
			r.result.Live[m.Ref] = state.Object{}
		}
		entry.Ref, entry.Digest, entry.Revealed, entry.Once, entry.Fleeting = m.Ref, m.Digest, r.revealed[m.Ref], true, true
		r.entries[m.Ref] = entry
	}
	return nil
}

// runHooks puts hooks by weight. Jobs go one at a time, and each must succeed.
func (r *run) runHooks(ctx context.Context, manifests []state.Manifest) error {
	for _, m := range slices.SortedFunc(slices.Values(manifests), func(a, b state.Manifest) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(tierOf(a.Ref), tierOf(b.Ref)), cmp.Compare(a.Name, b.Name))
	}) {
		if err := r.runHook(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) runHook(ctx context.Context, m state.Manifest) error {
	at := slices.IndexFunc(r.Put, func(put state.Manifest) bool { return put.Ref == m.Ref })
	if at >= 0 {
		r.report("applying the hook " + m.String())
		if err := r.put(ctx, r.Put[at]); err != nil {
			return about(m.Ref, err)
		}
	}
	if !isHookJob(m) {
		return nil
	}
	if at < 0 {
		return r.awaitHealthOf(ctx, []state.Manifest{m})
	}
	// It stays due until it is seen to succeed, or its disappearance would pass for success.
	done := r.entries[m.Ref]
	due := done
	due.Digest = ""
	r.entries[m.Ref] = due
	if err := r.awaitHealthOf(ctx, []state.Manifest{m}); err != nil {
		return err
	}
	r.entries[m.Ref], r.unsaved = done, true
	return r.save(ctx)
}

func has(manifests []state.Manifest, m state.Manifest) bool {
	return slices.ContainsFunc(manifests, func(other state.Manifest) bool { return other.Ref == m.Ref })
}

func without(manifests, others []state.Manifest) []state.Manifest {
	return slices.DeleteFunc(slices.Clone(manifests), func(m state.Manifest) bool { return has(others, m) })
}
