package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Accepts reports whether a reviewer has let a finding through, for the target
// or one of the given versions, and keeps the acceptance for the audit trail.
func (rt *Route) Accepts(f format.Finding, versions ...format.Version) bool {
	versions = append(versions, rt.Target, rt.cluster.Kubernetes.Version)
	for _, a := range rt.cluster.Accept {
		if slices.ContainsFunc(versions, func(v format.Version) bool { return a.Covers(f, v, rt.now) }) {
			if !slices.Contains(rt.Accepted, a) {
				rt.Accepted = append(rt.Accepted, a)
			}
			return true
		}
	}
	return false
}

// Block adds a blocker unless it is accepted, and says how to accept it if it can be.
func (rt *Route) Block(f format.Finding, versions ...format.Version) {
	if slices.Contains(format.Acceptable, f.Reason) {
		if rt.Accepts(f, versions...) {
			return
		}
		f.Remedy += "; or " + HowToAccept(rt.cluster, f.Reason, f.Subject, cmp.Or(append(versions, rt.Target)...))
	}
	if !slices.Contains(rt.Blockers, f) {
		rt.Blockers = append(rt.Blockers, f)
	}
}

// HowToAccept spells out the line that lets a blocker or a wait through.
func HowToAccept(cluster format.Cluster, reason format.Reason, subject format.Subject, version format.Version) string {
	limit := "until: YYYY-MM-DD"
	if !version.IsZero() {
		limit = "version: " + version.String()
	}
	return fmt.Sprintf("add {reason: %s, subject: %s, %s, why: …} under accept in %s", reason, subject, limit, cluster.File)
}
