package format

import (
	"slices"
	"time"
)

// A Phase sums up a cluster or a component in a word.
type Phase string

// The phases.
const (
	PhaseCurrent     Phase = "Current"
	PhaseUpgrading   Phase = "Upgrading"
	PhaseWaiting     Phase = "Waiting"
	PhasePaused      Phase = "Paused"
	PhaseBlocked     Phase = "Blocked"
	PhaseFailed      Phase = "Failed"
	PhaseUnreachable Phase = "Unreachable"
	PhaseInvalid     Phase = "Invalid"
)

// Troubled reports whether the phase needs a person.
func (p Phase) Troubled() bool {
	return p == PhaseBlocked || p == PhaseFailed || p == PhaseUnreachable || p == PhaseInvalid
}

// Status is status/NAME.yaml: what a cluster was seen to run. It holds facts
// only, so it changes only when one does. Any key may be missing.
type Status struct {
	APIVersion string `yaml:"apiVersion" json:"apiVersion"`
	Cluster    string `yaml:"cluster" json:"cluster"`
	// ID is the UID of the kube-system Namespace.
	ID string `yaml:"id,omitempty" json:"id,omitempty"`
	// Revision is the commit that last changed what the cluster should run.
	Revision string `yaml:"revision,omitempty" json:"revision,omitempty"`
	// LastEvent is the newest of the journal's events that Git holds.
	LastEvent int    `yaml:"lastEvent" json:"lastEvent"`
	Phase     Phase  `yaml:"phase,omitempty" json:"phase,omitempty"`
	Summary   string `yaml:"summary,omitempty" json:"summary,omitempty"`
	Next      *Next  `yaml:"next,omitempty,flow" json:"next,omitempty"`
	Paused    *Pause `yaml:"paused,omitempty" json:"paused,omitempty"`
	Wave      string `yaml:"wave,omitempty" json:"wave,omitempty"`
	// Slot is the wave of whose maxParallel the cluster holds one.
	Slot       string                     `yaml:"slot,omitempty" json:"slot,omitempty"`
	Kubernetes KubernetesStatus           `yaml:"kubernetes,omitempty" json:"kubernetes,omitzero"`
	Pools      map[string]PoolStatus      `yaml:"pools,omitempty" json:"pools,omitempty"`
	Components map[string]ComponentStatus `yaml:"components,omitempty" json:"components,omitempty"`
	Conditions []Condition                `yaml:"conditions,omitempty" json:"conditions,omitempty"`
	Failures   []Finding                  `yaml:"failures,omitempty" json:"failures,omitempty"`
	Warnings   []Finding                  `yaml:"warnings,omitempty" json:"warnings,omitempty"`
	History    []Outcome                  `yaml:"history,omitempty" json:"history,omitempty"`
}

// MidRollout reports whether a move of the control plane or a pool has started, and not ended.
func (s Status) MidRollout() bool {
	return slices.ContainsFunc(s.History, func(o Outcome) bool {
		_, isComponent := o.Subject.Component()
		return o.Result == Started && !isComponent && o.Subject != WholeCluster
	})
}

// SoakingSince is when the control plane and every pool that is not held had
// come to the versions that they run, and the cluster was well.
func (s Status) SoakingSince(cluster Cluster) time.Time {
	since := later(s.Kubernetes.Since, s.Kubernetes.Recovered)
	for _, pool := range cluster.Pools {
		if !pool.Held() {
			since = later(since, s.Pools[pool.Name].Since)
		}
	}
	return since
}

