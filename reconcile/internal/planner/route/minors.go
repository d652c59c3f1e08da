package route

import (
	"fmt"

	"github.com/upkeep-sh/upkeep/source/format"
)

// RaisesMinor reports whether the way leads to a newer minor.
func (j *Route) RaisesMinor() bool {
	return len(j.Servers()) > 0 && j.Target.Minor() > j.seen.Kubernetes().Minor()
}

// MinorAt is the newest Kubernetes minor in a slot, or -1 if none is known. A
// cluster that has never been seen is taken to run what Git asks for.
func (j *Route) MinorAt(slot int) int {
	servers := j.seen.APIServers
	switch {
	case len(servers) == 0:
		return j.cluster.Kubernetes.Version.Minor()
	case slot <= 0 || slot >= len(j.Stops):
		return servers[len(servers)-1].Minor()
	}
	return j.Stops[slot].Minor()
}

// NewestMinor is the newest minor of the whole way, even one that a missing release bars.
func (j *Route) NewestMinor() int { return max(j.MinorAt(0), j.Target.Minor()) }

// ReleaseName names a Kubernetes minor as the cluster's people know it.
func (j *Route) ReleaseName(minor int) string {
	name := fmt.Sprintf("Kubernetes 1.%d", minor)
	if j.cluster.Kubernetes.Distribution == format.OpenShift {
		return fmt.Sprintf("OpenShift %s (%s)", j.minorName(minor), name)
	}
	return name
}

// minorName writes a Kubernetes minor in the distribution's numbering.
func (j *Route) minorName(minor int) string {
	for _, major := range []int{5, 4} {
		first, _ := format.ParseVersion(fmt.Sprintf("%d.0", major))
		if j.cluster.Kubernetes.Distribution == format.OpenShift && minor >= first.Minor() {
			return fmt.Sprintf("%d.%d", major, minor-first.Minor())
		}
	}
	return fmt.Sprintf("1.%d", minor)
}

// KubernetesAt is the Kubernetes version in a slot, in Kubernetes' own numbering.
func (j *Route) KubernetesAt(slot int) format.Version {
	if slot == 0 || slot >= len(j.Stops) {
		return j.seen.Kubernetes().Release()
	}
	return AsKubernetes(j.Stops[slot])
}

// AsKubernetes gives an OpenShift version Kubernetes' own numbering.
func AsKubernetes(v format.Version) format.Version {
	if major, _ := v.Numbers(); major != 1 {
		v, _ = format.ParseVersion(fmt.Sprintf("1.%d", v.Minor()))
	}
	return v.Release()
}
