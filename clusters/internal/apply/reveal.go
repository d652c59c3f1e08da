package apply

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// reveal gives the manifests that are to be put their real values. It adds those
// in which nothing but such a value has changed, which the plan could not see.
// New random values go into the inventory, which is saved before anything is put.
func (r *run) reveal(ctx context.Context) error {
	if r.Action == state.Remove {
		return nil
	}
	bodies, err := r.realBodies(ctx)
	if err != nil {
		return err
	}
	r.revealed = map[state.Ref]string{}
	r.Put, r.Component.Manifests = slices.Clone(r.Put), slices.Clone(r.Component.Manifests)
	for i, m := range r.Component.Manifests {
		if bodies != nil && !reflect.DeepEqual(bodies[i].Object, m.Body.Object) {
			encoded, err := json.Marshal(bodies[i].Object)
			if err != nil {
				return about(m.Ref, invalid("it cannot be written as JSON"))
			}
			m.Body, r.revealed[m.Ref] = bodies[i], fmt.Sprintf("%.12x", sha256.Sum256(encoded))
			r.Component.Manifests[i] = m
			if at := slices.IndexFunc(r.Put, func(put state.Manifest) bool { return put.Ref == m.Ref && put.Digest == m.Digest }); at >= 0 {
				r.Put[at] = m
			}
		}
		if old := r.entries[m.Ref]; old.Digest == m.Digest && old.Revealed != r.revealed[m.Ref] && !m.Once() && r.Action != state.Repair && !has(r.Put, m) {
			r.Put = append(r.Put, m)
		}
	}
	if len(r.drawn) > 0 {
		kept := maps.Collect(maps.All(r.Inventory.Drawn))
		maps.Copy(kept, r.drawn)
		r.result.Inventory.Drawn = kept
	}
	return nil
}

// realBodies returns nil if the manifests have no stand-ins.
func (r *run) realBodies(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if r.Component.Reveal == nil {
		return nil, nil
	}
	type answer struct {
		bodies []*unstructured.Unstructured
		drawn  map[string]string
		err    error
	}
	answered, reveal := make(chan answer, 1), r.Component.Reveal
	memory := state.Memory{
		Drawn: r.Inventory.Drawn, Renew: r.Action == state.Apply,
		Secret: func(namespace, name string) (map[string][]byte, error) { return r.secret(ctx, namespace, name) },
	}
	go func() { // A build cannot be stopped, but need not be waited for.
		var a answer
		a.bodies, a.drawn, a.err = reveal(memory)
		answered <- a
	}()
	select {
	case a := <-answered:
		r.drawn = a.drawn
		return a.bodies, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// secret reads one of the component's own Secrets, and no other.
func (r *run) secret(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	ref := state.Ref{Kind: "Secret", Namespace: namespace, Name: name}
	if _, exists := r.Live[ref]; !exists {
		return nil, nil
	}
	var secret *corev1.Secret
	err := r.retrying(ctx, ref, func() (err error) {
		secret, err = r.client.Core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, about(ref, err)
	}
	return secret.Data, nil
}
