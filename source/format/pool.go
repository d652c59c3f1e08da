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
// plane is described by one too, without a name. A journal keeps its JSON for as
// long as a rollout is open.
type Pool struct {
	Name string `json:"name,omitempty"`
	// Nodes are those that match the pool's selector and no earlier one.
	Nodes  Selection `json:"nodes"`
	Driver Driver    `json:"driver"`
	// Action is what the driver runs or applies.
	Action  Action        `json:"action,omitzero"`
	Kubeadm Kubeadm       `json:"kubeadm,omitzero"`
	Timeout time.Duration `json:"timeoutNanoseconds"`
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

// Drain says how a node is emptied.
type Drain struct {
	Timeout       time.Duration `yaml:"timeout" json:"timeoutNanoseconds" doc:"How long a node's pods have to leave. Default: 15m."`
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
