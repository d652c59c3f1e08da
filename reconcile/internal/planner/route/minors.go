package route

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/source/format"
)

// RaisesMinor reports whether the way leads to a newer minor.
func (rt *Route) RaisesMinor() bool {
	return len(rt.Servers()) > 0 && rt.Target.Minor() > rt.seen.Kubernetes().Minor()
}

// MinorAt is the newest Kubernetes minor in a slot, or -1 if none is known. A
// cluster that has never been seen is taken to run what Git asks for.
func (rt *Route) MinorAt(slot int) int {
	servers := rt.seen.APIServers
	switch {
	case len(servers) == 0:
		return rt.cluster.Kubernetes.Version.Minor()
	case slot <= 0 || slot >= len(rt.Stops):
		return servers[len(servers)-1].Minor()
	}
	return rt.Stops[slot].Minor()
}

// NewestMinor is the newest minor of the whole way, even one that a missing release bars.
func (rt *Route) NewestMinor() int { return max(rt.MinorAt(0), rt.Target.Minor()) }

// ReleaseName names a Kubernetes minor as the cluster's people know it.
func (rt *Route) ReleaseName(minor int) string {
	name := fmt.Sprintf("Kubernetes 1.%d", minor)
	if rt.cluster.Kubernetes.Distribution == format.OpenShift {
		return fmt.Sprintf("OpenShift %s (%s)", rt.minorName(minor), name)
	}
	return name
}

// minorName writes a Kubernetes minor in the distribution's numbering.
func (rt *Route) minorName(minor int) string {
	for _, major := range []int{5, 4} {
		first, _ := format.ParseVersion(fmt.Sprintf("%d.0", major))
		if rt.cluster.Kubernetes.Distribution == format.OpenShift && minor >= first.Minor() {
			return fmt.Sprintf("%d.%d", major, minor-first.Minor())
		}
	}
	return fmt.Sprintf("1.%d", minor)
}

// KubernetesAt is the Kubernetes version in a slot, in Kubernetes' own numbering.
func (rt *Route) KubernetesAt(slot int) format.Version {
	if slot == 0 || slot >= len(rt.Stops) {
		return rt.seen.Kubernetes().Release()
	}
	return AsKubernetes(rt.Stops[slot])
}

// AsKubernetes gives an OpenShift version Kubernetes' own numbering.
func AsKubernetes(v format.Version) format.Version {
	if major, _ := v.Numbers(); major != 1 {
		v, _ = format.ParseVersion(fmt.Sprintf("1.%d", v.Minor()))
	}
	return v.Release()
}
