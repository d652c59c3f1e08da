// Package policy is the version-skew policy, in minor versions.
package policy

import "github.com/upkeep-sh/upkeep/source/format"

// A Rule says how far kubelets may be behind the API servers in one cluster.
type Rule struct {
	openShift, kubeadm bool
	most               *int
}

// For returns a cluster's rule.
func For(cluster format.Cluster) Rule {
	return Rule{
		openShift: cluster.Kubernetes.Distribution == format.OpenShift,
		kubeadm:   cluster.ControlPlane.Driver == format.KubeadmDriver,
		most:      cluster.Kubernetes.MaxKubeletSkew,
	}
}

// Lag is how many minors a kubelet may be behind an API server, given their minors.
func (r Rule) Lag(server, kubelet int) int {
	const openShift4, openShift5 = 13, 36 // the Kubernetes minors of 4.0 and 5.0
	lag := upstreamLag(kubelet)
	switch {
	case r.openShift && server >= openShift5:
		lag = 1 + (server-openShift5)%3
	case r.openShift:
		lag = 2 - (server-openShift4)%2
	case r.kubeadm && server < 29:
		lag = 1
	}
	if r.most != nil {
		return min(lag, *r.most)
	}
	return lag
}

func upstreamLag(minor int) int {
	if minor < 25 {
		return 2
	}
	return 3
}

// Allows reports whether a kubelet may run under an API server, given their minors.
func (r Rule) Allows(server, kubelet int) bool {
	return kubelet <= server && server-kubelet <= r.Lag(server, kubelet)
}

// AllowsProxy reports whether kube-proxy may run under an API server.
func AllowsProxy(server, proxy int) bool {
	return proxy <= server && server-proxy <= upstreamLag(proxy)
}

// AllowsController reports whether a controller-manager or scheduler may run under an API server.
func AllowsController(server, controller int) bool {
	return controller == server || controller == server-1
}
