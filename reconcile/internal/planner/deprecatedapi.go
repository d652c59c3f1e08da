package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// checkCalls warns of clients that use an API which a version on the way removes.
// It cannot block: the count never falls, and Kubernetes' own controllers add to it.
func (d *decision) checkCalls() {
	rt, calls := d.route, d.seen.Calls
	if !rt.RaisesMinor() {
		return
	}
	if !calls.Known {
		d.leaveUnchecked(format.DeprecatedAPI)
	}
	all := slices.Clone(calls.Reported)
	for _, call := range calls.APIs {
		if minor := call.Removed.Minor(); minor > d.seen.Kubernetes().Minor() && minor <= rt.Target.Minor() {
			all = append(all, format.Finding{Subject: format.ControlPlane, Reason: format.DeprecatedAPI,
				Message: fmt.Sprintf("clients have called %s in %s, which %s no longer serves", call.Resource, call.APIVersion, rt.ReleaseName(minor)),
				Remedy:  "find them by k8s.io/deprecated in the API server's audit log, and upgrade them first; Kubernetes' own controllers need nothing"})
		}
	}
	slices.SortStableFunc(all, func(a, b format.Finding) int { return cmp.Compare(a.Message, b.Message) })
	d.warn(slices.CompactFunc(all, func(a, b format.Finding) bool { return a.Message == b.Message })...)
}
