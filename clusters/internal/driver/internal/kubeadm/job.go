// Package kubeadm is the built-in driver for kubeadm clusters: a Job that moves
// one node through one phase.
//
// Start at [Job], which decides what is to be done. enter.sh leaves the
// container for the node, and node.sh does the work there. Values reach both
// through the environment alone, and every Job is safe to run again.
package kubeadm

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var (
	//go:embed enter.sh
	enterScript string
	//go:embed node.sh
	nodeScript string
)

// Job returns the Job for one phase of a node. The caller gives it a name of its
// own, a node, tolerations and a deadline. If it fails, its pod's termination
// message is the end of its output, and the last line of that names the cause.
func Job(run state.KubeadmRun, phase state.Phase) *unstructured.Unstructured {
	values := environment(run, phase)
	var env []any
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, map[string]any{"name": name, "value": literal(values[name])})
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "batch/v1",
		"kind":       "Job",
		"metadata":   map[string]any{"name": "upkeep-kubeadm", "namespace": "kube-system"},
		"spec": map[string]any{
			// A half-finished upgrade deserves a look before a retry.
			"backoffLimit": int64(0),
			"template": map[string]any{"spec": map[string]any{
				"restartPolicy":                "Never",
				"priorityClassName":            "system-node-critical",
				"hostPID":                      true,
				"hostNetwork":                  true,
				"automountServiceAccountToken": false,
				"enableServiceLinks":           false,
				"containers": []any{map[string]any{
					"name":                     "kubeadm",
					"image":                    run.Image,
					"command":                  []any{"sh", "-c", literal(enterScript), "enter.sh", literal(nodeScript)},
					"env":                      env,
					"securityContext":          map[string]any{"privileged": true, "runAsUser": int64(0)},
					"terminationMessagePolicy": "FallbackToLogsOnError",
				}},
			}},
		},
	}}
}

// environment has the values that node.sh describes.
func environment(run state.KubeadmRun, phase state.Phase) map[string]string {
	path := systemPath
	if run.BinDir != "" {
		path = run.BinDir + ":" + path
	}
	return map[string]string{
		"VERSION":        run.Version.String(),
		"INSTALL":        string(run.Install),
		"PAYLOAD":        cmp.Or(run.Payload, "/payload"),
		"BIN_DIR":        cmp.Or(run.BinDir, "/usr/bin"),
		"NODE_PATH":      path,
		"KUBEADM_ARGS":   strings.Join(arguments(run, phase), "\n"),
		"UNSKIPPABLE":    strings.Join(unskippable(run, phase), " "),
		"MOVE_KUBELET":   strconv.FormatBool(phase == state.KubeletPhase),
		"KUBELET_CONFIG": "/var/lib/kubelet/config.yaml",
		"DNF_REPOS":      "/etc/yum.repos.d",
	}
}

// literal keeps the kubelet from expanding $(NAME) and $$ in a command or a value.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
