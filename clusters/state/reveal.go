package state

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Reveal returns the real body of each of a component's manifests, in their order, and
// the random values in them. Only a step calls it, so no plan ever holds such a value.
type Reveal func(Memory) (bodies []*unstructured.Unstructured, drawn map[string]string, err error)

// Memory is what a cluster knows of a component's random values.
type Memory struct {
	Drawn map[string]string
	// Renew has the certificates that are past half their life made anew.
	Renew bool
	// Secret returns a live Secret's data, or nil if there is none.
	Secret func(namespace, name string) (map[string][]byte, error)
}
