package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var dryRun = []string{metav1.DryRunAll}

// Rehearse tries a step without writing anything, and returns how it would fail.
func Rehearse(ctx context.Context, client *kube.Client, step state.Step) *state.Failure {
	r := newRun(ctx, client, step, func(string) {})
	if err := r.reveal(ctx); err != nil {
		return r.failure(err)
	}
	r.arrangeHooks()
	early, _ := r.checkable()
	err := r.dryRun(ctx, early)
	if err == nil {
		err = kube.Each(ctx, r.Delete, func(ref state.Ref) error {
			if r.Live[ref].Terminating {
				return about(ref, errLingers)
			}
			return r.delete(ctx, ref, dryRun)
		})
	}
	return r.failure(err)
}

// toCheck is checkable, or nothing for a step that only creates objects: it changes nothing that runs.
func (r *run) toCheck() (early, late []state.Manifest) {
	if !slices.ContainsFunc(r.Put, func(m state.Manifest) bool { _, exists := r.Live[m.Ref]; return exists }) {
		return nil, nil
	}
	return r.checkable()
}

// checkable splits the manifests into those that can be dry-run now, and those
// that need the step's CRDs or Namespaces in place first.
func (r *run) checkable() (early, late []state.Manifest) {
	kinds, namespaces := map[schema.GroupKind]bool{}, map[string]bool{}
	if r.needsNamespace() {
		namespaces[r.Component.Namespace] = true
	}
	for _, m := range r.Put {
		if kind, _, ok := m.Defines(); ok {
			kinds[kind] = true
		} else if _, exists := r.Live[m.Ref]; !exists && m.GroupKind() == state.NamespaceKind {
			namespaces[m.Name] = true
		}
	}
	for _, m := range r.Put {
		switch _, exists := r.Live[m.Ref]; {
		case exists && m.Once():
		case !exists && m.GroupKind() == schema.GroupKind{Kind: "Pod"}:
			// Admission wants its ServiceAccount, which may come with this step.
		case kinds[m.GroupKind()] || namespaces[m.Namespace]:
			late = append(late, m)
		default:
			early = append(early, m)
		}
	}
	return early, late
}

func (r *run) dryRun(ctx context.Context, manifests []state.Manifest) error {
	if len(manifests) > 0 {
		r.report("checking " + format.Count(len(manifests), "object"))
	}
	return kube.Each(ctx, manifests, func(m state.Manifest) error { return about(m.Ref, r.check(ctx, m)) })
}

// check dry-runs one manifest, and notes whether its object has to be replaced.
func (r *run) check(ctx context.Context, m state.Manifest) error {
	resource, err := r.resourceOf(m)
	if err != nil {
		return err
	}
	live, exists := r.Live[m.Ref]
	body, err := outgoing(m, live)
	if err != nil {
		return err
	}
	try := func() error {
		_, err := r.client.Apply(ctx, resource, body, kube.DryRun)
		return err
	}
	err = r.retrying(ctx, m.Ref, try)
	if exists && apierrors.IsInvalid(err) && !dropsStoredVersion(err) {
		// A typo is invalid too, and must never cause a delete. Only a manifest
		// that is valid on its own gets as far as "already exists".
		client := r.client.Objects(resource, m.Namespace)
		_, alone := client.Create(ctx, body, metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict})
		if alone != nil && !apierrors.IsAlreadyExists(alone) {
			return err
		}
		if live.Adoptable {
			// It may clash only with a predecessor's field that will go once it is upkeep's.
			// No dry run can show that, but taking fields over changes none of their values.
			if r.rehearsing() {
				return nil
			}
			if err := r.retrying(ctx, m.Ref, func() error { _, err := prepare(ctx, client, m, body); return err }); err != nil {
				return err
			}
			err = r.retrying(ctx, m.Ref, try)
		}
		if apierrors.IsInvalid(err) {
			if remedy := irreplaceable(m, live); remedy != "" {
				return immutable{err, remedy}
			}
			r.markForReplacement(m.Ref)
			return nil
		}
	}
	if err == nil && m.GroupKind() == state.JobKind && live.Health.Final {
		r.markForReplacement(m.Ref)
	}
	return err
}

// irreplaceable says what to do instead, if an object may not be deleted and made anew.
func irreplaceable(m state.Manifest, live state.Object) (remedy string) {
	const annotate = "or annotate the manifest upkeep.sh/recreate: enabled to have the object replaced"
	switch asked := m.Body.GetAnnotations()[format.RecreateAnnotation]; {
	case m.HoldsData():
		return "upkeep never replaces this kind; move its data to an object with another name"
	case asked == "enabled" || len(events(m)) > 0:
		return ""
	case asked == "disabled" || m.GroupKind() != state.JobKind:
		return "undo that change, " + annotate
	case live.Health == state.Health{} || live.Health.Final:
		return ""
	}
	return "let the Job finish, delete it, " + annotate
}

func (r *run) markForReplacement(ref state.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replace[ref] = true
}
