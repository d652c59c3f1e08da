package state

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Task is one part of a rollout. Each is journalled on its own, so that a
// successor knows whether a driver may have started.
type Task string

// The tasks, in the order in which a rollout has them.
const (
	// Before does Run, which must succeed before a hop.
	Before Task = "Before"
	// Grow does Run, to enlarge a pool.
	Grow Task = "Grow"
	// Fill waits for Goal: the grown pool's nodes.
	Fill Task = "Fill"
	// Drain cordons Node and evicts its pods.
	Drain Task = "Drain"
	// Drive does Run, to change a version. If a command's exit cannot be known, or
	// a Job fails, reaching Goal counts as success.
	Drive Task = "Drive"
	// Arrive waits for Goal, and for Run's objects, if it has any, to settle.
	// With a Node it then lifts upkeep's cordon, and waits for Evicted.
	Arrive Task = "Arrive"
	// Shrink does Run, to return a pool to its size.
	Shrink Task = "Shrink"
	// Withdraw does Run, to take back a request that has moved nothing.
	Withdraw Task = "Withdraw"
	// Uncordon lifts a cordon of upkeep's that no rollout needs.
	Uncordon Task = "Uncordon"
)

// Work is a task with all that it takes, without Git.
type Work struct {
	Task Task
	// ID is 16 hex digits that name this attempt at this task. Its Job and its
	// command are found by it.
	ID string
	// Of is the rollout's subject, which also names the field manager of Run's objects.
	Of      format.Subject
	Node    string
	Phase   Phase
	Run     Run
	Goal    Goal
	Drain   format.Drain
	Evicted []Workload
	// Timeout is for messages; the step's deadline is what counts.
	Timeout time.Duration
}

// A Phase says which part of a node a driver is to move.
type Phase string

// The phases.
const (
	ControlPlanePhase Phase = "control-plane"
	KubeletPhase      Phase = "kubelet"
)

// A Run is an action with its placeholders filled: a command, objects, or kubeadm.
type Run struct {
	Command []string `json:"command,omitempty"`
	// Dir is the command's folder, from the top of the step's Files. If it is
	// empty, the command gets no checkout and runs in an empty folder.
	Dir string            `json:"dir,omitempty"`
	Env map[string]string `json:"env,omitempty"`

	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Context is where Objects go, if not to the cluster itself.
	Context string `json:"context,omitempty"`
	// Job means that one of Objects is a Job, to be run under a name of its own,
	// on the work's Node if it has one. The others are applied first.
	Job bool `json:"job,omitempty"`

	Kubeadm *KubeadmRun `json:"kubeadm,omitempty"`
}

// A KubeadmRun is the built-in Job for one node and phase.
type KubeadmRun struct {
	format.Kubeadm
	Version format.Version `json:"version"`
	// First is the control-plane node that runs "kubeadm upgrade apply".
	First bool `json:"first,omitempty"`
	// OnControlPlane means that the node has had its control-plane phase.
	OnControlPlane bool `json:"onControlPlane,omitempty"`
	// Leave has "coredns" and "kube-proxy" where they are components.
	Leave []string `json:"skipAddons,omitempty"`
}

// A Workload is the controller of evicted pods, and how many it had ready.
type Workload struct {
	Ref
	Ready int `json:"ready"`
}

// A Rollout is one change of version under way: a hop of the control plane, a
// move of a pool, or that of a managed add-on.
type Rollout struct {
	From format.Version `json:"from,omitzero"`
	To   format.Version `json:"to"`
	Back bool           `json:"back,omitempty"`
	// Pool is how it is driven, as of Commit; Inputs is a digest of that.
	Pool   format.Pool       `json:"pool"`
	Vars   map[string]string `json:"vars,omitempty"`
	Commit string            `json:"commit"`
	Inputs string            `json:"inputs"`
	// Recipe is a digest of what its driver runs, and of nothing else.
	Recipe string `json:"driverDigest"`
	// Kubernetes and FormerVars are as they were when it began.
	Kubernetes format.Version      `json:"kubernetes,omitzero"`
	FormerVars map[string]string   `json:"formerVars,omitempty"`
	Request    format.Request      `json:"request"`
	Accepted   []format.Acceptance `json:"accepted,omitempty"`
	Started    time.Time           `json:"started"`
	// Attempt goes up with each retry, so that its Jobs get new names.
	Attempt int `json:"attempt"`
	// Failed means that it starts nothing until a retry or a new commit.
	Failed bool `json:"failed,omitempty"`
	// Outdated has the IDs of the tasks that were in hand when Inputs last changed.
	// That change may be the fix, so a failure of theirs is not held.
	Outdated []string `json:"outdatedTasks,omitempty"`
	// Abandoned means that it is being undone, and cannot be taken up again.
	Abandoned bool `json:"abandoned,omitempty"`

	// Done has the tasks that concern no single node and have succeeded.
	Done []Task `json:"done,omitempty"`
	// Asked is what its driver applied, and Deadline is when that has to have worked.
	Asked    Run       `json:"applied,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Lost means that a command's exit was never recorded once already.
	Lost bool `json:"exitLost,omitempty"`
	// Size is the pool's size before it grew.
	Size int `json:"size,omitempty"`
	// Grown means that it has been asked to grow, and so has to shrink.
	Grown bool `json:"grown,omitempty"`
	// Nodes are the nodes in hand.
	Nodes map[string]NodeProgress `json:"nodes,omitempty"`
	// Served have had their control-plane phase, and Moved their kubelet phase.
	Served []string `json:"apiServersMoved,omitempty"`
	Moved  []string `json:"kubeletsMoved,omitempty"`
	// Behind has the inputs of the components that were waiting for it when it
	// began. A change merged since then does not wait.
	Behind map[string]string `json:"componentsWaiting,omitempty"`
}

// NodeProgress is how far a node in hand has come.
type NodeProgress struct {
	Phase Phase `json:"phase"`
	// Task is the one that is running or comes next.
	Task     Task           `json:"task"`
	From     format.Version `json:"from,omitzero"`
	Evicted  []Workload     `json:"evicted,omitempty"`
	Started  time.Time      `json:"started"`
	Deadline time.Time      `json:"deadline,omitzero"`
	// Arrived is [Goal.Arrived], for telling when a replacement has come.
	Arrived int `json:"nodesArrived"`
	// Attempt, Failed and Lost are as for a rollout.
	Attempt int  `json:"attempt"`
	Failed  bool `json:"failed,omitempty"`
	Lost    bool `json:"exitLost,omitempty"`
	// Revived means that it has failed, and is to be driven again once that may start.
	Revived bool `json:"retryDue,omitempty"`
}

// Progress counts the steps done towards a version of Kubernetes.
type Progress struct {
	To   format.Version `json:"to,omitzero"`
	Done int            `json:"done"`
}
