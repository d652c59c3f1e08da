package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

func TestWhichKubernetesAClusterAsksFor(t *testing.T) {
	const settings = `
releases: [1.30, {version: v1.34.3, vars: {image: 010}}, 4.18.3]
channels: {stable: 1.30, eus: 4.18.3}`
	releases := []format.Release{{Version: version("1.30")}, {Version: version("1.34.3"), Vars: map[string]string{"image": "010"}}}
	none := 0
	for text, k := range map[string]format.Kubernetes{
		"{}":                   {Releases: releases},
		"kubernetes: external": {Releases: releases},
		"kubernetes: kubelets": {Releases: releases, FollowsKubelets: true},
		"kubernetes: 1.30":     {Releases: releases, Version: version("1.30")},
		"kubernetes: v1.34.3":  {Releases: releases, Version: version("1.34.3")},
		"kubernetes: stable":   {Releases: releases, Version: version("1.30")},
		"maxKubeletSkew: 0":    {Releases: releases, MaxKubeletSkew: &none},
		"releases: [1.33.4]":   {Releases: []format.Release{{Version: version("1.33.4")}}},
		"releases: []":         {Releases: []format.Release{}},
		"{kubernetes: eus, distribution: openshift}": {
			Releases: []format.Release{{Version: version("4.18.3")}}, Version: version("4.18.3"), Distribution: format.OpenShift},
	} {
		want(t, text, valid(t, files{top: settings, prod: text}.load(), "prod").Kubernetes, k)
	}
}

func TestPoolsGetTheirDefaultsAndNoNodeFallsBetweenThem(t *testing.T) {
	cluster := valid(t, files{
		top: "defaults: {pools: {workers: {selector: worker, driver: command, command: [gcloud]}}}",
		prod: `
kubernetes: 1.34.3
controlPlane: {driver: kubeadm, selector: master, before: {path: jobs/snapshot}, soak: 2h}
pools:
  infra: {selector: infra, version: 1.30, paused: true}
  workers:
    driver: node-job
    path: jobs/node
    timeout: 5m
    drain: {emptyDir: block}
    surge: 1
    resize: {command: [resize, "${upkeep.size}"]}`,
	}.load(), "prod")
	drain := format.Drain{Timeout: 15 * time.Minute, EmptyDir: format.DeletePods, UnmanagedPods: format.BlockPods}
	nodes := func(selector string, except ...string) format.Selection {
		return format.Selection{Any: []string{selector}, Except: except}
	}
	want(t, "control plane", cluster.ControlPlane, format.Pool{
		Nodes: nodes("master"), Driver: format.KubeadmDriver, Kubeadm: format.Kubeadm{Image: defaultKubeadmImage, Install: format.InstallApt},
		Timeout: time.Hour, Drain: drain, Before: &format.Action{Path: "jobs/snapshot"}, Soak: 2 * time.Hour,
	})
	want(t, "pools", cluster.Pools, []format.Pool{
		{Name: "workers", Nodes: nodes("worker", "master"), Driver: format.NodeJobDriver, Action: format.Action{Path: "jobs/node"}, Timeout: 5 * time.Minute,
			Drain: format.Drain{Timeout: drain.Timeout, EmptyDir: format.BlockPods, UnmanagedPods: format.BlockPods},
			Surge: 1, Resize: &format.Action{Command: []string{"resize", "${upkeep.size}"}}},
		{Name: "infra", Nodes: nodes("infra", "master", "worker"), Driver: format.External, OverdueAfter: defaultOverdueAfter, Timeout: time.Hour, Drain: drain, Version: version("1.30"), Paused: true},
		{Name: format.Unassigned, Nodes: nodes("", "master", "worker", "infra"), Driver: format.External, OverdueAfter: defaultOverdueAfter},
	})
}

func TestMaxUnavailableRoundsDownToAtLeastOne(t *testing.T) {
	for text, of5and29 := range map[string]string{"": "1 1", "3": "3 3", "10%": "1 2", "100%": "5 29"} {
		budget := valid(t, files{prod: "pools:\n  a:\n    selector: a\n    driver: kubeadm\n    maxUnavailable: " + text}.load(), "prod").Pools[0].MaxUnavailable
		want(t, text, fmt.Sprint(budget.Of(5), budget.Of(29)), of5and29)
	}
}

