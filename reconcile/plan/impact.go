package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An Impact is what the whole way does to objects and nodes.
type Impact struct {
	// Changes are in the order of their components.
	Changes []Change
	// Unknown names the components and the parts of Kubernetes that may change, from nobody knows what.
	Unknown []string
	// Drains are in the order of their first move.
	Drains []Drain
}

// A Change is what happens to one object.
type Change struct {
	Component string
	state.Ref
	Effect Effect
	// Fields are the immutable ones that make it Replaced or Refused.
	Fields []string
	// Before and After are its manifests, with Secrets' values masked. Before is
	// nil if it is new to upkeep or not to be had, and After if it is no longer rendered.
	Before, After *unstructured.Unstructured
}

// An Effect is a kind of change. Scripts may match it.
type Effect string

// The effects, from the mildest.
const (
	Created Effect = "Created"
	// Updated is a change in place that restarts no pod.
	Updated Effect = "Updated"
	// Rolled is a change in place after which the object's controller replaces its pods.
	Rolled Effect = "Rolled"
	// Released means that it stays in the cluster, and is no longer upkeep's.
	Released Effect = "Released"
	// Refused means that an immutable field changes, and the object may not be recreated.
	Refused Effect = "Refused"
	// Replaced means deleted and created again.
	Replaced Effect = "Replaced"
	Deleted  Effect = "Deleted"
)

// A Drain says how often the nodes of a pool or the control plane go out of service.
type Drain struct {
	Subject format.Subject
	// Driver tells whether upkeep drains them, or leaves that to a provider.
	Driver format.Driver
	Times  int
	// Nodes are known only from a live cluster.
	Nodes []string
	// AtOnce is the pool's maxUnavailable, where upkeep drains: "1" or "10%".
	AtOnce string
}
