// Package scaffold describes a running cluster in a repository's files. It is pure.
//
// [FindAddons] picks the add-ons out of a census, and [Describe] turns both into
// a cluster's file that asks for just what runs, whatever the fleet's defaults say.
package scaffold

import (
	"bytes"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

var (
	// Settings is a new fleet's upkeep.yaml.
	//go:embed upkeep.yaml
	Settings []byte
	//go:embed workflow.yaml
	workflow []byte
	//go:embed cluster.tmpl
	clusterText     string
	clusterTemplate = template.Must(template.New("").Funcs(template.FuncMap{"text": text}).Parse(clusterText))
)

// Workflow is the GitHub workflow for a fleet in the folder root.
func Workflow(root string) []byte {
	return bytes.Replace(workflow, []byte(`UPKEEP_PATH: "."`), []byte("UPKEEP_PATH: "+strconv.Quote(root)), 1)
}

// A Description is what a cluster's file is to say.
type Description struct {
	Context string
	// Running is the control plane's version. Unless Unpinned gives a reason, it is asked for.
	Running  format.Version
	Unpinned string
	// AnyPatch is the running minor, where the provider picks the patches.
	AnyPatch     string
	Distribution format.Distribution
	ControlPlane pool
	Pools        []pool
	Components   []component
	// Notes are what the reader should know, and might miss in the file.
	Notes []string
}

// Describe takes a census with the add-ons' sightings, and the cluster as it
// would be if its file were [Naming] them and nothing else.
func Describe(context string, seen state.Census, addons []Addon, inherited format.Cluster) Description {
	d := Description{Context: context, Running: asked(seen.Kubernetes())}
	if len(seen.Platform) > 0 {
		d.Running, d.Distribution = asked(seen.Platform[0]), format.OpenShift
	} else if inherited.Kubernetes.Distribution == format.OpenShift {
		d.Distribution = format.Upstream
	}
	if len(seen.Forbidden) > 0 {
		d.Notes = append(d.Notes, "these credentials may not read "+strings.Join(seen.Forbidden, ", ")+"; the file may be incomplete, and reconcile needs more rights")
	}
	d.describeNodes(seen, inherited)
	d.describeComponents(seen, addons, inherited)
	return d
}

// File is the text of clusters/NAME.yaml.
func (d Description) File() ([]byte, error) {
	var file bytes.Buffer
	err := clusterTemplate.Execute(&file, d)
	return file.Bytes(), err
}

// asked is how to ask for a version that runs. Without the vendor's suffix, any
// rebuild meets it.
func asked(v format.Version) format.Version {
	if v.Meets(v.Release()) {
		return v.Release()
	}
	return v
}

var (
	plainText = regexp.MustCompile(`^(?:-{0,2}[A-Za-z][A-Za-z0-9._/=-]*|\d+\.\d+\.\d+[A-Za-z0-9.+-]*)$`)
	keywords  = []string{"true", "false", "yes", "no", "on", "off", "y", "n", "null"}
)

// text writes a YAML scalar on one line, which every parser reads as this very string.
func text(s string) string {
	if plainText.MatchString(s) && !slices.Contains(keywords, strings.ToLower(s)) {
		return s
	}
	return strconv.Quote(s)
}