// PoolSoakingSince is the same for a pool that moves alone.
func (s Status) PoolSoakingSince(name string) time.Time {
	if p := s.Pools[name]; p.Soaked {
		return p.Since
	}
	return later(s.Pools[name].Since, s.Kubernetes.Recovered)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Withdrawn is the version that Git has gone back from, once the desired one has
// changed from before to now. It is forgotten when Git asks for as much again.
func Withdrawn(was, before, now Version) Version {
	for _, v := range []Version{before, was} {
		if !now.IsZero() && !v.IsZero() && now.Less(v) {
			return v
		}
	}
	return Version{}
}

// Next is the next step that has not started, and why it has not.
type Next struct {
	Subject Subject `yaml:"subject" json:"subject"`
	// At is when the wait ends, if that is known.
	At     time.Time `yaml:"at,omitempty" json:"at,omitzero"`
	Reason Reason    `yaml:"reason,omitempty" json:"reason,omitempty"`
	// Cluster is the one that it waits for, among the waves.
	Cluster string `yaml:"cluster,omitempty" json:"cluster,omitempty"`
}

// A Pause is what "upkeep pause" has asked for.
type Pause struct {
	By    string    `yaml:"by" json:"by"`
	Why   string    `yaml:"why,omitempty" json:"why,omitempty"`
	Since time.Time `yaml:"since" json:"since"`
}

// Rolling is how far upkeep has come with the nodes of a pool or the control plane.
type Rolling struct {
	To    Version `yaml:"to" json:"to"`
	Done  int     `yaml:"done" json:"done"`
	Total int     `yaml:"total" json:"total"`
	// Nodes are those in hand.
	Nodes []string `yaml:"nodes,omitempty,flow" json:"nodes,omitempty"`
}

// KubernetesStatus describes the control plane.
type KubernetesStatus struct {
	Desired   Version `yaml:"desired,omitempty" json:"desired,omitzero"`
	Withdrawn Version `yaml:"withdrawn,omitempty" json:"withdrawn,omitzero"`
	// Observed is the oldest API server's version, or OpenShift's own.
	Observed   Version   `yaml:"observed,omitempty" json:"observed,omitzero"`
	APIServers []Version `yaml:"apiServers,omitempty,flow" json:"apiServers,omitempty"`
	// Kubelets are those of the control-plane nodes.
	Kubelets []Version `yaml:"kubelets,omitempty,flow" json:"kubelets,omitempty"`
	Since    time.Time `yaml:"since,omitempty" json:"since,omitzero"`
	// BehindSince is when it began to wait for someone else to upgrade it.
	BehindSince time.Time `yaml:"behindSince,omitempty" json:"behindSince,omitzero"`
	// Soaked means that the cluster was seen well at the end of its wave's soak.
	Soaked bool `yaml:"soaked,omitempty" json:"soaked,omitempty"`
	// UnwellSince is set while ill health keeps a soak from ending, and Recovered
	// is when that had lasted long enough for the soak to start again.
	UnwellSince time.Time `yaml:"unwellSince,omitempty" json:"unwellSince,omitzero"`
	Recovered   time.Time `yaml:"recovered,omitempty" json:"recovered,omitzero"`
	Rolling     *Rolling  `yaml:"rolling,omitempty,flow" json:"rolling,omitempty"`
}

// PoolStatus describes the kubelets of a pool.
type PoolStatus struct {
	Desired Version `yaml:"desired,omitempty" json:"desired,omitzero"`
	// Driven is the version that a pool without nodes was last given.
	Driven      Version   `yaml:"driven,omitempty" json:"driven,omitzero"`
	Observed    []Version `yaml:"observed,flow" json:"observed"`
	Since       time.Time `yaml:"since,omitempty" json:"since,omitzero"`
	BehindSince time.Time `yaml:"behindSince,omitempty" json:"behindSince,omitzero"`
	Soaked      bool      `yaml:"soaked,omitempty" json:"soaked,omitempty"`
	Rolling     *Rolling  `yaml:"rolling,omitempty,flow" json:"rolling,omitempty"`
}

// ComponentStatus describes a component. Observed, Since, Source and Images
// belong to the last version that was seen healthy.
type ComponentStatus struct {
	Desired   Version `yaml:"desired,omitempty" json:"desired,omitzero"`
	Withdrawn Version `yaml:"withdrawn,omitempty" json:"withdrawn,omitzero"`
	Observed  Version `yaml:"observed,omitempty" json:"observed,omitzero"`
	Phase     Phase   `yaml:"phase,omitempty" json:"phase,omitempty"`
	// Message says what the component waits for, or what else is worth knowing.
	Message string    `yaml:"message,omitempty" json:"message,omitempty"`
	Since   time.Time `yaml:"since,omitempty" json:"since,omitzero"`
	Soaked  bool      `yaml:"soaked,omitempty" json:"soaked,omitempty"`
	Source  string    `yaml:"source,omitempty" json:"source,omitempty"`
	Images  []string  `yaml:"images,omitempty" json:"images,omitempty"`
}

// With returns the status with h as the last version seen healthy.
func (c ComponentStatus) With(h Healthy) ComponentStatus {
	c.Soaked = c.Soaked && c.Since.Equal(h.Since) && c.Observed == h.Version && c.Source == h.Source
	c.Observed, c.Since, c.Source, c.Images = h.Version, h.Since, h.Source, h.Images
	return c
}

// A Condition has the shape of a Kubernetes condition.
type Condition struct {
	Type               string    `yaml:"type" json:"type"`
	Status             string    `yaml:"status" json:"status"`
	Reason             string    `yaml:"reason" json:"reason"`
	Message            string    `yaml:"message,omitempty" json:"message,omitempty"`
	LastTransitionTime time.Time `yaml:"lastTransitionTime,omitempty" json:"lastTransitionTime,omitzero"`
}

// A Record is one commit: a cluster's status after an event. A change of facts
// that is no event has an Event with neither number nor result.
type Record struct {
	Status   Status
	Event    Event
	Headline string
}
