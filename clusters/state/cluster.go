// Package state holds plain data about a cluster: what was observed, what
// upkeep keeps there, and the step in hand.
//
// Start at [Cluster] and [Step]. The planner turns the first into the second,
// and package clusters fills in the first and carries out the second.
package state

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Namespace is where upkeep keeps the journal, the inventories and the Lease.
const Namespace = "upkeep-system"

// A Cluster is what was seen at one moment.
type Cluster struct {
	// Live is false for a cluster known only from its status file. It then
	// has versions, but no kinds, objects or inventory entries.
	Live bool
	// ID is the UID of the kube-system Namespace.
	ID string
	Control
	// Nodes are in order of name. A status file gives one without a name for
	// each version in each pool.
	Nodes []Node
	// Workloads is read only where a drain lies ahead.
	Workloads *Workloads
	// Namespaced has every kind that the cluster serves, and its scope.
	Namespaced  map[schema.GroupKind]bool
	Journal     Journal
	Inventories map[string]Inventory // by component
	Inspection
	// Unclaimed has the live images of components that upkeep has yet to apply.
	Unclaimed map[string][]string
	Images    Images
	// Calls are read only where a hop lies ahead.
	Calls Calls
	// Since is when the control plane was first seen at its version.
	Since time.Time
}

// Running returns the version of a component that runs, if that can be told,
// and whether it runs at all.
func (c Cluster) Running(component format.Component) (version format.Version, runs bool) {
	if component.Observe != nil && c.Live {
		return c.Sightings[component.Name].Version, true
	}
	inventory, images := c.Inventories[component.Name], c.Unclaimed[component.Name]
	if inventory.Healthy != nil {
		version, images = inventory.Healthy.Version, inventory.Healthy.Images
	}
	if version = cmp.Or(version, inventory.Applied.Version); !version.IsZero() {
		return version, true
	}
	for _, image := range images {
		tag := format.ImageVersion(image)
		_, listed := component.Supported(tag)
		if (listed || len(component.Versions) == 0 && strings.Contains(image, component.Name)) && (version.IsZero() || tag.Less(version)) {
			version = tag
		}
	}
	return version, len(images) > 0
}

// Kubernetes is the oldest API server's version.
func (c Cluster) Kubernetes() format.Version {
	if len(c.APIServers) == 0 {
		return format.Version{}
	}
	return c.APIServers[0]
}

// An Inspection is the live side of some components.
type Inspection struct {
	// Objects lacks exactly those objects that are known not to exist.
	Objects map[Ref]Object
	// Sightings are the observed components, by name.
	Sightings map[string]Sighting
}

// A Sighting is the state of a component that another tool runs.
type Sighting struct {
	Version format.Version
	Images  []string
	Health  Health
}

// A Component is a component with its manifests, ready to compare or apply.
type Component struct {
	format.Component
	Manifests []Manifest
	// Reveal is set if the manifests have stand-ins, and must not be applied as they are.
	Reveal Reveal
}
