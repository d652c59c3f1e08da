package prepull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// ErrLeft means that a pre-pull's objects could not be removed.
var ErrLeft = errors.New("what a pre-pull made cannot be deleted")

// Mark returns what has to be on record before the workloads' images are pulled.
// It covers an earlier pre-pull that has yet to be swept.
func Mark(earlier *state.Pulling, workloads []Workload) *state.Pulling {
	mark := state.Pulling{ID: rand.String(16)}
	if earlier != nil {
		mark = state.Pulling{ID: earlier.ID, Namespaces: slices.Clone(earlier.Namespaces)}
	}
	for _, w := range workloads {
		if !slices.Contains(mark.Namespaces, w.Namespace) {
			mark.Namespaces = append(mark.Namespaces, w.Namespace)
		}
	}
	return &mark
}

// atOnce does not wait for a kubelet, which may be gone.
var atOnce = *metav1.NewDeleteOptions(0)

// Sweep deletes all that was made under a mark. It is safe to repeat.
func Sweep(ctx context.Context, client *kube.Client, mark state.Pulling) error {
	ours, core := metav1.ListOptions{LabelSelector: state.PrePullLabel + "=" + mark.ID}, client.Typed.Core
	return kube.Each(ctx, mark.Namespaces, func(namespace string) error {
		if err := errors.Join(core.Pods(namespace).DeleteCollection(ctx, atOnce, ours), core.Secrets(namespace).DeleteCollection(ctx, atOnce, ours)); err != nil {
			return fmt.Errorf("%w from %s: %w", ErrLeft, namespace, err)
		}
		return nil
	})
}

// admitted returns the workload as admission will leave its pods after the step:
// with its RuntimeClass's scheduling and its ServiceAccount's pull secrets.
func (p *Puller) admitted(ctx context.Context, w Workload) (Workload, error) {
	if w.spec.RuntimeClassName != nil {
		// The live class, since that is the one that the pull's own pods meet.
		class, err := p.Client.Typed.Node.RuntimeClasses().Get(ctx, *w.spec.RuntimeClassName, metav1.GetOptions{})
		if err != nil {
			return w, err
		}
		w.schedule(class.Scheduling)
	}

	account, err := p.Client.Typed.Core.ServiceAccounts(w.Namespace).Get(ctx, w.spec.ServiceAccountName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		w.spec.ServiceAccountName = "" // An operator may make it later.
	} else if err != nil {
		return w, err
	} else if len(w.spec.ImagePullSecrets) == 0 {
		w.spec.ImagePullSecrets = account.ImagePullSecrets
		if next, ok := changed[corev1.ServiceAccount](p.Changing, w.account()); ok && len(next.ImagePullSecrets) > 0 {
			w.spec.ImagePullSecrets = next.ImagePullSecrets
		}
	}

	w.spec.ImagePullSecrets = slices.Clone(w.spec.ImagePullSecrets)
	for i, named := range w.spec.ImagePullSecrets {
		if next, ok := changed[corev1.Secret](p.Changing, w.secret(named.Name)); ok {
			if w.spec.ImagePullSecrets[i].Name, err = p.standIn(ctx, w.Namespace, next); err != nil {
				return w, err
			}
		}
	}
	return w, nil
}

func (w *Workload) schedule(s *nodev1.Scheduling) {
	if s != nil {
		w.spec.NodeSelector = labels.Merge(w.spec.NodeSelector, s.NodeSelector)
		w.spec.Tolerations = slices.Concat(w.spec.Tolerations, s.Tolerations)
	}
}

// standIn copies a Secret that the step rotates, so that the old pods keep theirs if the pull fails.
func (p *Puller) standIn(ctx context.Context, namespace string, secret *corev1.Secret) (name string, _ error) {
	ctx, cancel := lingering(ctx)
	defer cancel()
	made, err := p.Client.Typed.Core.Secrets(namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{GenerateName: namePrefix, Labels: map[string]string{state.PrePullLabel: p.ID}},
		Type:       secret.Type, Data: secret.Data, StringData: secret.StringData,
	}, metav1.CreateOptions{})
	switch {
	case err == nil:
		return made.Name, nil
	case kube.Passing(err) || !kube.Answered(err):
		return "", err
	}
	// The server's words may quote the Secret.
	return "", Failure{fmt.Sprintf("the pre-pull's copy of Secret %s is refused (%s)", secret.Name, apierrors.ReasonForError(err)), letIn}
}

// changed returns an object as the step will leave it, if the step changes it.
func changed[T any](manifests []state.Manifest, ref state.Ref) (*T, bool) {
	i, object := slices.IndexFunc(manifests, func(m state.Manifest) bool { return m.Ref == ref }), new(T)
	return object, i >= 0 && runtime.DefaultUnstructuredConverter.FromUnstructured(manifests[i].Body.Object, object) == nil
}

// lingering ends a little after ctx. A create that was abandoned could land after the sweep.
func lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })
	return longer, func() { stop(); cancel() }
}
