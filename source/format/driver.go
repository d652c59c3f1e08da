package format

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
