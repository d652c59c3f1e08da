package kubeadm

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// newAptNode has the real apt and dpkg, confined to the node's folder, and a
// repository on disk for each of two minors. kubeadm and kubelet are held at 1.33.4.
func newAptNode(t *testing.T, file, source string) *node {
	for _, tool := range []string{"apt-get", "dpkg-deb"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("needs " + tool)
		}
	}
	n := newNode(t)
	for _, dir := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "var/log/apt", "var/lib/dpkg/updates"} {
		must(t, os.MkdirAll(n.path(dir), 0o755))
	}
	n.write("var/lib/dpkg/status", "")
	n.standIn("dpkg", `exec /usr/bin/dpkg --root="$ROOT" --log="$ROOT/dpkg.log" --force-not-root --force-unsafe-io "$@"`)
	n.write("apt.conf", fmt.Sprintf(`Dir "%[1]s/"; Dir::State::status "%[1]s/var/lib/dpkg/status"; Dir::Bin::dpkg "%[1]s/stand-ins/dpkg";
		APT::Sandbox::User "root"; DPkg::Use-Pty "false";`, n.root))
	n.publish("v1.33", "1.33.2-1.1", "1.33.4-1.1")
	n.publish("v1.34", "1.34.3-1.1", "1.34.3-2.1", "1.34.30-1.1")
	n.write("etc/apt/sources.list.d/"+file, strings.ReplaceAll(source, "$ROOT", n.root))
	n.shell("apt-get update && apt-get -y install kubeadm kubelet kubectl && apt-mark hold kubeadm kubelet")
	return n
}

func (n *node) publish(minor string, revisions ...string) {
	for _, revision := range revisions {
		for _, name := range programs {
			version, _, _ := strings.Cut(revision, "-")
			dir := "build/" + minor + "/" + name + "_" + revision
			n.write(dir+"/usr/bin/"+name, program(name, version))
			n.write(dir+"/DEBIAN/control", fmt.Sprintf(
				"Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: Platform team <platform@example.com>\nDescription: a stand-in\n", name, revision))
		}
	}
	n.shell(`mkdir -p core:/stable:/` + minor + `/deb && cd core:/stable:/` + minor + `/deb
		for dir in "$ROOT"/build/` + minor + `/*; do
			deb=${dir##*/}.deb
			dpkg-deb -Znone --build "$dir" "$deb"
			{ cat "$dir/DEBIAN/control"; printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$deb" "$(wc -c <"$deb")" "$(sha256sum "$deb")"; } >>Packages
		done`)
}

func (n *node) shell(script string) string {
	n.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", `export PATH="$NODE_PATH"; `+script)
	cmd.Dir, cmd.Env = n.root, n.environment()
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// wantPackages compares "hold" or "install", and the revision, of kubeadm, kubectl and kubelet.
func (n *node) wantPackages(packages ...string) {
	n.t.Helper()
	got := n.shell(`dpkg-query --admindir=var/lib/dpkg -Wf '${db:Status-Want} ${Version}\n'`)
	want(n.t, "packages", got, strings.Join(packages, "\n"))
}

const aptSource = "deb [trusted=yes] file:$ROOT/core:/stable:/v1.33/deb/ /\n"

func TestAptMovesToTheNextMinor(t *testing.T) {
	for file, source := range map[string]string{
		"kubernetes.list":    aptSource,
		"kubernetes.sources": "Types: deb\nURIs: file:$ROOT/core:/stable:/v1.33/deb/\nSuites: /\nTrusted: yes\n",
	} {
		t.Run(file, func(t *testing.T) {
			n := newAptNode(t, file, source)
			n.write("etc/apt/sources.list", "deb [trusted=yes] file:"+n.path("unrelated-and-gone")+" /\n")
			run := n.settings(format.InstallApt, "1.34.3")
			run.First = true
			n.twice(run, state.ControlPlanePhase, "kubeadm 1.34.3: [upgrade] [apply] [v1.34.3] [--yes]")
			n.wantPackages("hold 1.34.3-2.1", "install 1.33.4-1.1", "hold 1.33.4-1.1")

			run.OnControlPlane = true
			n.twice(run, state.KubeletPhase, restart)
			n.wantPackages("hold 1.34.3-2.1", "install 1.34.3-2.1", "hold 1.34.3-2.1")
			want(t, "the files of sources", n.shell("ls etc/apt/sources.list.d"), file)
		})
	}
}

func TestAptGoesBackAPatch(t *testing.T) {
	n := newAptNode(t, "kubernetes.list", aptSource)
	n.twice(n.settings(format.InstallApt, "1.33.2"), state.KubeletPhase, "kubeadm 1.33.2: [upgrade] [node]", restart)
	n.wantPackages("hold 1.33.2-1.1", "install 1.33.2-1.1", "hold 1.33.2-1.1")
}

func TestAptFailuresKeepSourcesAndHolds(t *testing.T) {
	n := newAptNode(t, "kubernetes.list", aptSource)
	source := n.read("etc/apt/sources.list.d/kubernetes.list")
	n.fails(n.settings(format.InstallApt, "1.34.9"), state.KubeletPhase, "apt repositories do not offer kubeadm 1.34.9")
	want(t, "the source", n.read("etc/apt/sources.list.d/kubernetes.list"), source)

	n.write("core:/stable:/v1.34/deb/kubeadm_1.34.3-2.1.deb", "damaged")
	n.fails(n.settings(format.InstallApt, "1.34.3"), state.KubeletPhase, "could not install kubeadm 1.34.3 from apt")
	n.wantPackages("hold 1.33.4-1.1", "install 1.33.4-1.1", "hold 1.33.4-1.1")
}
