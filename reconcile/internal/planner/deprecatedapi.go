package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// MinorAhead reports whether a decision needs the cluster's calls to deprecated
// APIs, and gives the version that the way leads to.
func MinorAhead(cluster format.Cluster, seen state.Cluster, now time.Time) (target format.Version, ahead bool) {
	j := newJourney(cluster, seen, now)
	return j.target, j.climbs()
}

// climbs reports whether the way leads to a newer minor.
func (j *journey) climbs() bool {
	return len(j.servers()) > 0 && j.target.Minor() > j.seen.Kubernetes().Minor()
}

// checkCalls warns of clients that use an API which a version on the way removes.
// It cannot block: the count never falls, and Kubernetes' own controllers add to it.
func (d *decision) checkCalls() {
	j, calls := d.journey, d.seen.Calls
	if !j.climbs() {
		return
	}
	if !calls.Known {
		d.uncheck(format.DeprecatedAPI)
	}
	all := slices.Clone(calls.Reported)
	for _, call := range calls.APIs {
		if minor := call.Removed.Minor(); minor > d.seen.Kubernetes().Minor() && minor <= j.target.Minor() {
			all = append(all, format.Finding{Subject: format.ControlPlane, Reason: format.DeprecatedAPI,
				Message: fmt.Sprintf("clients have called %s in %s, which %s no longer serves", call.Resource, call.APIVersion, j.release(minor)),
				Remedy:  "find them by k8s.io/deprecated in the API server's audit log, and upgrade them first; Kubernetes' own controllers need nothing"})
		}
	}
	slices.SortStableFunc(all, func(a, b format.Finding) int { return cmp.Compare(a.Message, b.Message) })
	d.warn(slices.CompactFunc(all, func(a, b format.Finding) bool { return a.Message == b.Message })...)
}
