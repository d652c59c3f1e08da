package format

import "time"

// An Acceptance is a blocker that a reviewer has let through.
type Acceptance struct {
	Reason  Reason  `yaml:"reason" json:"reason" doc:"The blocker or wait to let through."`
	Subject Subject `yaml:"subject" json:"subject,omitempty" doc:"component/NAME, pool/NAME or control-plane. Default: any."`
	Version Version `yaml:"version" json:"version,omitzero" doc:"The version moved to or, in a removal, the one removed. Default: any."`
	Until   Date    `yaml:"until" json:"-" doc:"The last day, in UTC (2027-01-31), or an RFC 3339 time."`
	Why     string  `yaml:"why" json:"why,omitempty" doc:"Goes into the audit trail."`
}

// Covers reports whether the acceptance lets a finding about a version through.
func (a Acceptance) Covers(f Finding, version Version, now time.Time) bool {
	return a.Reason == f.Reason &&
		(a.Subject == "" || a.Subject == f.Subject) &&
		(a.Version.IsZero() || a.Version == version) &&
		(a.Until.IsZero() || now.Before(a.Until.plus(1, Zone{})))
}

// Acceptable are the reasons that a reviewer can let through.
var Acceptable = []Reason{
	ClusterUnhealthy, Conflict, Downgrade, DrainBlocked, Frozen, ImageNotFound, Incompatible,
	NoCapacity, OutsideWindow, RemovedAPI, Soaking, UnsafePrune, WaitingForWave,
}
