package survey

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Touched reports whether anything that a cluster's plan is made of differs
// from the base. It renders nothing.
func (s Surveyor) Touched(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster) (bool, error) {
	before, _ := s.Base.Cluster(cluster.Name)
	if !reflect.DeepEqual(onTheWay(before, seen), onTheWay(cluster, seen)) {
		return true, nil
	}
	if len(cluster.Faults) > 0 {
		return false, nil
	}
	now, err := s.sources(ctx, snapshot, cluster, seen)
	if err != nil {
		return false, err
	}
	then, err := s.sources(ctx, s.Base, cluster, seen)
	return !slices.Equal(now, then), err
}

// onTheWay leaves out the releases that are of no concern to a cluster, so that
// listing a new one does not touch the whole fleet.
func onTheWay(c format.Cluster, seen state.Cluster) format.Cluster {
	target, running := c.Kubernetes.Version.Minor(), seen.Kubernetes().Minor()
	var releases []format.Release
	for _, r := range c.Kubernetes.Releases {
		if minor := r.Version.Minor(); (target >= 0 || c.Kubernetes.FollowsKubelets) && minor <= max(target, running) {
			releases = append(releases, r)
		}
	}
	c.Kubernetes.Releases = releases
	return essence(c)
}

// sources lists the digests of all that a survey would render.
func (s Surveyor) sources(ctx context.Context, snapshot *source.Snapshot, cluster format.Cluster, seen state.Cluster) ([]string, error) {
	s.tracer = &tracer{}
	survey, err := s.Components(ctx, snapshot, cluster, seen)
	if err == nil {
		err = s.fillTemplates(ctx, survey, nil)
	}
	return slices.Sorted(slices.Values(s.tracer.sources)), err
}

// A tracer takes the place of rendering.
type tracer struct {
	sync.Mutex
	sources []string
}
