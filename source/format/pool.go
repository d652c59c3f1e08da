package format

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Unassigned is the external pool of the nodes that are in no other.
const Unassigned = "unassigned"

// A Pool is a set of nodes and the way to change their version. The control
// plane is described by one too, without a name.
type Pool struct {
	Name string `json:"name,omitempty"`
	// Nodes are those that match the pool's selector and no earlier one.
	Nodes  Selection `json:"nodes"`
	Driver Driver    `json:"driver"`
	// Action is what the driver runs or applies.
	Action  Action        `json:"action,omitzero"`
	Kubeadm Kubeadm       `json:"kubeadm,omitzero"`
	Timeout time.Duration `json:"timeout"`
	Drain   Drain         `json:"drain,omitzero"`

	// OverdueAfter is how long an external one may lag before it is warned of.
	OverdueAfter time.Duration `json:"-"`

	// Before and Soak are for the control plane.
	Before *Action       `json:"before,omitempty"`
	Soak   time.Duration `json:"-"`

	// The rest is for pools. Version, if set, holds the pool there.
	MaxUnavailable Budget  `json:"maxUnavailable"`
	Version        Version `json:"-"`
	Paused         bool    `json:"-"`
	Surge          int     `json:"surge,omitempty"`
	Resize         *Action `json:"resize,omitempty"`
}

// Subject is "control-plane" or "pool/NAME".
func (p Pool) Subject() Subject {
	if p.Name == "" {
		return ControlPlane
	}
	return PoolSubject(p.Name)
}

// Held reports whether the pool is kept from following the control plane.
func (p Pool) Held() bool { return p.Paused || !p.Version.IsZero() }

// A Selection is the nodes that match any of some label selectors and none of others.
type Selection struct {
	Any    []string `json:"any"`
	Except []string `json:"except,omitempty"`
}

// A Driver is a way of changing the version of a control plane or a pool.
type Driver string

// The drivers.
const (
	External          Driver = "external"
	ManifestsDriver   Driver = "manifests"
	CommandDriver     Driver = "command"
	NodeCommandDriver Driver = "node-command"
	NodeJobDriver     Driver = "node-job"
	KubeadmDriver     Driver = "kubeadm"
)

// ByNode reports whether upkeep itself takes the nodes in turn and drains them.
func (d Driver) ByNode() bool {
	return d == NodeCommandDriver || d == NodeJobDriver || d == KubeadmDriver
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Driver) UnmarshalText(text []byte) error {
	return oneOf(d, text, "driver", External, ManifestsDriver, CommandDriver, NodeCommandDriver, NodeJobDriver, KubeadmDriver)
}

// An Action is a command or a folder of manifests. All of it may hold placeholders.
type Action struct {
	Command []string          `yaml:"command" json:"command,omitempty" doc:"A list of arguments, which --allow-command must allow. No shell reads it."`
	Dir     string            `yaml:"dir" json:"dir,omitempty" doc:"Where the command runs, in a checkout of the commit."`
	Env     map[string]string `yaml:"env" json:"env,omitempty" doc:"Environment variables for the command."`
	Path    string            `yaml:"path" json:"path,omitempty" doc:"The folder of the manifests, or of the Job."`
	Context string            `yaml:"context" json:"context,omitempty" doc:"The kubeconfig context that path is applied to. Default: the cluster's own."`
}

// Kubeadm is the settings of the kubeadm driver. Its texts may hold placeholders.
type Kubeadm struct {
	Image   string   `yaml:"image" json:"image,omitempty" doc:"Runs the driver's script, and needs sh and nsenter. Default: busybox."`
	Install Install  `yaml:"install" json:"install,omitempty" doc:"How the binaries get onto a node. Default: apt."`
	Payload string   `yaml:"payload" json:"payload,omitempty" doc:"For install: image, the image's folder that holds the binaries. Default: /payload."`
	BinDir  string   `yaml:"binDir" json:"binDir,omitempty" doc:"For install: image, where the binaries go on the node. Default: /usr/bin."`
	Flags   []string `yaml:"flags" json:"flags,omitempty" doc:"Added to kubeadm upgrade apply, and to upgrade node where it has them."`
}

// Install says how Kubernetes' binaries get onto a node.
type Install string

// The ways of installing.
const (
	InstallApt   Install = "apt"
	InstallDnf   Install = "dnf"
	InstallImage Install = "image"
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *Install) UnmarshalText(text []byte) error {
	return oneOf(i, text, "way of installing", InstallApt, InstallDnf, InstallImage)
}

// Drain says how a node is emptied.
type Drain struct {
	Timeout       time.Duration `yaml:"timeout" json:"timeout" doc:"How long a node's pods have to leave. Default: 15m."`
	EmptyDir      PodPolicy     `yaml:"emptyDir" json:"emptyDir" doc:"What to do about a pod with an emptyDir volume. Default: delete."`
	UnmanagedPods PodPolicy     `yaml:"unmanagedPods" json:"unmanagedPods" doc:"What to do about a pod with no controller. Default: block."`
}

// A PodPolicy says what a drain does about a pod whose eviction loses something.
type PodPolicy string

// The policies.
const (
	DeletePods PodPolicy = "delete"
	BlockPods  PodPolicy = "block"
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *PodPolicy) UnmarshalText(text []byte) error {
	return oneOf(p, text, "policy", DeletePods, BlockPods)
}

// A Budget is a number of nodes, or a percentage of them. The zero value is one node.
type Budget struct {
	number  int
	percent bool
}

// Of returns how many nodes of a pool the budget covers: rounded down, to at least one.
func (b Budget) Of(nodes int) int {
	if b.percent {
		return max(nodes*b.number/100, 1)
	}
	return max(b.number, 1)
}

// MarshalText implements [encoding.TextMarshaler].
func (b Budget) MarshalText() ([]byte, error) {
	if b.percent {
		return fmt.Appendf(nil, "%d%%", b.number), nil
	}
	return fmt.Append(nil, b.Of(0)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Budget) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	number, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || number < 1 || percent && number > 100 {
		return fmt.Errorf("%q is not a number of nodes; write one such as 2 or 10%%", text)
	}
	*b = Budget{number, percent}
	return nil
}
