package fleet

import (
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// fleetFile is upkeep.yaml. In every file's types, a key's doc tag is its
// description in the JSON Schemas, which schema_test.go writes.
type fleetFile struct {
	APIVersion   string                    `yaml:"apiVersion" doc:"The format of this file. Optional."`
	Paused       bool                      `yaml:"paused" doc:"Stops the whole fleet. No cluster overrides it."`
	StatusBranch branchName                `yaml:"statusBranch" doc:"The branch that upkeep commits status to, for when the fleet's own is protected. Default: the same branch."`
	Releases     []format.Release          `yaml:"releases" doc:"The versions of Kubernetes to stop at on the way. One without a patch lets the provider pick it."`
	Channels     map[string]format.Version `yaml:"channels" doc:"Names for versions of Kubernetes, which a cluster's kubernetes may use."`
	Waves        []format.Wave             `yaml:"waves" doc:"The order in which clusters take a change. A cluster with no wave goes last."`
	Defaults     strict.Layers             `yaml:"defaults" doc:"Keys for every cluster, which groups and then its own file override."`
	Groups       []group                   `yaml:"groups" doc:"More defaults, laid in order over the clusters whose labels match."`
}

type group struct {
	Selector selector      `yaml:"selector" doc:"A label selector for the clusters, such as provider=eks."`
	Defaults strict.Layers `yaml:"defaults" doc:"Keys for the clusters that match."`
}

// clusterFile is clusters/NAME.yaml, and the defaults in upkeep.yaml.
type clusterFile struct {
	APIVersion     string                   `yaml:"apiVersion" doc:"The format of this file. Optional."`
	Description    string                   `yaml:"description" doc:"A note for readers of the file."`
	Context        string                   `yaml:"context" doc:"The kubeconfig context; in-cluster is the pod's own cluster. Default: the cluster's name."`
	Labels         map[string]string        `yaml:"labels" doc:"Matched by groups and by -l."`
	Paused         bool                     `yaml:"paused" doc:"Start nothing, and leave drift. A step in hand finishes."`
	Kubernetes     string                   `yaml:"kubernetes" doc:"A version, a minor (its newest entry in releases), a channel, kubelets, or external (the default: not upkeep's to change)."`
	Releases       []format.Release         `yaml:"releases" doc:"The versions of Kubernetes to stop at on the way. Default: the fleet's."`
	Distribution   format.Distribution      `yaml:"distribution" doc:"Decides the skew rule, and how versions are numbered. Default: upstream."`
	MaxKubeletSkew *int                     `yaml:"maxKubeletSkew" doc:"How many minors a kubelet may be behind the API server. It can only tighten the rule."`
	ControlPlane   controlPlane             `yaml:"controlPlane" doc:"How the control plane is upgraded."`
	Pools          map[string]pool          `yaml:"pools" doc:"Sets of nodes, by name, upgraded in this order. A node belongs to the first that matches."`
	Components     map[string]strict.Layers `yaml:"components" doc:"What the cluster runs, by name: a version, nothing (whatever Git holds), or keys."`
	Vars           map[string]string        `yaml:"vars" doc:"Values for ${upkeep.vars.NAME}."`
	Wave           string                   `yaml:"wave" doc:"One of the waves in upkeep.yaml. Default: after them all."`
	Calendar       format.Calendar          `yaml:",inline"`
	Accept         []format.Acceptance      `yaml:"accept,add" doc:"Blockers and waits that a reviewer has let through. They add to those of the defaults."`
}

// componentFile is components/NAME/component.yaml.
type componentFile struct {
	APIVersion string          `yaml:"apiVersion" doc:"The format of this file. Optional."`
	Settings   format.Settings `yaml:",inline"`
}

// branchName is the name of a Git branch.
type branchName string

func (b *branchName) UnmarshalText(text []byte) error {
	// Git would take the last two kinds, and ever after find them ambiguous.
	name := string(text)
	if plumbing.NewBranchReferenceName(name).Validate() != nil || len(name) > 200 || name == "HEAD" || strings.HasPrefix(name, "refs/") || strings.HasPrefix(name, "origin/") {
		return fmt.Errorf("%q cannot be a branch's name; write one such as upkeep-status", text)
	}
	*b = branchName(name)
	return nil
}

// selector is a Kubernetes label selector.
type selector struct{ labels.Selector }

func (s *selector) UnmarshalText(text []byte) (err error) {
	if s.Selector, err = labels.Parse(string(text)); err != nil {
		return fmt.Errorf("%q is not a label selector; write one such as region=eu,tier!=test", text)
	}
	return nil
}
