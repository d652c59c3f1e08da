package reconcile

import (
	"context"
	"errors"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Statuses returns the clusters' status files. A cluster without one has a
// NoStatus warning and no phase.
func Statuses(ctx context.Context, o Options) ([]format.Status, error) {
	snapshot, names, err := read(ctx, o)
	if err != nil {
		return nil, err
	}
	statuses := make([]format.Status, len(names))
	for i, name := range names {
		statuses[i] = statusOf(snapshot, name)
	}
	return statuses, nil
}

// statusOf gives a cluster without a status file a NoStatus warning and no phase.
func statusOf(snapshot *source.Snapshot, name string) format.Status {
	s, err := snapshot.Status(name)
	if newer, ok := errors.AsType[format.Finding](err); ok {
		s.Phase, s.Summary, s.Failures = format.PhaseInvalid, newer.Message, []format.Finding{newer}
	} else if err != nil {
		s.Warnings = []format.Finding{noStatus(name, err)}
		s.Summary = s.Warnings[0].Message
	}
	s.APIVersion = format.APIVersion
	return s
}

func noStatus(name string, why error) format.Finding {
	finding := format.Finding{Subject: format.WholeCluster, Reason: format.NoStatus, Message: "nothing has been observed yet", Remedy: "run upkeep reconcile " + name + ", then pull"}
	if errors.Is(why, source.ErrDamagedStatus) {
		finding.Message = "status/" + name + ".yaml is damaged"
		finding.Remedy += "; " + format.OneLine(why.Error())
	}
	return finding
}
