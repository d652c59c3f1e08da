package prepull

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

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
	ctx, cancel := withGrace(ctx)
	defer cancel()
	made, err := p.Client.Typed.Core.Secrets(namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{GenerateName: namePrefix, Labels: map[string]string{observe.PrePullLabel: p.ID}},
		Type:       secret.Type, Data: secret.Data, StringData: secret.StringData,
	}, metav1.CreateOptions{})
	switch {
	case err == nil:
		return made.Name, nil
	case kube.Passing(err) || !kube.Answered(err):
		return "", err
	}
	// The server's words may quote the Secret.
	return "", Failure{fmt.Sprintf("the pre-pull's copy of Secret %s is refused (%s)", secret.Name, apierrors.ReasonForError(err)), admitRemedy}
}

// changed returns an object as the step will leave it, if the step changes it.
func changed[T any](manifests []state.Manifest, ref state.Ref) (*T, bool) {
	i, object := slices.IndexFunc(manifests, func(m state.Manifest) bool { return m.Ref == ref }), new(T)
	return object, i >= 0 && runtime.DefaultUnstructuredConverter.FromUnstructured(manifests[i].Body.Object, object) == nil
}
