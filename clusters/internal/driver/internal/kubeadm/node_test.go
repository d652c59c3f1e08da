package kubeadm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A node is a folder that a Job's scripts take for a machine. Its programs are
// stand-ins, which note what they were asked in the file "calls".
type node struct {
	t    *testing.T
	root string
}

var programs = []string{"kubeadm", "kubelet", "kubectl"}

func newNode(t *testing.T) *node {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are for Linux nodes")
	}
	n := &node{t, t.TempDir()}
	n.write("calls", "")
	n.write("kubelet.yaml", "healthzBindAddress: 127.0.0.1\nhealthzPort: 10248\n")
	n.standIn("nsenter", `while [ "$1" != -- ]; do shift; done; shift; exec "$@"`)
	n.standIn("systemctl", `echo "systemctl $*" >>"$ROOT/calls"`)
	n.standIn("sleep", "")
	n.standIn("restorecon", "")
	n.putPrograms("usr/bin", "1.33.4")
	return n
}

// program plays kubeadm, kubelet or kubectl. Files in the node's root make it misbehave.
func program(name, version string) string {
	return fmt.Sprintf(`#!/bin/sh
case $* in
version* | --version) echo v%[2]s ;;
*/healthz) [ ! -e "$ROOT/kubelet-is-down" ] ;;
*configmap*) cat "$ROOT/configmaps" ;;
*)
	{ printf '%[1]s %[2]s:'; printf ' [%%s]' "$@"; echo; } >>"$ROOT/calls"
	[ ! -e "$ROOT/kubeadm-error" ] || { cat "$ROOT/kubeadm-error" >&2; exit 3; } ;;
esac
`, name, version)
}

func (n *node) putPrograms(dir, version string) {
	for _, name := range programs {
		n.write(dir+"/"+name, program(name, version))
	}
}

func (n *node) path(name string) string { return filepath.Join(n.root, name) }

func (n *node) standIn(name, script string) { n.write("stand-ins/"+name, "#!/bin/sh\n"+script+"\n") }

func (n *node) write(name, text string) {
	n.t.Helper()
	must(n.t, os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	must(n.t, os.WriteFile(n.path(name), []byte(text), 0o755))
}

func (n *node) read(name string) string {
	n.t.Helper()
	text, err := os.ReadFile(n.path(name))
	must(n.t, err)
	return string(text)
}

func (n *node) settings(install format.Install, version string) state.KubeadmRun {
	v, err := format.ParseVersion(version)
	must(n.t, err)
	return state.KubeadmRun{Version: v, Kubeadm: format.Kubeadm{Install: install, Payload: n.path("payload"), BinDir: n.path("usr/bin")}}
}

func (n *node) environment() []string {
	return []string{
		"ROOT=" + n.root, "NODE_PATH=" + n.path("stand-ins") + ":" + n.path("usr/bin") + ":/usr/sbin:/usr/bin:/sbin:/bin",
		"KUBELET_CONFIG=" + n.path("kubelet.yaml"), "DNF_REPOS=" + n.path("yum.repos.d"), "APT_CONFIG=" + n.path("apt.conf"),
	}
}

// run does what the kubelet would with the Job's container.
func (n *node) run(run state.KubeadmRun, phase state.Phase) (string, error) {
	var job batchv1.Job
	must(n.t, kruntime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(Job(run, phase).DeepCopy().Object, &job, true))
	expand := strings.NewReplacer("$$", "$", "$(VERSION)", run.Version.String()).Replace
	container := job.Spec.Template.Spec.Containers[0]
	cmd := exec.Command("/bin/sh")
	for _, argument := range container.Command[1:] {
		cmd.Args = append(cmd.Args, expand(argument))
	}
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+expand(variable.Value))
	}
	// With this PATH the machine's own nsenter cannot be found.
	cmd.Env = slices.Concat(cmd.Env, n.environment(), []string{"PATH=" + n.path("stand-ins")})
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// twice runs a Job twice, and expects the same calls of both runs.
func (n *node) twice(run state.KubeadmRun, phase state.Phase, calls ...string) {
	n.t.Helper()
	for range 2 {
		n.write("calls", "")
		if out, err := n.run(run, phase); err != nil {
			n.t.Fatalf("%v:\n%s", err, out)
		}
		want(n.t, "calls", strings.TrimSpace(n.read("calls")), strings.Join(calls, "\n"))
	}
}

// fails expects the cause on the last line, and returns all of the output.
func (n *node) fails(run state.KubeadmRun, phase state.Phase, cause string) string {
	n.t.Helper()
	out, err := n.run(run, phase)
	if last := out[strings.LastIndex(out, "\n")+1:]; err == nil || !strings.Contains(last, cause) {
		n.t.Fatalf("got %v, want a failure that ends with %q:\n%s", err, cause, out)
	}
	return out
}

func (n *node) wantVersions(kubeadm, kubelet string) {
	n.t.Helper()
	for name, version := range map[string]string{"kubeadm": kubeadm, "kubelet": kubelet, "kubectl": kubelet} {
		want(n.t, name, n.read("usr/bin/"+name), program(name, version))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}