func TestFaultsInTheKeysOfKubernetes(t *testing.T) {
	pool := func(keys string) string { return "pools: {a: {selector: a, " + keys + "}}" }
	for text, fault := range map[string]string{
		"kubernetes: stabel": `"stabel" is neither a Kubernetes version nor a channel; did you mean "stable"?`,
		"kubernetes: 2.1.0":  `"2.1.0" is neither a Kubernetes version nor a channel; write a version such as 1.34.3, or one of stable, external, kubelets`,
		"kubernetes: 1.34.x": `"1.34.x" is neither a Kubernetes version nor a channel; write a version such as 1.34.3, or one of stable, external, kubelets`,
		"kubernetes: 4.18.3": `4.18.3 is not a version of Kubernetes; write one such as 1.34.3, or set distribution: openshift`,
		"releases: [latest]": `"latest" is not a Kubernetes version; write one such as 1.34.3, or 1.34 to let the provider pick the patch`,
		"releases: [1.33.x]": `"1.33.x" is not a Kubernetes version; write one such as 1.34.3, or 1.34 to let the provider pick the patch`,
		"maxKubeletSkew: -1": `maxKubeletSkew: "-1" is not a count; write a whole number such as 2`,

		"distribution: OpenShift":                         `distribution: "OpenShift" is not a distribution; did you mean "openshift"?`,
		"{distribution: openshift, kubernetes: stable}":   `1.33.4 is not a version of OpenShift; write one such as 4.18.3, or remove distribution`,
		"{distribution: openshift, kubernetes: kubelets}": `kubernetes cannot follow the kubelets on OpenShift, where they have no OpenShift version; name a version`,

		"controlPlane: {before: {path: job}}":                       `upkeep cannot run anything before a hop that it does not start; give the control plane a driver, or remove before`,
		"controlPlane: {driver: kubeadm, before: {dir: a}}":         `it takes either command or path; give exactly one of them`,
		"controlPlane: {driver: kubeadm, with: {install: image}}":   `install: image needs the image that holds the binaries; add image, with ${upkeep.version} in its tag`,
		"controlPlane: {driver: kubeadm, with: {binDir: /usr/bin}}": `payload and binDir are only for install: image; remove them, or set install: image`,
		"pools: {unassigned: {selector: a}}":                        `unassigned is the name for the nodes that are in no pool; choose another name`,

		pool("driver: kubeadmin"):                               `pools.a.driver: "kubeadmin" is not a driver; did you mean "kubeadm"?`,
		pool("driver: command"):                                 `driver command needs command; add it beside driver`,
		pool("driver: manifests"):                               `driver manifests needs path; add it beside driver`,
		pool("command: [aws]"):                                  `driver external has no use for command; remove the key, or choose another driver`,
		pool("driver: manifests, path: a, surge: 1"):            `driver manifests has no use for surge; remove the key, or choose another driver`,
		pool("driver: command, command: [aws eks]"):             `the command is one long argument, and no shell will split it; write each argument as an item: [aws, eks, update-cluster-version]`,
		pool("driver: command, command: [aws], dir: ../a"):      `dir "../a" is outside the fleet's folder; write a relative path without ..`,
		pool("driver: command, command: [aws], env: {PATH: .}"): `env cannot set "PATH"; set it in upkeep's own environment`,
		pool("driver: kubeadm, surge: 1"):                       `surge needs resize; add resize, with a command or a path that sets the pool to ${upkeep.size} nodes`,
		pool("driver: kubeadm, resize: {path: a}"):              `resize is never used without surge; add surge: 1, or remove resize`,
		pool("driver: kubeadm, maxUnavailable: 0"):              `pools.a.maxUnavailable: "0" is not a number of nodes; write one such as 2 or 10%`,
		pool("version: stable"):                                 `stable is not a version of Kubernetes; write one such as 1.34.3, or set distribution: openshift`,
		pool("version: 1.33.x"):                                 `1.33.x is not a version of Kubernetes; write one such as 1.34.3, or set distribution: openshift`,

		"components: {dns: {version: 1.0, command: [aws]}}": `command moves an observed component to its version; give dns both observe and a version, or remove command`,
		"accept: [{reason: Downgrade}]":                     `this acceptance of Downgrade would never end; add version or until`,
	} {
		cluster, _ := files{top: "channels: {stable: 1.33.4}\ndefaults: {kubernetes: external}", prod: "\n" + text}.load().Cluster("prod")
		want(t, text, lines(cluster.Faults), prod+":2: "+fault)
	}
	for text, fault := range map[string]string{
		"channels: {kubelets: 1.34.3}": `"kubelets" has a meaning of its own, so it cannot name a channel; use a name such as stable`,
		"channels: {stable: rapid}":    `"rapid" is not a Kubernetes version; write one such as 1.34.3, or 1.34 to let the provider pick the patch`,
	} {
		want(t, text, lines(files{top: "\n" + text}.load().Faults()), top+":2: "+fault)
	}
}

func TestAClusterOverridesWhatItCannotUnset(t *testing.T) {
	const defaults = "defaults: {controlPlane: {driver: kubeadm, before: {command: [snapshot], dir: tools}}}"
	before := func(file string) *format.Action {
		return valid(t, files{top: defaults, prod: file}.load(), "prod").ControlPlane.Before
	}
	want(t, "before, without a driver", before("controlPlane: {driver: external}"), nil)
	want(t, "before, with a path", before("controlPlane: {before: {path: jobs/a}}"), &format.Action{Path: "jobs/a"})
	valid(t, files{prod: "components: {web: {observe: {kind: Deployment}}}", web: "rollback: true\nprePull: true"}.load(), "prod")
}
