package journal

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// AwaitAdmission waits a few seconds at most for a dead webhook to stop refusing
// the Lease and the journal. An API server takes a moment to act on a changed
// configuration.
func AwaitAdmission(ctx context.Context, client *kube.Client) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	nothing, dryRun := []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	for pause := kube.NewBackoff(); ; {
		_, lease := client.Leases.Leases(state.Namespace).Patch(ctx, leaseName, types.MergePatchType, nothing, dryRun)
		_, journal := client.Core.Secrets(state.Namespace).Patch(ctx, journalName, types.MergePatchType, nothing, dryRun)
		if !kube.WebhookDown(lease) && !kube.WebhookDown(journal) || !pause.Wait(ctx) {
			return
		}
	}
}
