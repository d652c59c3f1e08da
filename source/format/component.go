package format

import (
	"slices"
	"time"
)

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
	APIVersion string `yaml:"apiVersion" json:"apiVersion,omitempty" doc:"The API version, where the kind alone does not tell."`
	Kind       string `yaml:"kind" json:"kind,omitempty" doc:"The kind of the objects, such as Deployment."`
	Namespace  string `yaml:"namespace" json:"namespace,omitempty" doc:"The namespace of the objects."`
	Name       string `yaml:"name" json:"name,omitempty" doc:"The object's name. Default: every object of the kind."`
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

// Support says which Kubernetes one version of a component runs on.
type Support struct {
	Kubernetes Range `yaml:"kubernetes" doc:"A range such as '>=1.29 <=1.32'. A bound without a patch covers its whole minor."`
}

// Supported returns the Kubernetes versions that version v of the component
// runs on. An unlisted patch has the range of the nearest listed one in its
// minor, an older one by preference.
func (s Settings) Supported(v Version) (Range, bool) {
	var found Version
	listed := make([]Version, 0, len(s.Versions))
	for version := range s.Versions {
		listed = append(listed, version)
	}
	for _, l := range SortVersions(listed) {
		sameMinor := l.given > 0 && v.given > 0 && [2]int(l.numbers[:2]) == [2]int(v.numbers[:2])
		if l == v {
			found = l
			break
		}
		if sameMinor && (found.IsZero() || v.Meets(l)) {
			found = l
		}
	}
	return s.Versions[found].Kubernetes, !found.IsZero()
}
