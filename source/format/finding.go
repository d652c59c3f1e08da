package format

import (
	"fmt"
	"strings"
	"time"
)

// A Subject is what a step, finding or event is about.
type Subject string

// The subjects that have no name of their own.
const (
	WholeCluster Subject = "cluster"
	ControlPlane Subject = "control-plane"
)

// ComponentSubject returns "component/NAME".
func ComponentSubject(name string) Subject { return Subject("component/" + name) }

// PoolSubject returns "pool/NAME".
func PoolSubject(name string) Subject { return Subject("pool/" + name) }

// NodeSubject returns "node/NAME".
func NodeSubject(name string) Subject { return Subject("node/" + name) }

// Component returns the component that s names, if it names one.
func (s Subject) Component() (string, bool) { return strings.CutPrefix(string(s), "component/") }

// IsNode reports whether s names a node.
func (s Subject) IsNode() bool { return strings.HasPrefix(string(s), "node/") }

// Valid reports whether s names the control plane, a pool or a component.
func (s Subject) Valid() bool {
	kind, name, _ := strings.Cut(string(s), "/")
	return s == ControlPlane || name != "" && (kind == "pool" || kind == "component")
}

// Short is s as people say it: a component goes by its name alone.
func (s Subject) Short() string {
	name, _ := s.Component()
	return name
}

// A Reason names a kind of finding or wait. Scripts may match it.
type Reason string

// Blockers: upkeep refuses to start.
const (
	WrongCluster Reason = "WrongCluster"
	Incompatible Reason = "Incompatible"
	UnsafePrune  Reason = "UnsafePrune"
	Conflict     Reason = "Conflict"

	KubeletSkew       Reason = "KubeletSkew"
	ControlPlaneSkew  Reason = "ControlPlaneSkew"
	MissingRelease    Reason = "MissingRelease"
	CommandNotAllowed Reason = "CommandNotAllowed"
	Downgrade         Reason = "Downgrade"
	DrainBlocked      Reason = "DrainBlocked"
	NoCapacity        Reason = "NoCapacity"
	ClusterUnhealthy  Reason = "ClusterUnhealthy"
	RemovedAPI        Reason = "RemovedAPI"
	ImageNotFound     Reason = "ImageNotFound"
)

// Failures: upkeep tried and could not.
const (
	InvalidConfig Reason = "InvalidConfig"
	RenderFailed  Reason = "RenderFailed"
	ApplyFailed   Reason = "ApplyFailed"
	Unhealthy     Reason = "Unhealthy"
	DrainFailed   Reason = "DrainFailed"
	DriverFailed  Reason = "DriverFailed"
	Unreachable   Reason = "Unreachable"

	UnverifiedCommit Reason = "UnverifiedCommit"
)

// Warnings: upkeep goes on.
const (
	Drifted         Reason = "Drifted"
	NoStatus        Reason = "NoStatus"
	NodeSkipped     Reason = "NodeSkipped"
	HoldNotEnforced Reason = "HoldNotEnforced"

	ImageUnverified    Reason = "ImageUnverified"
	ImageGone          Reason = "ImageGone"
	StalePin           Reason = "StalePin"
	DeprecatedAPI      Reason = "DeprecatedAPI"
	VersionHasNoEffect Reason = "VersionHasNoEffect"
	ExternalOverdue    Reason = "ExternalOverdue"
)

// Waits, in the order in which they are reported.
const (
	Paused             Reason = "Paused"
	SourceUnavailable  Reason = "SourceUnavailable"
	Locked             Reason = "Locked"
	WaitingForExternal Reason = "WaitingForExternal"
	Frozen             Reason = "Frozen"
	WaitingForWave     Reason = "WaitingForWave"
	Soaking            Reason = "Soaking"
	OutsideWindow      Reason = "OutsideWindow"
)

// Acceptable are the reasons that a reviewer can let through.
var Acceptable = []Reason{
	ClusterUnhealthy, Conflict, Downgrade, DrainBlocked, Frozen, ImageNotFound, Incompatible,
	NoCapacity, OutsideWindow, RemovedAPI, Soaking, UnsafePrune, WaitingForWave,
}

// Phase is the phase of whatever has a failure or blocker for this reason.
func (r Reason) Phase() Phase {
	switch r {
	case InvalidConfig, UnverifiedCommit:
		return PhaseInvalid
	case Unreachable:
		return PhaseUnreachable
	case RenderFailed, ApplyFailed, Unhealthy, DrainFailed, DriverFailed:
		return PhaseFailed
	default:
		return PhaseBlocked
	}
}

// A Finding is a blocker, a failure or a warning. Its text is the same on
// every try, and never holds a Secret's value.
type Finding struct {
	Subject Subject `yaml:"subject" json:"subject"`
	Reason  Reason  `yaml:"reason" json:"reason"`
	Message string  `yaml:"message" json:"message"`
	Remedy  string  `yaml:"remedy" json:"remedy"`
	// Output is the last that a failed driver printed, with secrets masked.
	Output string    `yaml:"output,omitempty" json:"output,omitempty"`
	Since  time.Time `yaml:"since,omitempty" json:"since,omitzero"`
	// At is for annotations, and is never stored: the message names it too.
	At Place `yaml:"-" json:"-"`
	// Items has a line for each thing at fault, where the message may list only some. Nor is it stored.
	Items string `yaml:"-" json:"-"`
}

// Stored is the finding as a journal or a status file gives it back.
func (f Finding) Stored() Finding {
	f.Message, f.Remedy, f.At, f.Items = OneLine(f.Message), OneLine(f.Remedy), Place{}, ""
	return f
}

// A Place is a file, from the top of the repository, and a line of it if one is known.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error lets a finding travel as an error.
func (f Finding) Error() string { return f.Message + "; " + f.Remedy }

// Next is the next step that has not started, and why it has not.
type Next struct {
	Subject Subject `yaml:"subject" json:"subject"`
	// At is when the wait ends, if that is known.
	At     time.Time `yaml:"at,omitempty" json:"at,omitzero"`
	Reason Reason    `yaml:"reason,omitempty" json:"reason,omitempty"`
	// Cluster is the one that it waits for, among the waves.
	Cluster string `yaml:"cluster,omitempty" json:"cluster,omitempty"`
}
