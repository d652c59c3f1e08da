package scaffold

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An Addon is a known add-on, as the component that observes it.
type Addon struct {
	format.Component
	owner string
}

// A component is an entry under components.
type component struct {
	Name, Owner string
	Lines       []string
}

// FindAddons returns one workload for each known add-on in each namespace.
func FindAddons(apps []state.App) []Addon {
	var (
		found []Addon
		names []string
	)
	apps = slices.Clone(apps)
	for _, matches := range []func(signature, state.App) bool{signature.matchesName, signature.matchesImage} {
		for _, s := range known {
			apps = slices.DeleteFunc(apps, func(app state.App) bool {
				if !matches(s, app) {
					return false
				}
				name := s.name
				if i := slices.Index(names, name); i >= 0 && found[i].Observe.Namespace != app.Namespace {
					name += "-" + app.Namespace
				}
				if !slices.Contains(names, name) {
					observe := &format.Observe{APIVersion: "apps/v1", Kind: app.Kind, Namespace: app.Namespace, Name: app.Name}
					c := format.Component{Name: name, Settings: format.Settings{Stage: s.stage, Observe: observe}}
					found, names = append(found, Addon{c, app.Owner}), append(names, name)
				}
				return true
			})
		}
	}
	return found
}

func (s signature) matchesName(app state.App) bool { return app.Name == s.workload }

func (s signature) matchesImage(app state.App) bool {
	image, _, _ := strings.Cut(app.Image, "@")
	dir, base := path.Split(image)
	base, _, _ = strings.Cut(base, ":")
	return s.image != "" && strings.HasSuffix("/"+dir+base, "/"+s.image)
}

// Naming is a cluster's file that only names the add-ons, for finding out what they would inherit.
func Naming(addons []Addon) []byte {
	file := []byte("components:\n")
	for _, a := range addons {
		file = fmt.Appendf(file, "  %s: {}\n", text(a.Name))
	}
	return file
}

func (d *Description) describeComponents(seen state.Census, addons []Addon, inherited format.Cluster) {
	var optedOut []string
	for _, theirs := range inherited.Components {
		i := slices.IndexFunc(addons, func(a Addon) bool { return a.Name == theirs.Name })
		if i < 0 || len(theirs.Env) > 0 { // A command's env cannot be unset.
			d.Components = append(d.Components, component{Name: theirs.Name, Lines: []string{"enabled: false # a default of upkeep.yaml: remove this entry to get it"}})
			optedOut = append(optedOut, theirs.Name)
			continue
		}
		sighting := seen.Sightings[theirs.Name]
		c := component{theirs.Name, addons[i].owner, observing(addons[i], sighting.Version, theirs)}
		if !sighting.Health.OK() {
			c.Lines = append(c.Lines, "enabled: false # it was unhealthy, and would hold up upgrades")
			d.Notes = append(d.Notes, fmt.Sprintf("%s is unhealthy (%s), so it has enabled: false; remove that once it is well", c.Name, sighting.Health.Problem))
		}
		d.Components = append(d.Components, c)
	}
	if optedOut != nil {
		d.Notes = append(d.Notes, "the cluster opts out of the fleet's "+format.List(optedOut)+", so that nothing is applied unreviewed")
	}
}

// observing writes an add-on's keys, and unsets those of the fleet's that would act or wait.
func observing(a Addon, running format.Version, theirs format.Component) (lines []string) {
	// A tag such as "latest" or a hash has no order: asked for, it would be waited for after every update.
	if lowest, _ := format.ParseVersion("0"); lowest.Less(running) {
		lines = append(lines, "version: "+text(asked(running).String()))
	} else if !theirs.Version.IsZero() {
		lines = append(lines, `version: "" # its image's tag is no version`)
	}
	var api string
	if theirs.Observe != nil && theirs.Observe.APIVersion != "" {
		api = "apiVersion: " + a.Observe.APIVersion + ", "
	}
	lines = append(lines, fmt.Sprintf("observe: {%skind: %s, namespace: %s, name: %s}", api, a.Observe.Kind, text(a.Observe.Namespace), text(a.Observe.Name)))
	for _, key := range []struct {
		needed bool
		line   string
	}{
		{a.Stage != "" && theirs.Stage == format.DefaultStage, "stage: " + string(a.Stage)},
		{theirs.Path != "", `path: ""`},
		{len(theirs.DependsOn) > 0, "dependsOn: []"},
		{len(theirs.Command) > 0, "command: []"},
		{theirs.Dir != "", `dir: ""`},
	} {
		if key.needed {
			lines = append(lines, key.line)
		}
	}
	return lines
}
