package kubeadm

import (
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// addonPhasesSince is the first minor whose "upgrade apply" and "upgrade node"
// have the phases addon/coredns and addon/kube-proxy. Before it, both move the
// add-ons as part of the control plane.
const addonPhasesSince = 32

// arguments are kubeadm's, or none if it has nothing to do in this phase.
//
// An older patch needs no flag. In particular --force is never added: it would
// also turn off kubeadm's own checks of version skew.
func arguments(run state.KubeadmRun, phase state.Phase) []string {
	node := append([]string{"upgrade", "node"}, nodeFlags(run.Flags)...)
	switch {
	case phase == state.KubeletPhase && run.OnControlPlane:
		return nil
	case phase == state.KubeletPhase:
		return node
	case !run.First:
		// Whichever control-plane node comes last is the one that moves the add-ons.
		return append(node, skipAddons(run)...)
	}
	apply := []string{"upgrade", "apply", "v" + run.Version.String(), "--yes"}
	return slices.Concat(apply, run.Flags, skipAddons(run), ignoreCoreDNS(run))
}

func skipAddons(run state.KubeadmRun) []string {
	if len(run.Leave) == 0 || run.Version.Minor() < addonPhasesSince {
		return nil
	}
	return []string{"--skip-phases=addon/" + strings.Join(run.Leave, ",addon/")}
}

// unskippable are the add-ons that have to be left alone by a kubeadm that has no flag for it.
func unskippable(run state.KubeadmRun, phase state.Phase) []string {
	if phase == state.ControlPlanePhase && run.Version.Minor() < addonPhasesSince {
		return run.Leave
	}
	return nil
}

// ignoreCoreDNS turns off the checks that refuse a CoreDNS newer than kubeadm
// knows, which run even when its phase is skipped.
func ignoreCoreDNS(run state.KubeadmRun) []string {
	// kubeadm refuses the name of a check beside "all".
	all := slices.Contains(run.Flags, "--ignore-preflight-errors=all") || slices.Contains(run.Flags, "all")
	if all || !slices.Contains(run.Leave, "coredns") {
		return nil
	}
	return []string{"--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration"}
}

// nodeFlags are those flags of "upgrade apply" that "upgrade node" needs too.
// Without --patches, say, every node but the first would lose its patches.
func nodeFlags(flags []string) (shared []string) {
	keep := false
	for _, flag := range flags {
		if strings.HasPrefix(flag, "-") { // anything else is the value of the flag before
			name, _, _ := strings.Cut(flag, "=")
			keep = slices.Contains([]string{"--certificate-renewal", "--config", "--etcd-upgrade", "--ignore-preflight-errors", "--patches"}, name)
		}
		if keep {
			shared = append(shared, flag)
		}
	}
	return shared
}
