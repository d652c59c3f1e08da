package format

import (
	"slices"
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
	Calendar
	// Wave is the name of one of the fleet's Waves, or empty for after them all.
	Wave  string
	Waves []Wave
	// Faults make the cluster Invalid; nothing else in it is then reliable.
	Faults []Finding
}

// A Component is a folder of manifests, as one cluster wants it.
type Component struct {
	Name     string  `yaml:"-"`
	Version  Version `yaml:"version,short" doc:"The version to run; kubernetes follows the oldest API server."`
	Enabled  bool    `yaml:"enabled" doc:"false opts out of a default, and removes the component if it is installed."`
	Path     string  `yaml:"path" doc:"The folder to build. Default: components/NAME, or its folder for the version."`
	Paused   bool    `yaml:"paused" doc:"The component is neither applied, put back nor removed."`
	Settings `yaml:",inline"`
	// Vars includes the cluster's variables.
	Vars map[string]string `yaml:"vars" doc:"Values for ${upkeep.vars.NAME}, laid over the cluster's."`
}

// TracksKubernetes reports whether the version follows the oldest API server.
func (c Component) TracksKubernetes() bool { return c.Version.text == "kubernetes" }

// Settings are the keys of component.yaml, which a cluster may override.
type Settings struct {
	Stage     Stage               `yaml:"stage" doc:"Its place in the order of an upgrade. Default: addons."`
	DependsOn []string            `yaml:"dependsOn" doc:"Components that must be healthy first, in the same or an earlier stage."`
	Namespace string              `yaml:"namespace" doc:"For objects that name none; created if missing."`
	Timeout   time.Duration       `yaml:"timeout" doc:"How long it has to become healthy. Default: 5m."`
	Prune     bool                `yaml:"prune" doc:"Delete what it no longer renders. Default: true."`
	Rollback  bool                `yaml:"rollback" doc:"On failure, go back to the last healthy revision."`
	PrePull   bool                `yaml:"prePull" doc:"Pull new images onto the nodes before any pod is replaced."`
	Versions  map[Version]Support `yaml:"versions" doc:"Which Kubernetes each version supports. These are also the versions to stop at."`
	Health    []HealthRule        `yaml:"health" doc:"CEL rules for objects whose health cannot be told otherwise."`
	Observe   *Observe            `yaml:"observe" doc:"Another tool runs these objects. They are never applied, but their version and health gate upgrades."`
	Command   []string            `yaml:"command" doc:"Moves an observed component: a list of arguments, which --allow-command must allow."`
	Dir       string              `yaml:"dir" doc:"Where the command runs, in a checkout of the commit."`
	Env       map[string]string   `yaml:"env" doc:"Environment variables for the command."`
}

// Observe names objects that another tool runs. Without a name it means every
// object of the kind.
type Observe struct {
	APIVersion string `yaml:"apiVersion" doc:"The API version, where the kind alone does not tell."`
	Kind       string `yaml:"kind" doc:"The kind of the objects, such as Deployment."`
	Namespace  string `yaml:"namespace" doc:"The namespace of the objects."`
	Name       string `yaml:"name" doc:"The object's name. Default: every object of the kind."`
}

// A Stage is a component's place in the order of a rollout.
type Stage string

// DefaultStage is the stage of a component that names none.
const DefaultStage Stage = "addons"

const (
	webhooks               Stage = "webhooks"
	aggregatedAPIs         Stage = "aggregated-apis"
	controllerManager      Stage = "controller-manager"
	cloudControllerManager Stage = "cloud-controller-manager"
	workloads              Stage = "workloads"
)

var stages = []Stage{webhooks, aggregatedAPIs, controllerManager, cloudControllerManager, DefaultStage, workloads}

// Rank is lower for earlier stages.
func (s Stage) Rank() int { return slices.Index(stages, s) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Stage) UnmarshalText(text []byte) error {
	return oneOf(s, text, "stage", stages...)
}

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
