package source

import (
	"errors"
	"os"
	"testing"

	"github.com/upkeep-sh/upkeep/source/format"
)

func TestARepositoryThatVanishesIsNoFleetWithoutClusters(t *testing.T) {
	g := newCheckout(t)
	g.commit("Add prod", "clusters/prod.yaml", "components: {}", "status/prod.yaml", "id: abc")
	s := mustFetch(t, mustOpen(t, Options{Location: g.dir}))
	mustDo(t, os.Rename(g.path(".git"), g.path("away")))

	cluster, exists := s.Cluster("prod")
	if !exists || len(cluster.Faults) != 1 || cluster.Faults[0].Reason != format.SourceUnavailable {
		t.Errorf("got %+v (exists: %t), want one SourceUnavailable", cluster.Faults, exists)
	}
	if _, err := s.Status("prod"); err == nil || errors.Is(err, ErrNoStatus) {
		t.Errorf("the status gave %v, want an error that is not ErrNoStatus", err)
	}

	mustDo(t, os.Rename(g.path("away"), g.path(".git")))
	cluster, exists = s.Cluster("prod")
	wantSame(t, "valid once it is back", exists && len(cluster.Faults) == 0, true)
}
