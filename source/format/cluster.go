package format

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// APIVersion names the format of the repository's files.
const APIVersion = "upkeep/v1"

// A Cluster is what one cluster should run, with the fleet's defaults and
// groups and each component's own settings already merged in.
type Cluster struct {
	Name        string
	File        string
	Description string
	Context     string
	Labels      map[string]string
	// PausedAt is the file and line that pause the cluster, if any do.
	PausedAt     string
	Kubernetes   Kubernetes
	ControlPlane Pool
	// Pools are in the order of their upgrade, and end with Unassigned.
	Pools      []Pool
	Vars       map[string]string
	Components []Component // by name
	// Disabled are the components that the cluster opts out of. Their paused
	// and prune settings still govern their removal.
	Disabled []Component
	Accept   []Acceptance
	// Faults make the cluster Invalid; nothing else in it is then reliable.
	Faults []Finding
}

// A Component is a folder of manifests, as one cluster wants it.
type Component struct {
	Name     string  `yaml:"-"`
	Version  Version `yaml:"version,short"`
	Enabled  bool    `yaml:"enabled"`
	Path     string  `yaml:"path"`
	Paused   bool    `yaml:"paused"`
	Settings `yaml:",inline"`
	// Vars includes the cluster's variables.
	Vars map[string]string `yaml:"vars"`
}

// TracksKubernetes reports whether the version follows the oldest API server.
func (c Component) TracksKubernetes() bool { return c.Version.text == "kubernetes" }

// Settings are the keys of component.yaml, which a cluster may override.
type Settings struct {
	Stage     Stage               `yaml:"stage"`
	DependsOn []string            `yaml:"dependsOn"`
	Namespace string              `yaml:"namespace"`
	Timeout   time.Duration       `yaml:"timeout"`
	Prune     bool                `yaml:"prune"`
	Rollback  bool                `yaml:"rollback"`
	Versions  map[Version]Support `yaml:"versions"`
	Health    []HealthRule        `yaml:"health"`
	Observe   *Observe            `yaml:"observe"`
	// Command, Dir and Env move an observed component, as a cloud's add-on is moved.
	Command []string          `yaml:"command"`
	Dir     string            `yaml:"dir"`
	Env     map[string]string `yaml:"env"`
}

// A HealthRule judges the objects of one kind with CEL expressions.
type HealthRule struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Current    string `yaml:"current"`
	InProgress string `yaml:"inProgress"`
	Failed     string `yaml:"failed"`
}

// Observe names objects that another tool runs. Without a name it means every
// object of the kind.
type Observe struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace"`
	Name       string `yaml:"name"`
}

// A Stage is a component's place in the order of a rollout.
type Stage string

// DefaultStage is the stage of a component that names none.
const DefaultStage Stage = "addons"

var stages = []Stage{"webhooks", "aggregated-apis", "controller-manager", "cloud-controller-manager", DefaultStage, "workloads"}

// Rank is lower for earlier stages.
func (s Stage) Rank() int { return slices.Index(stages, s) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Stage) UnmarshalText(text []byte) error {
	if Stage(text).Rank() < 0 {
		return fmt.Errorf("%q is not a stage; use one of %s", text, strings.ReplaceAll(strings.Trim(fmt.Sprint(stages), "[]"), " ", ", "))
	}
	*s = Stage(text)
	return nil
}

// An Acceptance is a blocker that a reviewer has let through.
type Acceptance struct {
	Reason  Reason  `yaml:"reason" json:"reason"`
	Subject Subject `yaml:"subject" json:"subject,omitempty"`
	Version Version `yaml:"version" json:"version,omitzero"`
	Until   Until   `yaml:"until" json:"-"`
	Why     string  `yaml:"why" json:"why,omitempty"`
}

// Covers reports whether the acceptance lets a finding about a version through.
func (a Acceptance) Covers(f Finding, version Version, now time.Time) bool {
	return a.Reason == f.Reason &&
		(a.Subject == "" || a.Subject == f.Subject) &&
		(a.Version.IsZero() || a.Version == version) &&
		(a.Until.end.IsZero() || now.Before(a.Until.end))
}

// Until is the end of something: an RFC 3339 time, or a whole day in UTC.
type Until struct{ end time.Time }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (u *Until) UnmarshalText(text []byte) error {
	if day, err := time.Parse(time.DateOnly, string(text)); err == nil {
		u.end = day.AddDate(0, 0, 1)
		return nil
	}
	end, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		return fmt.Errorf("%q is not a date; write 2027-01-31 or 2027-01-31T18:00:00Z", text)
	}
	u.end = end.UTC()
	return nil
}
