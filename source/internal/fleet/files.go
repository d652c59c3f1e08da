package fleet

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// fleetFile is upkeep.yaml.
type fleetFile struct {
	APIVersion string                    `yaml:"apiVersion"`
	Paused     bool                      `yaml:"paused"`
	Releases   []format.Release          `yaml:"releases"`
	Channels   map[string]format.Version `yaml:"channels"`
	Defaults   strict.Layers             `yaml:"defaults"`
	Groups     []struct {
		Selector selector      `yaml:"selector"`
		Defaults strict.Layers `yaml:"defaults"`
	} `yaml:"groups"`
}

// clusterFile is clusters/NAME.yaml, and the defaults in upkeep.yaml.
type clusterFile struct {
	APIVersion     string                   `yaml:"apiVersion"`
	Description    string                   `yaml:"description"`
	Context        string                   `yaml:"context"`
	Labels         map[string]string        `yaml:"labels"`
	Paused         bool                     `yaml:"paused"`
	Kubernetes     string                   `yaml:"kubernetes"`
	Releases       []format.Release         `yaml:"releases"`
	Distribution   format.Distribution      `yaml:"distribution"`
	MaxKubeletSkew *int                     `yaml:"maxKubeletSkew"`
	ControlPlane   controlPlane             `yaml:"controlPlane"`
	Pools          map[string]pool          `yaml:"pools"`
	Components     map[string]strict.Layers `yaml:"components"`
	Vars           map[string]string        `yaml:"vars"`
	Accept         []format.Acceptance      `yaml:"accept,add"`
}

// componentFile is components/NAME/component.yaml.
type componentFile struct {
	APIVersion string          `yaml:"apiVersion"`
	Settings   format.Settings `yaml:",inline"`
}

// newDecoder refuses the reserved keys: a window or a hold that was accepted
// and then ignored would be worse than an error.
func newDecoder() *strict.Decoder {
	return &strict.Decoder{Unsupported: map[reflect.Type][]string{
		reflect.TypeFor[fleetFile]():       {"statusBranch", "waves"},
		reflect.TypeFor[clusterFile]():     {"wave", "windows", "freezes"},
		reflect.TypeFor[driven]():          {"overdueAfter"},
		reflect.TypeFor[format.Settings](): {"prePull"},
	}}
}

// selector is a Kubernetes label selector.
type selector struct{ labels.Selector }

func (s *selector) UnmarshalText(text []byte) (err error) {
	if s.Selector, err = labels.Parse(string(text)); err != nil {
		return fmt.Errorf("%q is not a label selector; write one such as region=eu,tier!=test", text)
	}
	return nil
}
