package planner

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Identify returns a WrongCluster blocker if the context has led to a cluster
// other than the one that the status file describes, or to one that another
// name is already in charge of.
func Identify(cluster format.Cluster, recordedID string, seen state.Cluster) []format.Finding {
	finding := format.Finding{Subject: format.WholeCluster, Reason: format.WrongCluster}
	switch name := seen.Journal.Cluster; {
	case name != "" && name != cluster.Name:
		finding.Message = fmt.Sprintf("context %s leads to the cluster that upkeep knows as %s", cluster.Context, name)
		finding.Remedy = fmt.Sprintf("correct context in %s or the kubeconfig; if you renamed the cluster, run: kubectl -n %s delete secret journal",
			cluster.File, state.Namespace)
	case recordedID != "" && recordedID != seen.ID:
		finding.Message = fmt.Sprintf("context %s leads to a cluster with id %s, not %s", cluster.Context, seen.ID, recordedID)
		finding.Remedy = fmt.Sprintf("correct context in %s or the kubeconfig; if the cluster was rebuilt, delete status/%s.yaml", cluster.File, cluster.Name)
	default:
		return nil
	}
	return []format.Finding{finding}
}
