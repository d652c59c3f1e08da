package survey

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/registry"
)

// images asks the registries for what runs and for what the way ahead brings in.
func (s Surveyor) images(ctx context.Context, survey *Survey, conn *clusters.Cluster) (err error) {
	if s.Registries == nil {
		return nil
	}
	images, asker := &survey.Seen.Images, ""
	if conn != nil {
		asker = survey.Seen.ID
		if images.System, err = conn.SystemPulls(ctx); err != nil {
			return err
		}
	}
	uses := map[string][]planner.ImageUse{}
	for _, use := range survey.Wanted.Images(survey.Seen) {
		uses[use.Image] = append(uses[use.Image], use)
	}
	keys := &keyring{conn: conn, components: survey.Wanted.Components(), read: map[string][][]byte{}}
	questions := make(map[string]registry.Question, len(uses))
	for image, uses := range uses {
		q := registry.Question{New: slices.ContainsFunc(uses, func(u planner.ImageUse) bool { return u.New })}
		if conn != nil {
			q.PullSecrets = func(ctx context.Context) ([][]byte, error) { return keys.secrets(ctx, uses) }
		}
		questions[image] = q
	}
	images.Answers, err = s.Registries.Check(ctx, asker, questions)
	return err
}

// A keyring reads pull secrets on demand, and once for pods that name the same.
type keyring struct {
	conn       *clusters.Cluster
	components []state.Component

	mu   sync.Mutex
	read map[string][][]byte
}

func (k *keyring) secrets(ctx context.Context, uses []planner.ImageUse) (configs [][]byte, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, use := range uses {
		// One component may bring the Secret that another's pods name.
		pods, coming := use.Pods, slices.Clone(use.Render)
		for _, c := range k.components {
			coming = append(coming, c.Manifests...)
			if name, _ := use.Subject.Component(); name == c.Name && c.Observe != nil {
				if pods, err = k.conn.ObservedPulls(ctx, c.Component); err != nil {
					return nil, err
				}
			}
		}
		for _, pod := range pods {
			key := fmt.Sprintf("%q %q %q %q", use.Subject, pod.Of.Namespace, pod.ServiceAccount, pod.Secrets)
			if _, done := k.read[key]; !done {
				found, err := k.conn.PullSecrets(ctx, pod, coming)
				if err != nil {
					return nil, err
				}
				k.read[key] = found
			}
			configs = append(configs, k.read[key]...)
		}
	}
	return configs, nil
}
