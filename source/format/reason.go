package format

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
