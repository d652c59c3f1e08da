package state

import (
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// An Inventory lists the objects of one component. Nothing else is ever deleted.
type Inventory struct {
	Component string `json:"component"`
	// Stage, DependsOn and Prune govern the removal once Git no longer does.
	Stage     format.Stage `json:"stage"`
	DependsOn []string     `json:"dependsOn,omitempty"`
	Prune     bool         `json:"prune"`
	// Applied is what upkeep last began to apply.
	Applied Target `json:"applied,omitzero"`
	// Healthy is what it last saw running well, and Commit renders that again.
	Healthy *format.Healthy `json:"healthy,omitempty"`
	Commit  string          `json:"commit,omitempty"`
	Entries []Entry         `json:"entries,omitempty"`
	// Drawn has the values that its charts made at random, which are made only once.
	Drawn map[string]string `json:"randomValues,omitempty"`
	// Replaced and NoEffect let a warning outlive the step that brought it.
	Replaced []Replacement `json:"replaced,omitempty"`
	NoEffect Bump          `json:"noEffect,omitzero"`
	// Pulling is set while a pre-pull's objects may exist, and Pulled from its
	// end until what was applied after it is healthy.
	Pulling *Pulling `json:"pulling,omitempty"`
	Pulled  *Pulled  `json:"pulled,omitempty"`
	Stored  Stored   `json:"-"`
}

// Pulling says where to find all that a pre-pull has made.
type Pulling struct {
	// ID is random, so that nobody else's object has it.
	ID         string   `json:"id"`
	Namespaces []string `json:"namespaces"`
}

// Pulled is what a pre-pull achieved.
type Pulled struct {
	Images []string `json:"images,omitempty"`
	Nodes  int      `json:"nodes,omitempty"`
	// Missed has the nodes that were passed over, as "worker-2 (not Ready)".
	Missed []string  `json:"missed,omitempty"`
	At     time.Time `json:"at"`
}

// Sentences tell of the pre-pull in a commit. A nil Pulled has none.
func (p *Pulled) Sentences() (all []string) {
	if p != nil && p.Nodes > 0 {
		all = append(all, "First pulled "+format.List(p.Images)+" onto "+format.Count(p.Nodes, "node")+".")
	}
	if p != nil && len(p.Missed) > 0 {
		all = append(all, "The pre-pull passed over "+format.List(p.Missed)+".")
	}
	return all
}

// A Replacement is an image reference that a change put another in the place of.
// An inventory has it while some manifest has a copy of the old one.
type Replacement struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// A Bump is a change of version. An inventory has the last that changed no manifest.
type Bump struct {
	From format.Version `json:"from"`
	To   Target         `json:"to"`
}

// Proven is the target that was last seen healthy.
func (i Inventory) Proven() (Target, bool) {
	if i.Healthy == nil {
		return Target{}, false
	}
	return Target{i.Healthy.Version, i.Healthy.Source}, true
}

// Begun reports whether upkeep has applied or observed the component. A pre-pull alone does neither.
func (i Inventory) Begun() bool { return i.Healthy != nil || i.Applied != Target{} }

// A Target is one version of a component, built from particular inputs.
type Target struct {
	Version format.Version `json:"version,omitzero"`
	Source  string         `json:"source,omitempty"`
}

// An Entry is an object as upkeep left it.
type Entry struct {
	Ref
	// Digest is that of the manifest. It is cleared before an apply, so that
	// an apply that dies halfway is never taken for a finished one.
	Digest string `json:"digest,omitempty"`
	// Revealed is the digest of what was sent, if the manifest has stand-ins.
	Revealed    string `json:"sentDigest,omitempty"`
	UID         string `json:"uid,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Owner       string `json:"owner,omitempty"`
	// Replicas means that the manifest sets the count of replicas.
	Replicas bool `json:"setsReplicas,omitempty"`
	Once     bool `json:"once,omitempty"`
	// Fleeting marks a Job that need not exist: a hook, or one that deletes itself when it has finished.
	Fleeting bool `json:"mayBeAbsent,omitempty"`
	// Fresh marks an object created since the component was last healthy.
	Fresh bool `json:"createdSinceHealthy,omitempty"`
}

// Drifted reports whether the live object, if it exists, has been changed since.
func (e Entry) Drifted(live Object, exists bool) bool {
	switch {
	case live.Unknown:
		return false
	case !exists:
		return !e.Fleeting
	case e.Once:
		return false
	}
	return live.UID != e.UID || live.Fingerprint != e.Fingerprint || e.Replicas && !live.OwnsReplicas && !live.Autoscaled
}

// Stored says which stored copy a record was read from. A write succeeds only
// if that copy is still the newest. The zero value means that there is none.
type Stored struct {
	ResourceVersion string
	Parts           []string
}
