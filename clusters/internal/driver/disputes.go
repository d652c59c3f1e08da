package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// rivals are the field managers that would put back what a driver changes.
var rivals = map[string]string{
	"kustomize-controller": "Flux", "helm-controller": "Flux", "helm": "Helm",
	"argocd-controller": "Argo CD", "argocd-application-controller": "Argo CD",
	kube.Manager: "one of upkeep's components",
}

// Disputes has a sentence for each field that a run would change and that
// another deployment tool declares. Any other refusal is left for the step to report.
func Disputes(ctx context.Context, client *kube.Client, of format.Subject, run state.Run) ([]string, error) {
	objects, _ := split(run)
	if len(objects) == 0 {
		return nil, nil
	}
	client, err := client.In(run.Context)
	if err == nil {
		err = client.Discover(ctx)
	}
	if err != nil {
		return nil, err
	}
	var disputes []string
	for _, object := range objects {
		at, body, err := locate(client, object)
		if err == nil {
			_, err = at.Apply(ctx, body.GetName(), body, metav1.ApplyOptions{FieldManager: manager(of), DryRun: []string{metav1.DryRunAll}})
		}
		var status apierrors.APIStatus
		switch {
		case err == nil, errors.Is(err, kube.ErrNotServed), kube.WebhookDown(err):
		case kube.Passing(err), !errors.As(err, &status):
			return nil, err
		case status.Status().Details != nil:
			for _, cause := range status.Status().Details.Causes {
				if tool := rival(cause); tool != "" {
					disputes = append(disputes, fmt.Sprintf("%s declares %s of %s", tool, strings.TrimPrefix(cause.Field, "."), refOf(body)))
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(disputes))), nil
}

// rival names the tool behind a conflict. The API gives its field manager
// nowhere but in the message, in quotes.
func rival(cause metav1.StatusCause) string {
	for manager, tool := range rivals {
		if cause.Type == metav1.CauseTypeFieldManagerConflict && strings.Contains(cause.Message, strconv.Quote(manager)) {
			return tool
		}
	}
	return ""
}
