package source

import (
	"errors"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/fleet"
)

func (s *Snapshot) fleet() *fleet.Fleet {
	s.loading.Do(func() { s.loaded = fleet.Load(s.files, s.root) })
	return s.loaded
}

// Clusters returns the names of the fleet's clusters, in order. The error joins
// the faults of upkeep.yaml, each a [format.Finding]; the names are good even then.
func (s *Snapshot) Clusters() ([]string, error) {
	var faults []error
	for _, fault := range s.fleet().Faults() {
		faults = append(faults, fault)
	}
	return s.fleet().Names(), errors.Join(faults...)
}

// Cluster returns what a cluster should run, or false if it has no file.
func (s *Snapshot) Cluster(name string) (format.Cluster, bool) { return s.fleet().Cluster(name) }

// Inputs returns the paths of the files that describe a cluster and the given
// components, whether or not they exist. Manifests are not among them.
func (s *Snapshot) Inputs(cluster string, components ...string) []string {
	return s.fleet().Inputs(cluster, components...)
}
