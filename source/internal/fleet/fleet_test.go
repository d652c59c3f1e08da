package fleet

import (
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// files maps paths to contents; "-> TARGET" is a symbolic link.
type files map[string]string

const (
	top  = "upkeep.yaml"
	prod = "clusters/prod.yaml"
	web  = "components/web/component.yaml"
)

func (f files) load() *Fleet {
	tree := fstest.MapFS{}
	for name, text := range f {
		file := &fstest.MapFile{Data: []byte(text)}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			file = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
		tree["fleet/"+name] = file
	}
	return Load(tree, "fleet")
}

func valid(t *testing.T, f *Fleet, name string) format.Cluster {
	t.Helper()
	cluster, ok := f.Cluster(name)
	if !ok || cluster.Faults != nil {
		t.Fatalf("%s exists: %t, with faults %q", name, ok, cluster.Faults)
	}
	return cluster
}

func version(text string) format.Version {
	v, _ := format.ParseVersion(text)
	return v
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestTheShortestFileGetsTheDefaults(t *testing.T) {
	cluster := valid(t, files{prod: "components: {web: 1.30}"}.load(), "prod")
	want(t, "context, file and pause", []string{cluster.Context, cluster.File, cluster.PausedAt}, []string{"prod", prod, ""})
	want(t, "components", cluster.Components, []format.Component{{
		Name: "web", Version: version("1.30"), Enabled: true, Settings: format.Settings{Stage: "addons", Timeout: 5 * time.Minute, Prune: true},
	}})
}

func TestDefaultsThenGroupsThenTheCluster(t *testing.T) {
	f := files{
		top: `
defaults:
  labels: {tier: live}
  vars: {a: defaults, b: defaults, c: defaults, d: defaults}
  components: {db: , cni: 1.0, web: {version: 1.0, timeout: 2m}}
  pools: {workers: {selector: role=worker}, spot: {selector: spot}}
  accept: [{reason: Conflict, why: defaults}]
groups:
  - selector: region=eu,tier=live
    defaults: {vars: {b: first, c: first, d: first}, labels: {law: gdpr}, components: {web: 1.10}}
  - selector: region in (eu, uk)
    defaults: {vars: {c: second, d: second}, accept: [{reason: Conflict, why: group}]}
  - selector: law=gdpr
    defaults: {vars: {a: a label from a group matched}}
`,
		prod: `
labels: {region: eu}
vars: {d: 1.30}
components:
  cni: {enabled: false, prune: false}
  web: {dependsOn: [db], vars: {e: own}}
pools: {infra: {selector: role=infra}, spot: {enabled: false}}
accept: [{reason: Conflict, why: cluster}]
`,
		"clusters/us.yaml": "{}",
		web:                "stage: workloads\ntimeout: 1m\ndependsOn: [cni]\nrollback: true",
	}.load()

	cluster := valid(t, f, "prod")
	want(t, "web", cluster.Components[1], format.Component{
		Name: "web", Version: version("1.10"), Enabled: true,
		Vars:     map[string]string{"a": "defaults", "b": "first", "c": "second", "d": "1.30", "e": "own"},
		Settings: format.Settings{Stage: "workloads", Timeout: 2 * time.Minute, DependsOn: []string{"db"}, Prune: true, Rollback: true},
	})
	want(t, "web's variable in db", cluster.Components[0].Vars["e"], "")
	want(t, "opted out", fmt.Sprint(len(cluster.Components), cluster.Disabled[0].Name, cluster.Disabled[0].Prune), "2cnifalse")
	want(t, "labels", cluster.Labels, map[string]string{"law": "gdpr", "region": "eu", "tier": "live"})
	var order []string
	for _, pool := range cluster.Pools {
		order = append(order, pool.Name)
	}
	for _, a := range cluster.Accept {
		order = append(order, a.Why)
	}
	want(t, "pools and acceptances", order, []string{"workers", "infra", "unassigned", "defaults", "group", "cluster"})

	other := valid(t, f, "us").Components[2]
	want(t, "web outside the groups", fmt.Sprint(other.Version, other.DependsOn, other.Vars), "1.0 [cni] map[a:defaults b:defaults c:defaults d:defaults]")
}

func TestPausedAtNamesTheLine(t *testing.T) {
	for at, f := range map[string]files{
		"upkeep.yaml:2":        {top: "\npaused: true", prod: "paused: false"},
		"upkeep.yaml:3":        {top: "\ndefaults:\n  paused: true", prod: "paused:"},
		"clusters/prod.yaml:2": {prod: "\npaused: true"},
		"":                     {top: "defaults: {paused: true}", prod: "paused: false"},
	} {
		want(t, fmt.Sprint(f), valid(t, f.load(), "prod").PausedAt, at)
	}
}

func TestVersionsKeepTheirText(t *testing.T) {
	c := valid(t, files{prod: "components: {web: 1.30}", web: "versions: {1.3: {kubernetes: 1.20}, 1.30: {kubernetes: 1.30}}"}.load(), "prod").Components[0]
	supported, _ := c.Supported(c.Version)
	want(t, "version and range", fmt.Sprint(c.Version, supported), "1.30 1.30")
}

func TestWhichFilesAreClusters(t *testing.T) {
	f := files{}
	for name := range strings.FieldsSeq("a.yaml b.yml eu/c.YAML d.1.yaml README.md a.yaml.bak a.yaml~ .#a.yaml .old/e.yaml") {
		f["clusters/"+name] = "{}"
	}
	want(t, "names", f.load().Names(), []string{"a", "b", "c", "d.1"})
	want(t, "inputs", slices.Contains(f.load().Inputs("c"), "fleet/clusters/eu/c.YAML"), true)
}
