package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/clusters"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/scaffold"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Initialized is what [Init] found and wrote.
type Initialized struct {
	// Status is what the cluster runs.
	Status  format.Status
	Context string
	// Files are the new ones, as paths from Top. Root is the fleet's folder there.
	Files     []string
	Top, Root string
	// InGit means that Top is a checkout, and HasOrigin that it has that remote.
	InGit, HasOrigin bool
	Notes            []string
}

// Init describes a running cluster in new files, which ask for just what it
// runs. It only reads the cluster, and replaces no file. The context defaults to
// the kubeconfig's current one, and the name to one made from the context's.
func Init(ctx context.Context, o Options, name, kubeContext string) (Initialized, error) {
	site, err := source.PrepareWorkingTree(ctx, o.Source)
	if err == nil && kubeContext == "" {
		kubeContext, err = clusters.CurrentContext(o.Kubeconfig)
	}
	if err != nil {
		return Initialized{}, err
	}
	// What the files alone rule out is said without waiting for the cluster.
	if err := checkVacancy(site, name, kubeContext, state.Cluster{}); err != nil {
		return Initialized{}, err
	}
	seen, addons, err := takeCensus(ctx, o.Kubeconfig, kubeContext)
	if err != nil {
		return Initialized{}, err
	}
	name = cmp.Or(name, seen.Journal.Cluster, scaffold.Name(kubeContext))
	if err := checkVacancy(site, name, kubeContext, seen.Cluster); err != nil {
		return Initialized{}, err
	}

	description := scaffold.Describe(kubeContext, seen, addons, site.Try(name, scaffold.Naming(addons)))
	text, err := description.File()
	if err != nil {
		return Initialized{}, err
	}
	cluster := site.Try(name, text)
	if len(cluster.Faults) > 0 {
		return Initialized{}, fmt.Errorf("the fleet's settings would make %s invalid, so nothing was written\n%w", name, cluster.Faults[0])
	}
	done := Initialized{
		Status: firstStatus(cluster, seen.Cluster), Context: kubeContext, Notes: description.Notes,
		Top: site.Top, Root: site.Root(), InGit: site.InGit, HasOrigin: site.HasOrigin,
	}
	files := fleetFiles(site)
	if seen.Whole { // A status file that lacked some nodes would have plan miss their skew.
		file, err := site.StatusFile(done.Status)
		if err != nil {
			return Initialized{}, err
		}
		files = append(files, file)
	}
	files = slices.DeleteFunc(files, func(f source.NewFile) bool { return site.Has(f.Path) })
	// Last, so that an init that was killed can be run again.
	files = append(files, source.NewFile{Path: path.Join(site.Root(), cluster.File), Data: text})
	for _, f := range files {
		done.Files = append(done.Files, f.Path)
	}
	slices.Sort(done.Files)
	return done, site.Create(files)
}

func takeCensus(ctx context.Context, kubeconfig, kubeContext string) (state.Census, []scaffold.Addon, error) {
	conn, err := clusters.Connect(kubeconfig, kubeContext, "")
	if finding, ok := errors.AsType[format.Finding](err); ok { // Its remedy speaks of a cluster's file.
		return state.Census{}, nil, errors.New(finding.Message + "; correct --context or --kubeconfig")
	}
	seen, err := conn.Census(ctx)
	if err != nil {
		return seen, nil, cmp.Or(ctx.Err(), err)
	}
	addons := scaffold.FindAddons(seen.Apps)
	var observed []state.Component
	for _, a := range addons {
		observed = append(observed, state.Component{Component: a.Component})
	}
	seen.Inspection, err = conn.Inspect(ctx, observed, nil)
	return seen, addons, err
}

// checkVacancy refuses a cluster that has a file already, or a name that another has.
func checkVacancy(site *source.WorkingTree, name, kubeContext string, seen state.Cluster) error {
	others, err := site.Clusters()
	if name != "" {
		err = cmp.Or(err, source.CheckClusterName(name))
	}
	if err != nil {
		return err
	}
	for _, other := range others {
		cluster, _ := site.Cluster(other)
		recorded, _ := site.Status(other)
		// Every pod's own cluster is in-cluster, so only the id tells those apart.
		if cluster.Context == kubeContext && kubeContext != "in-cluster" || seen.ID != "" && recorded.ID == seen.ID {
			return fmt.Errorf("the cluster of context %s is in the repository already, as %s; edit %s, or choose another --context", kubeContext, other, cluster.File)
		}
	}
	if i := slices.IndexFunc(others, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
		return fmt.Errorf("the repository has a cluster %s already; give this one another name: upkeep init NAME", others[i])
	}
	if !seen.Live {
		return nil
	}
	// The first reconcile would delete what the new file does not list.
	applied := slices.DeleteFunc(slices.Sorted(maps.Keys(seen.Inventories)), func(c string) bool { return len(seen.Inventories[c].Entries) == 0 })
	if len(applied) > 0 || len(seen.Journal.Rollouts) > 0 {
		return fmt.Errorf("upkeep manages %s in this cluster already, as %s; use the repository that describes it, or restore its file from Git",
			cmp.Or(format.List(applied), "an upgrade"), cmp.Or(seen.Journal.Cluster, name))
	}
	if known := seen.Journal.Cluster; known != "" && known != name {
		return fmt.Errorf("upkeep knows this cluster as %s; use that name, or first run: kubectl -n %s delete secret journal", known, state.Namespace)
	}
	if recorded, _ := site.Status(name); recorded.ID != "" && seen.ID != "" && recorded.ID != seen.ID {
		return fmt.Errorf("status/%s.yaml describes another cluster; delete it, or give this one another name: upkeep init NAME", name)
	}
	return nil
}

// fleetFiles are those that a fleet gets with its first cluster.
func fleetFiles(site *source.WorkingTree) (files []source.NewFile) {
	if others, _ := site.Clusters(); len(others) > 0 {
		return nil
	}
	for stem, data := range map[string][]byte{path.Join(site.Root(), "upkeep"): scaffold.Settings, ".github/workflows/upkeep": scaffold.Workflow(site.Root())} {
		if !site.Has(stem + ".yml") {
			files = append(files, source.NewFile{Path: stem + ".yaml", Data: data})
		}
	}
	return files
}

// firstStatus is what the loop would record, given no memory of the cluster.
func firstStatus(cluster format.Cluster, seen state.Cluster) format.Status {
	now := time.Now().UTC().Truncate(time.Second)
	seen.Journal, seen.Inventories = state.Journal{}, map[string]state.Inventory{}
	var builds []planner.Build
	for _, c := range cluster.Components {
		sighting := seen.Sightings[c.Name]
		seen.Inventories[c.Name] = state.Inventory{Component: c.Name, Healthy: &format.Healthy{Version: sighting.Version, Images: sighting.Images, Since: now}}
		builds = append(builds, planner.Build{Component: c})
	}
	decided := planner.Decide(planner.Prepare(cluster, builds, seen), seen, planner.Moment{Now: now, Preview: true})
	return status.Compose(format.Status{}, status.Facts{Cluster: cluster, Now: now, Seen: seen, Plan: decided})
}
