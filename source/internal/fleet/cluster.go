package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// Cluster resolves one cluster: defaults, then groups in order, then its file.
func (f *Fleet) Cluster(name string) (format.Cluster, bool) {
	if len(f.clusters[name]) == 0 {
		return format.Cluster{}, false
	}
	return f.resolve(name, nil).Cluster, true
}

// A resolution is a cluster, with what was written for it and where.
type resolution struct {
	format.Cluster
	file    clusterFile
	decoder *strict.Decoder
}

// resolve takes a draft, if there is one, for the cluster's file, and lays more layers above that.
func (f *Fleet) resolve(name string, draft *strict.Value, above ...strict.Value) resolution {
	files, d := f.clusters[name], new(strict.Decoder)
	d.Faults = slices.Clone(f.faults)
	top := strict.Position{File: files[0]}
	checkName(d, top, "cluster", name)
	for _, other := range files[1:] {
		d.Fail(strict.Position{File: other}, fmt.Sprintf("%s is the file of cluster %s already", files[0], name), "rename or delete one of them")
	}
	before := len(d.Faults)
	own, _ := f.read(d, files[0])
	if draft != nil {
		own = *draft
	}
	if own.Empty() && len(d.Faults) == before {
		d.Fail(top, "the file is empty", "write what the cluster should run, such as components: {web: 1.2.0}; {} takes the defaults alone")
	}

	var file clusterFile
	for _, layer := range append(f.layers(own), above...) {
		strict.Decode(d, layer, "", &file)
	}
	checkAPIVersion(d, "", file.APIVersion)
	checkAcceptances(d, file.Accept)
	checkCalendar(d, file.Calendar)
	f.checkWave(d, file.Wave)
	cluster := format.Cluster{
		Name:        name,
		File:        files[0],
		Description: file.Description,
		Context:     cmp.Or(file.Context, name),
		Labels:      file.Labels,
		PausedAt:    f.pausedAt,
		Kubernetes:  f.kubernetes(d, file),
		Vars:        file.Vars,
		Accept:      file.Accept,
		Calendar:    file.Calendar,
		Wave:        file.Wave,
		Waves:       f.settings.Waves,
	}
	cluster.ControlPlane, cluster.Pools = pools(d, file)
	if file.Paused && cluster.PausedAt == "" {
		cluster.PausedAt = d.At("paused").String()
	}
	for _, name := range slices.Sorted(maps.Keys(file.Components)) {
		if c := f.component(d, name, file); c.Enabled {
			cluster.Components = append(cluster.Components, c)
		} else {
			cluster.Disabled = append(cluster.Disabled, c)
		}
	}
	checkDependencies(d, cluster.Components)
	f.checkOptOuts(d, cluster, file)
	cluster.Faults = f.findings(d.Faults)
	return resolution{cluster, file, d}
}

// layers lists what applies to a cluster, weakest first. Groups match the
// labels of the defaults and the cluster's own file, never one another's.
func (f *Fleet) layers(own strict.Value) []strict.Value {
	layers := slices.Clone(f.settings.Defaults)
	if len(f.settings.Groups) > 0 {
		var labelled clusterFile
		for _, layer := range append(slices.Clone(layers), own) {
			strict.Decode(new(strict.Decoder), layer, "", &labelled)
		}
		for _, group := range f.settings.Groups {
			if group.Selector.Selector != nil && group.Selector.Matches(labels.Set(labelled.Labels)) {
				layers = append(layers, group.Defaults...)
			}
		}
	}
	return append(layers, own)
}

func (f *Fleet) component(d *strict.Decoder, name string, cluster clusterFile) format.Component {
	path := "components." + name
	file := componentFile{Settings: format.Settings{Stage: format.DefaultStage, Timeout: 5 * time.Minute, Prune: true}}
	if checkName(d, d.At(path), "component", name) {
		strict.Decode(d, f.readEither(d, "components/"+name+"/component"), path, &file)
		checkAPIVersion(d, path+".", file.APIVersion)
	}
	c := format.Component{Name: name, Enabled: true, Settings: file.Settings, Vars: maps.Clone(cluster.Vars)}
	for _, layer := range cluster.Components[name] {
		strict.Decode(d, layer, path, &c)
	}
	if c.Enabled {
		checkComponent(d, path, c)
	}
	return c
}
