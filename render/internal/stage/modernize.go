package stage

import (
	"encoding/json"
	"fmt"
	"path"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// modernize says the same as k without its deprecated fields, about which
// Kustomize prints straight to standard error. Only vars has no equivalent.
//
// `kustomize edit fix` moves the old patches to patches, which changes when
// they run. Here each keeps its turn, by way of components: those run in order,
// just before the kustomization's own transformers. Its paths are absolute by now.
//
//nolint:staticcheck // the deprecated fields are its subject
func (s *stager) modernize(dir string, k *types.Kustomization, pos fault.Pos) error {
	if len(k.CommonLabels) > 0 && !s.labelFields {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
		k.CommonLabels = nil
	}
	var steps []types.Kustomization
	if len(k.PatchesStrategicMerge) > 0 {
		config, err := builtin("PatchStrategicMergeTransformer", 0, map[string]any{"paths": k.PatchesStrategicMerge})
		if err != nil {
			return err
		}
		steps = append(steps, types.Kustomization{Transformers: []string{config}})
	}
	if len(k.PatchesJson6902) > 0 {
		// These run before patchesJson6902; replicas, images and replacements after.
		var step types.Kustomization
		step.Patches, k.Patches = k.Patches, nil
		step.Namespace, k.Namespace = k.Namespace, ""
		step.NamePrefix, k.NamePrefix = k.NamePrefix, ""
		step.NameSuffix, k.NameSuffix = k.NameSuffix, ""
		step.Labels, k.Labels = k.Labels, nil
		step.CommonLabels, k.CommonLabels = k.CommonLabels, nil
		step.CommonAnnotations, k.CommonAnnotations = k.CommonAnnotations, nil
		for i, p := range k.PatchesJson6902 {
			config, err := builtin("PatchJson6902Transformer", i, map[string]any{"target": p.Target, "path": p.Path, "jsonOp": p.Patch})
			if err != nil {
				return err
			}
			step.Transformers = append(step.Transformers, config)
		}
		steps = append(steps, step)
	}
	k.PatchesStrategicMerge, k.PatchesJson6902 = nil, nil
	for i, step := range steps {
		step.Kind = types.ComponentKind
		staged := path.Join("/steps", dir, fmt.Sprintf("#%d", i))
		if err := s.putKustomization(staged, step, pos); err != nil {
			return err
		}
		k.Components = append(k.Components, relative(dir, staged))
	}
	return nil
}

func builtin(kind string, n int, config map[string]any) (string, error) {
	config["apiVersion"], config["kind"] = "builtin", kind
	config["metadata"] = map[string]string{"name": fmt.Sprintf("patch-%d", n)}
	encoded, err := json.Marshal(config)
	return string(encoded), err
}
