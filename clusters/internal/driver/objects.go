package driver

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/upkeep-sh/upkeep/clusters/internal/driver/internal/output"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// counts are the status fields that equal spec.replicas once Cluster API has
// finished, in the words of v1beta2 and of v1beta1.
var counts = []string{"replicas", "upToDateReplicas", "availableReplicas", "updatedReplicas", "readyReplicas"}

// apply sets the fields that the objects give, whoever had them before.
func (t *task) apply(ctx context.Context, target *kube.Client, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		t.report("applying " + refOf(object).String())
		err := kube.Persist(ctx, t.step.Deadline, func(ctx context.Context) error {
			at, body, err := discover(ctx, target, object)
			if err == nil {
				_, err = at.Apply(ctx, body.GetName(), body, metav1.ApplyOptions{FieldManager: manager(t.Of), Force: true})
			}
			return err
		})
		if err != nil {
			return t.refusal(refOf(object), err)
		}
	}
	return nil
}

// refusal explains why an object could not be written.
func (t *task) refusal(ref state.Ref, err error) error {
	cause, remedy := output.Mask(err.Error(), nil), "correct the driver's manifest, or the version that it asks for"
	switch {
	case errors.Is(err, kube.ErrNotServed):
		remedy = "correct its apiVersion and kind, or the driver's context"
	case !kube.Answered(err):
		cause, remedy = kube.Explain(err)
	case ref.Group == "" && ref.Kind == "Secret":
		cause = "the API server's words are withheld, as they may quote the Secret"
	case kube.WebhookDown(err):
		remedy = "bring that webhook back"
	case apierrors.IsNotFound(err):
		remedy = "create its Namespace, or correct the manifest"
	}
	where := t.where()
	if t.Run.Context != "" {
		where += " in context " + t.Run.Context
	}
	return format.Finding{Message: fmt.Sprintf("%s cannot be applied%s: %.500s", ref, where, cause), Remedy: remedy}
}

// settling is the check that the run's objects have settled, if it has any.
func (t *task) settling() (check, error) {
	objects, _ := split(t.Run)
	if len(objects) == 0 {
		return nil, nil
	}
	target, err := t.client.In(t.Run.Context)
	return func(ctx context.Context) (string, error) {
		for _, object := range objects {
			at, live, err := discover(ctx, target, object)
			if err == nil {
				live, err = at.Get(ctx, object.GetName(), metav1.GetOptions{})
			}
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return "", err
			}
			if why := unsettled(live); why != "" {
				return refOf(live).String() + " " + why, nil
			}
		}
		return "", nil
	}, err
}

// unsettled says how an object shows that its controller is still at work.
// Showing nothing is no objection, since the goal is the evidence.
func unsettled(u *unstructured.Unstructured) string {
	if observed, found, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration"); found && observed < u.GetGeneration() {
		return "has changed, and its controller has not yet seen that"
	}
	wanted, scaled, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
	for _, field := range counts {
		if count, found, _ := unstructured.NestedInt64(u.Object, "status", field); scaled && found && count != wanted {
			return fmt.Sprintf("has %s at %d, not %d", field, count, wanted)
		}
	}
	return ""
}

// discover is locate for a client that may not know the kind yet.
func discover(ctx context.Context, client *kube.Client, object *unstructured.Unstructured) (dynamic.ResourceInterface, *unstructured.Unstructured, error) {
	if _, err := client.Resource(object.GroupVersionKind()); err != nil {
		if err := client.Discover(ctx); err != nil {
			return nil, nil, err
		}
	}
	return locate(client, object)
}

func manager(of format.Subject) string { return kube.Manager + "-" + string(of) }

// split gives a run's objects in the order of applying, and apart from them its Job.
func split(run state.Run) (objects []*unstructured.Unstructured, job *unstructured.Unstructured) {
	var first []*unstructured.Unstructured
	for _, object := range run.Objects {
		switch kind := object.GroupVersionKind().GroupKind(); {
		case run.Job && job == nil && kind == state.JobKind:
			job = object
		case kind == state.NamespaceKind, kind == state.CRDKind:
			first = append(first, object)
		default:
			objects = append(objects, object)
		}
	}
	return append(first, objects...), job
}

// locate says where an object is served, and returns a copy in the namespace that it will have.
func locate(client *kube.Client, object *unstructured.Unstructured) (dynamic.ResourceInterface, *unstructured.Unstructured, error) {
	body := object.DeepCopy()
	resource, err := client.Resource(body.GroupVersionKind())
	switch {
	case err != nil:
		return nil, body, err
	case !resource.Namespaced:
		body.SetNamespace("")
	case body.GetNamespace() == "":
		body.SetNamespace(metav1.NamespaceDefault)
	}
	return client.Dynamic.Resource(resource.GroupVersionResource).Namespace(body.GetNamespace()), body, nil
}

func refOf(u *unstructured.Unstructured) state.Ref {
	return state.Ref{Group: u.GroupVersionKind().Group, Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}
