package planner

import "github.com/upkeep-sh/upkeep/source/format"

// PausedBy says what pauses a cluster, if anything does: a line in Git, or a person.
func PausedBy(cluster format.Cluster, pause *format.Pause) string {
	switch {
	case pause == nil:
		return cluster.PausedAt
	case pause.Why == "":
		return pause.By
	}
	return pause.By + " (" + pause.Why + ")"
}
