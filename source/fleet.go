package source

import (
	"errors"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/fleet"
)

func (s *Snapshot) fleet() *fleet.Fleet {
	s.loading.Lock()
	defer s.loading.Unlock()
	if s.loaded == nil || s.loaded.Lost() != nil { // The repository may be back.
		s.loaded = fleet.Load(s.files, s.root)
	}
	return s.loaded
}

// Clusters returns the names of the fleet's clusters, in order. The error joins
// the faults of upkeep.yaml, each a [format.Finding]; the names are good even then.
func (s *Snapshot) Clusters() ([]string, error) {
	if s.doubt != nil {
		return s.doubtedClusters()
	}
	f := s.fleet()
	if err := f.Lost(); err != nil {
		return nil, unreadable(err)
	}
	var faults []error
	for _, fault := range f.Faults() {
		faults = append(faults, fault)
	}
	return f.Names(), errors.Join(faults...)
}

// Cluster returns what a cluster should run, or false if it has no file. If the
// repository itself cannot be read, the one fault is a SourceUnavailable, and if
// the trusted keys do not vouch for the commit, an UnverifiedCommit.
func (s *Snapshot) Cluster(name string) (format.Cluster, bool) {
	if s.doubt != nil {
		return s.doubtedCluster(name)
	}
	f := s.fleet()
	cluster, exists := f.Cluster(name)
	if err := f.Lost(); err != nil {
		return format.Cluster{Name: name, Faults: []format.Finding{unreadable(err)}}, true
	}
	return cluster, exists
}

func unreadable(err error) format.Finding {
	return format.Finding{
		Subject: format.WholeCluster, Reason: format.SourceUnavailable,
		Message: "the repository cannot be read: " + err.Error(), Remedy: "check that it is still there, and run git fsck in it",
	}
}

// Inputs returns the paths of the files that describe a cluster and the given
// components, whether or not they exist. Manifests are not among them.
func (s *Snapshot) Inputs(cluster string, components ...string) []string {
	return s.fleet().Inputs(cluster, components...)
}
