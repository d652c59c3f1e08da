package scaffold

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// offers are the comments that suggest a driver.
type offers struct {
	controlPlane []string
	pool         func(group) []string
	anyPatch     bool
}

func offersFor(context string, seen state.Census) offers {
	home, server := homeOf(context), seen.Kubernetes().String()
	from := func(suffix, label string) bool {
		return len(seen.Servers) == 0 && (suffix != "" && strings.Contains(server, suffix) || slices.ContainsFunc(seen.Nodes, func(n state.Node) bool { return n.Labels[label] != "" }))
	}
	// A cloud's command moves only the pools that the cloud itself manages.
	managed := func(label string, words func(pool string) []string) func(group) []string {
		return func(g group) []string {
			if g.label != label {
				return nil
			}
			return append(command(words(g.name)), "# timeout: 4h")
		}
	}
	none := func(group) []string { return nil }
	switch {
	case len(seen.Platform) > 0:
		return offers{controlPlane: []string{"# driver: manifests", "# path: drivers/openshift # a ClusterVersion: see upkeep's recipes", "# timeout: 3h"}, pool: none}
	case from("-eks-", eksLabel):
		rest := []string{"--region", cmp.Or(home.place, "REGION"), "--kubernetes-version", "${upkeep.minor}"}
		return offers{
			command(append([]string{"aws", "eks", "update-cluster-version", "--name", home.name}, rest...)),
			managed(eksLabel, func(pool string) []string {
				return append([]string{"aws", "eks", "update-nodegroup-version", "--cluster-name", home.name, "--nodegroup-name", pool}, rest...)
			}), true,
		}
	case from("-gke.", gkeLabel):
		words := func(what string) []string {
			return []string{
				"gcloud", "container", "clusters", "upgrade", home.name, "--project=" + cmp.Or(home.project, "PROJECT"),
				"--location=" + cmp.Or(home.place, "LOCATION"), what, "--cluster-version=${upkeep.version}", "--quiet",
			}
		}
		return offers{controlPlane: command(words("--master")), pool: managed(gkeLabel, func(pool string) []string { return words("--node-pool=" + pool) })}
	case from("", aksLabel):
		rest := []string{"-g", "RESOURCE_GROUP", "--kubernetes-version", "${upkeep.version}", "--yes"}
		return offers{
			controlPlane: command(append([]string{"az", "aks", "upgrade", "--name", home.name, "--control-plane-only"}, rest...)),
			pool: managed(aksLabel, func(pool string) []string {
				return append([]string{"az", "aks", "nodepool", "upgrade", "--cluster-name", home.name, "--name", pool}, rest...)
			}),
		}
	case strings.Contains(server, "+k3s") || strings.Contains(server, "+rke2"):
		plan := func(role string) []string {
			return []string{"# driver: manifests", "# path: drivers/system-upgrade-controller/" + role + " # a Plan: see upkeep's recipes"}
		}
		return offers{controlPlane: plan("server"), pool: func(group) []string { return plan("agent") }}
	case len(seen.Servers) > 0:
		kubeadm := []string{"# driver: kubeadm"}
		return offers{controlPlane: kubeadm, pool: func(group) []string { return kubeadm }}
	}
	return offers{controlPlane: []string{"# upkeep's recipes have a driver for each kind of cluster."}, pool: none}
}

func command(words []string) []string {
	for i, word := range words {
		words[i] = text(word)
	}
	return []string{"# driver: command", "# command: [" + strings.Join(words, ", ") + "]"}
}
