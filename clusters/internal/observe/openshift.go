package observe

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/source/format"
)

// clusterVersion reads OpenShift's own account of its version, where there is one.
func clusterVersion(ctx context.Context, client *kube.Client) (platform []format.Version, problem string, err error) {
	resource, err := client.Resource(schema.GroupVersionKind{Group: "config.openshift.io", Kind: "ClusterVersion"})
	if errors.Is(err, kube.ErrNotServed) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	object, err := client.Dynamic.Resource(resource.GroupVersionResource).Get(ctx, "version", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}

	for _, condition := range kube.Items(object.Object, "status", "conditions") {
		if condition["type"] == "Failing" && condition["status"] == "True" {
			// Its message counts retries and percentages, so only the reason is kept.
			problem = "the ClusterVersion is Failing"
			if reason, _ := condition["reason"].(string); reason != "" {
				problem += " (" + reason + ")"
			}
		}
	}
	history := kube.Items(object.Object, "status", "history") // newest first
	completed := slices.IndexFunc(history, func(entry map[string]any) bool { return entry["state"] == "Completed" })
	if completed < 0 {
		return nil, "the ClusterVersion has not completed any version yet", nil
	}
	for _, i := range slices.Compact([]int{completed, 0}) {
		text, _ := history[i]["version"].(string)
		if version, err := format.ParseVersion(text); err == nil {
			platform = append(platform, version)
		}
	}
	return slices.Compact(platform), problem, nil
}
