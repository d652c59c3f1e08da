package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A pool is an entry under pools, or the control plane.
type pool struct {
	Name  string
	Lines []string
}

const (
	roleLabel = "node-role.kubernetes.io/"
	eksLabel  = "eks.amazonaws.com/nodegroup"
	gkeLabel  = "cloud.google.com/gke-nodepool"
	aksLabel  = "kubernetes.azure.com/agentpool"

	overrideDriver = "driver: external # not the default's: nothing moves until you remove this"
	optOut         = "enabled: false # a default of upkeep.yaml, not found here"
)

// poolLabels have a pool's name as their value. The first that a node has counts.
var poolLabels = []string{
	eksLabel, "alpha.eksctl.io/nodegroup-name", "karpenter.sh/nodepool", "karpenter.sh/provisioner-name", "eks.amazonaws.com/compute-type",
	gkeLabel, aksLabel, "kops.k8s.io/instancegroup", "doks.digitalocean.com/node-pool", "hypershift.openshift.io/nodePool",
}

func (d *Description) describeNodes(seen state.Census, inherited format.Cluster) {
	masters := state.Select(seen.Nodes, inherited.ControlPlane.Nodes)
	offers := offersFor(d.Context, seen)
	goal := d.Running
	if offers.anyPatch {
		major, minor := goal.Numbers()
		d.AnyPatch = fmt.Sprintf("%d.%d", major, minor)
		goal, _ = format.ParseVersion(d.AnyPatch)
	}
	switch {
	case !seen.Whole:
		d.Unpinned = "Not all of it could be read"
	case len(masters) == 0:
		d.Unpinned = "Its provider may upgrade it unasked"
	case lags(oldestKubelet(masters), goal) || !level(seen.Control):
		d.Unpinned = "Its parts are at different versions"
	}
	// A default's "before" cannot be unset, and needs its driver. No hop is asked for.
	if inherited.ControlPlane.Driver == format.External {
		d.ControlPlane.Lines = offers.controlPlane
	} else if inherited.ControlPlane.Before == nil {
		d.ControlPlane.Lines = []string{overrideDriver}
	}

	left, taken := slices.Clone(seen.Nodes), []string{format.Unassigned}
	take := func(selection format.Selection) []state.Node {
		members := state.Select(left, selection)
		left = state.Select(left, format.Selection{Any: []string{""}, Except: selection.Any})
		return members
	}
	take(inherited.ControlPlane.Nodes)
	for _, p := range inherited.Pools[:len(inherited.Pools)-1] { // The last is that of the unassigned.
		entry, members := pool{Name: p.Name}, take(p.Nodes)
		switch oldest := oldestKubelet(members); {
		case len(members) == 0:
			entry.Lines = []string{optOut}
		case p.Driver != format.External:
			entry.Lines = []string{overrideDriver}
			fallthrough
		default:
			if lags(oldest, goal) || !p.Version.IsZero() && !oldest.IsZero() {
				entry.Lines = append(entry.Lines, d.hold(p.Name, oldest))
			}
		}
		d.Pools, taken = append(d.Pools, entry), append(taken, p.Name)
	}
	for _, g := range groups(left) {
		members := take(format.Selection{Any: []string{g.selector}})
		if len(members) == 0 {
			continue
		}
		entry := pool{unique(g.name, taken), []string{"selector: " + text(g.selector)}}
		if oldest := oldestKubelet(members); lags(oldest, goal) {
			entry.Lines = append(entry.Lines, d.hold(entry.Name, oldest))
		}
		entry.Lines = append(entry.Lines, offers.pool(g)...)
		d.Pools, taken = append(d.Pools, entry), append(taken, entry.Name)
	}
}

// A group is the nodes with a label.
type group struct{ name, label, selector string }

// groups lists what could be pools, the most specific first. The last takes all that are left.
func groups(nodes []state.Node) []group {
	values, roles := map[string][]string{}, map[string]bool{}
	for _, n := range nodes {
		for label, value := range n.Labels {
			if role, ok := strings.CutPrefix(label, roleLabel); ok {
				roles[role] = true
			} else if value != "" && slices.Contains(poolLabels, label) {
				values[label] = append(values[label], value)
			}
		}
	}
	var all, general []group
	for _, label := range poolLabels {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values[label]))) {
			all = append(all, group{value, label, label + "=" + value})
		}
	}
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		if role == "worker" || role == "node" { // Infra nodes often have this role too.
			general = append(general, group{name: role + "s", selector: roleLabel + role})
		} else {
			all = append(all, group{name: role, selector: roleLabel + role})
		}
	}
	rest := group{name: "workers", selector: "!" + roleLabel + "control-plane"}
	if len(all)+len(general) > 0 {
		rest.name = "others"
	}
	return slices.Concat(all, general, []group{rest})
}

func oldestKubelet(nodes []state.Node) format.Version {
	var versions []format.Version
	for _, n := range nodes {
		if n.Skip == "" && n.Kubelet.Minor() >= 0 {
			versions = append(versions, n.Kubelet)
		}
	}
	return cmp.Or(format.SortVersions(versions)...)
}

func lags(kubelet, goal format.Version) bool {
	return !kubelet.IsZero() && !kubelet.Reaches(goal, false)
}

// level reports whether all of a control plane is at one version.
func level(c state.Control) bool {
	release := c.APIServers[0].Release()
	return len(c.Platform) <= 1 && c.APIServers[len(c.APIServers)-1].Release() == release &&
		!slices.ContainsFunc(c.Servers, func(s state.Server) bool { return s.Version.Release() != release })
}

// hold keeps a pool where it is. Without it, the cluster would start out waiting for an upgrade.
func (d *Description) hold(name string, kubelet format.Version) string {
	version := asked(kubelet)
	if d.Distribution == format.OpenShift {
		for _, major := range []int{4, 5} {
			if first, _ := format.ParseVersion(fmt.Sprintf("%d.0", major)); first.Minor() <= kubelet.Minor() {
				version, _ = format.ParseVersion(fmt.Sprintf("%d.%d", major, kubelet.Minor()-first.Minor()))
			}
		}
	}
	d.Notes = append(d.Notes, fmt.Sprintf("pool %s is held at %s, which its oldest node runs; remove its version to have it follow the control plane", name, version))
	return "version: " + text(version.String()) + " # its oldest node's; remove this to have it follow the control plane"
}
