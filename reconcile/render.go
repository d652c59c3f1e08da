package reconcile

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Render returns the manifests of a cluster's component, or of them all in order.
// Faults in the files come back as findings; an error means that nothing could be done.
func Render(ctx context.Context, o Options, name, component string) ([]*unstructured.Unstructured, []format.Finding, error) {
	o.Clusters = []string{name}
	snapshot, _, err := read(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	cluster, _ := snapshot.Cluster(name)
	if len(cluster.Faults) > 0 {
		return nil, cluster.Faults, nil
	}
	if component != "" {
		var known []string
		cluster.Components = slices.DeleteFunc(cluster.Components, func(c format.Component) bool {
			known = append(known, c.Name)
			return c.Name != component
		})
		if len(cluster.Components) == 0 {
			return nil, nil, fmt.Errorf("%s: %w", name, unknown("component", component, known))
		}
		if cluster.Components[0].Observe != nil {
			return nil, nil, fmt.Errorf("%s is observed: another tool runs it, so it has no manifests", component)
		}
	}
	recorded, _ := snapshot.Status(name) // Without one, only ${upkeep.kubernetes} is missing.
	s, err := o.surveyor(nil).Components(ctx, snapshot, cluster, planner.Recall(recorded))
	if err != nil {
		return nil, nil, err
	}

	var faults []format.Finding
	for _, b := range s.Builds {
		if b.Failure != nil {
			faults = append(faults, *b.Failure)
		} else if b.Skipped {
			finding := noStatus(name, nil)
			finding.Subject, finding.Message = format.ComponentSubject(b.Name), b.Name+" depends on the cluster's Kubernetes version, which has not been observed yet"
			faults = append(faults, finding)
		}
	}
	var objects []*unstructured.Unstructured
	for _, c := range s.Wanted.Components() {
		if c.Reveal != nil {
			o.tell(format.Progress{Cluster: name, Subject: format.ComponentSubject(c.Name), Kind: format.Warning,
				Text: c.Name + " has stand-ins for its encrypted or random values; do not apply this output"})
		}
		for _, m := range c.Manifests {
			body := m.Body
			if c.Namespace != "" && m.Namespace != body.GetNamespace() && m.Namespace != "" {
				body = body.DeepCopy()
				body.SetNamespace(m.Namespace)
			}
			objects = append(objects, body)
		}
	}
	return objects, faults, nil
}
