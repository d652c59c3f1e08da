package kubeadm

import (
	"os"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

const restart = "systemctl daemon-reload\nsystemctl restart kubelet"

func TestPhases(t *testing.T) {
	const control, kubelet = state.ControlPlanePhase, state.KubeletPhase
	both := []string{"coredns", "kube-proxy"}
	flags := []string{"--patches", "/etc/my patches", "--print-config", "-v", "5", "--etcd-upgrade=false"}
	tests := []struct {
		name, version    string
		phase            state.Phase
		first, onControl bool
		leave, flags     []string
		calls            string
		kubeadm, kubelet string
	}{
		{name: "the first control-plane node applies", version: "1.34.3", phase: control, first: true,
			calls: "kubeadm 1.34.3: [upgrade] [apply] [v1.34.3] [--yes]", kubeadm: "1.34.3", kubelet: "1.33.4"},
		{name: "an older patch is applied without force", version: "1.33.2", phase: control, first: true,
			calls: "kubeadm 1.33.2: [upgrade] [apply] [v1.33.2] [--yes]", kubeadm: "1.33.2", kubelet: "1.33.4"},
		{name: "components are neither checked nor moved", version: "1.32.3", phase: control, first: true, leave: both,
			calls: "kubeadm 1.32.3: [upgrade] [apply] [v1.32.3] [--yes] [--skip-phases=addon/coredns,addon/kube-proxy]" +
				" [--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration]", kubeadm: "1.32.3", kubelet: "1.33.4"},
		{name: "no check is named beside all", version: "1.34.3", phase: control, first: true, leave: both[:1], flags: []string{"--ignore-preflight-errors=all"},
			calls:   "kubeadm 1.34.3: [upgrade] [apply] [v1.34.3] [--yes] [--ignore-preflight-errors=all] [--skip-phases=addon/coredns]",
			kubeadm: "1.34.3", kubelet: "1.33.4"},
		{name: "flags stay text", version: "1.34.3", phase: control, first: true, flags: []string{`--patches=/a b/*/$(VERSION)/$$HOME/"\'`},
			calls: `kubeadm 1.34.3: [upgrade] [apply] [v1.34.3] [--yes] [--patches=/a b/*/$(VERSION)/$$HOME/"\']`, kubeadm: "1.34.3", kubelet: "1.33.4"},
		{name: "the other control-plane nodes keep their patches and skip components too", version: "1.34.3", phase: control, leave: both, flags: flags,
			calls:   "kubeadm 1.34.3: [upgrade] [node] [--patches] [/etc/my patches] [--etcd-upgrade=false] [--skip-phases=addon/coredns,addon/kube-proxy]",
			kubeadm: "1.34.3", kubelet: "1.33.4"},
		{name: "a control-plane node's kubelet needs no kubeadm", version: "1.34.3", phase: kubelet, first: true, onControl: true,
			calls: restart, kubeadm: "1.33.4", kubelet: "1.34.3"},
		{name: "a worker runs kubeadm first, which has no add-ons to move there", version: "1.31.4", phase: kubelet, leave: both,
			calls: "kubeadm 1.31.4: [upgrade] [node]\n" + restart, kubeadm: "1.31.4", kubelet: "1.31.4"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			n := newNode(t)
			n.putPrograms("payload", tt.version)
			run := n.settings(format.InstallImage, tt.version)
			run.First, run.OnControlPlane, run.Leave, run.Flags = tt.first, tt.onControl, tt.leave, tt.flags
			n.twice(run, tt.phase, tt.calls)
			n.wantVersions(tt.kubeadm, tt.kubelet)
		})
	}
}

func TestOldKubeadmCannotSkipAddons(t *testing.T) {
	n := newNode(t)
	n.putPrograms("payload", "1.31.4")
	run := n.settings(format.InstallImage, "1.31.4")
	run.First, run.Leave = true, []string{"kube-proxy"}

	n.write("configmaps", "configmap/kube-proxy\n")
	n.fails(run, state.ControlPlanePhase, "kubeadm 1.31.4 would overwrite the component kube-proxy, and only 1.32 and later can skip it")
	n.wantVersions("1.33.4", "1.33.4")

	n.write("configmaps", "")
	n.twice(run, state.ControlPlanePhase, "kubeadm 1.31.4: [upgrade] [apply] [v1.31.4] [--yes]")
}

func TestRefusalsLeaveTheNodeAsItWas(t *testing.T) {
	tests := []struct {
		name, cause string
		spoil       func(*node, *state.KubeadmRun)
	}{
		{"an image of another version", "the image's kubeadm is v1.34.30, not v1.34.3",
			func(n *node, _ *state.KubeadmRun) { n.putPrograms("payload", "1.34.30") }},
		{"a program that cannot run", "the image's kubeadm is unable to run here",
			func(n *node, _ *state.KubeadmRun) { n.write("payload/kubeadm", "#!/no/such/loader\n") }},
		{"no payload", "/elsewhere/kubeadm; check with.image and with.payload",
			func(n *node, r *state.KubeadmRun) { r.Payload = n.path("elsewhere") }},
		{"the wrong folder on the node", "/opt/kubelet to replace; set with.binDir",
			func(n *node, r *state.KubeadmRun) { r.BinDir = n.path("opt") }},
		{"no nsenter", "the driver's image has no nsenter",
			func(n *node, _ *state.KubeadmRun) { must(n.t, os.Remove(n.path("stand-ins/nsenter"))) }},
		{"a version without a patch", "kubeadm needs a full version, not 1.34",
			func(n *node, r *state.KubeadmRun) { *r = n.settings(format.InstallImage, "1.34") }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			n := newNode(t)
			n.putPrograms("payload", "1.34.3")
			run := n.settings(format.InstallImage, "1.34.3")
			tt.spoil(n, &run)
			n.fails(run, state.KubeletPhase, tt.cause)
			n.wantVersions("1.33.4", "1.33.4")
			want(t, "calls", n.read("calls"), "")
		})
	}
}

func TestFailedKubeadmLeavesTheKubelet(t *testing.T) {
	n := newNode(t)
	n.putPrograms("payload", "1.34.3")
	n.write("kubeadm-error", "[ERROR ImagePull]: no such image\n")
	out := n.fails(n.settings(format.InstallImage, "1.34.3"), state.KubeletPhase, "could not run kubeadm upgrade node (exit status 3)")
	if !strings.Contains(out, "[ERROR ImagePull]") {
		t.Errorf("kubeadm's own words are missing from:\n%s", out)
	}
	n.wantVersions("1.34.3", "1.33.4")
}

func TestSilentKubeletFails(t *testing.T) {
	n := newNode(t)
	n.putPrograms("payload", "1.34.3")
	n.write("kubelet-is-down", "")
	run := n.settings(format.InstallImage, "1.34.3")
	run.OnControlPlane = true
	n.fails(run, state.KubeletPhase, "the kubelet does not answer after its restart")

	// Without a health endpoint, systemd's word has to do.
	n.write("kubelet.yaml", "healthzPort: 0\n")
	n.twice(run, state.KubeletPhase, restart, "systemctl is-active kubelet")
}
