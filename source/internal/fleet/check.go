package fleet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// A name becomes a file name, a trailer and a command's argument.
var validName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

func checkName(d *strict.Decoder, at strict.Position, what, name string) bool {
	ok := validName.MatchString(name) && utf8.RuneCountInString(name) <= 100
	if !ok {
		d.Fail(at, fmt.Sprintf("%q cannot be a %s's name", name, what), "use up to 100 letters, digits and . _ -, starting with a letter or digit")
	}
	return ok
}

func checkAPIVersion(d *strict.Decoder, prefix, version string) {
	if version != "" && version != format.APIVersion {
		fault := wrongAPIVersion(d.At(prefix+"apiVersion"), version)
		d.Fail(fault.At, fault.Cause, fault.Remedy)
	}
}

func wrongAPIVersion(at strict.Position, version string) *strict.Fault {
	return &strict.Fault{
		At: at, Cause: fmt.Sprintf("apiVersion is %q, and this upkeep reads %s", version, format.APIVersion),
		Remedy: "write " + format.APIVersion + ", or use a newer upkeep; Kubernetes manifests belong under components/",
	}
}

// newerFormat returns the only fault of a file in a later format, whose other
// keys may mean anything.
func newerFormat(file string, value strict.Value) *strict.Fault {
	if value.Empty() {
		return nil
	}
	for pair := range slices.Chunk(value.Node().Content, 2) {
		if key, version := pair[0], pair[len(pair)-1]; key.Value == "apiVersion" {
			if _, newer := format.RefuseNewer(file, version.Value); newer {
				return wrongAPIVersion(strict.Position{File: file, Line: key.Line}, version.Value)
			}
		}
	}
	return nil
}

// checkDefaults finds the faults in upkeep.yaml even where no cluster uses them.
func (f *Fleet) checkDefaults(d *strict.Decoder) {
	layers := slices.Clone(f.settings.Defaults)
	for i, group := range f.settings.Groups {
		if group.Selector.Selector == nil {
			d.Lacks(fmt.Sprintf("groups.%d", i), "the group has no selector", "add one, such as selector: provider=eks")
		}
		layers = append(layers, group.Defaults...)
	}
	for _, layer := range layers {
		var defaults clusterFile
		strict.Decode(d, layer, "", &defaults)
		checkAcceptances(d, defaults.Accept)
		checkCalendar(d, defaults.Calendar)
		f.checkWave(d, defaults.Wave)
		f.target(d, defaults)
		for _, name := range slices.Sorted(maps.Keys(defaults.Components)) {
			for _, entry := range defaults.Components[name] {
				strict.Decode(d, entry, "components."+name, new(format.Component))
			}
		}
	}
}

// mustEnd are the reasons whose acceptance would do harm if it lingered.
var mustEnd = []format.Reason{format.UnsafePrune, format.Downgrade, format.Frozen, format.WaitingForWave, format.Soaking, format.OutsideWindow}

// These reasons can be accepted for one kind of subject only.
var (
	ofComponents = []format.Reason{format.Conflict, format.Incompatible, format.UnsafePrune}
	ofNodes      = []format.Reason{format.ClusterUnhealthy, format.Downgrade, format.DrainBlocked, format.NoCapacity}
)

func checkAcceptances(d *strict.Decoder, accepted []format.Acceptance) {
	for i, a := range accepted {
		path := fmt.Sprintf("accept.%d", i)
		at := d.At(path)
		if a.Reason == "" {
			d.Lacks(path, "the acceptance names no reason", "add the blocker's, such as reason: Conflict")
		} else if !slices.Contains(format.Acceptable, a.Reason) {
			d.Fail(at, fmt.Sprintf("reason %q cannot be accepted", a.Reason), fmt.Sprintf("use one of %v", format.Acceptable))
		}
		if !a.Subject.Valid() && a.Subject != "" {
			d.Fail(at, fmt.Sprintf("%q is not a subject", a.Subject), "write component/NAME, pool/NAME or control-plane")
		}
		if _, isComponent := a.Subject.Component(); a.Subject.Valid() && isComponent && slices.Contains(ofNodes, a.Reason) {
			d.Fail(at, fmt.Sprintf("%s is never about a component", a.Reason), "write subject: pool/NAME or control-plane, as its remedy does")
		} else if a.Subject.Valid() && !isComponent && slices.Contains(ofComponents, a.Reason) {
			d.Fail(at, fmt.Sprintf("%s can be accepted only for a component", a.Reason), "write subject: component/NAME, as its remedy does")
		}
		if (format.Component{Version: a.Version}).TracksKubernetes() {
			d.Fail(at, "no step goes to the version kubernetes", "write the version itself, such as 1.34.3")
		}
		if slices.Contains(mustEnd, a.Reason) && a.Version.IsZero() && a.Until.IsZero() {
			d.Lacks(path, fmt.Sprintf("this acceptance of %s would never end", a.Reason), "add version or until")
		}
	}
}

func checkComponent(d *strict.Decoder, path string, c format.Component) {
	if c.Name == string(format.ControlPlane) {
		d.Fail(d.At(path), "control-plane is the name of the control plane", "give the component another name")
	}
	if slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(c.Version.String())) {
		d.Fail(d.At(path+".version"), fmt.Sprintf("%q would be the version of %s", c.Version, c.Name),
			"write {enabled: false} to opt out, or nothing after the colon to run it without a version")
	}
	if c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0 {
		d.Fail(d.At(path+".namespace"), fmt.Sprintf("%q cannot be a namespace", c.Namespace), "use up to 63 lower-case letters, digits and dashes")
	}
	if c.Observe != nil && c.Observe.Kind == "" {
		d.Lacks(path+".observe", "observe names no kind", "add one, such as kind: Deployment")
	}
	if c.Observe != nil && c.Path != "" {
		d.Fail(d.At(path+".path"), c.Name+" is observed, so nothing is built from its path", "remove path or observe")
	}
	for _, key := range []struct {
		name string
		set  bool
	}{{"rollback", c.Rollback}, {"prePull", c.PrePull}} {
		// A cluster may observe a component that others apply.
		if key.set && c.Observe != nil && d.SetWithOrAfter(path+"."+key.name, path+".observe") {
			d.Fail(d.At(path+"."+key.name), c.Name+" is observed, so upkeep has no use for "+key.name, "remove "+key.name+" or observe")
		}
	}
	switch {
	case len(c.Command) > 0 && (c.Observe == nil || c.Version.IsZero()):
		d.Fail(d.At(path+".command"), "command moves an observed component to its version", "give "+c.Name+" both observe and a version, or remove command")
	case len(c.Command) == 0 && (c.Dir != "" || len(c.Env) > 0):
		d.Fail(d.At(path), "dir and env go with command", "add command, or remove them")
	default:
		checkCommand(d, path, format.Action{Command: c.Command, Dir: c.Dir, Env: c.Env})
	}
	for i, rule := range c.Health {
		path := fmt.Sprintf("%s.health.%d", path, i)
		if rule.APIVersion == "" || rule.Kind == "" || rule.Current == "" {
			d.Lacks(path, "the health rule is incomplete", "give it apiVersion, kind and current")
		}
		for _, e := range [][2]string{{"current", rule.Current}, {"failed", rule.Failed}, {"inProgress", rule.InProgress}} {
			if _, err := format.ParsePredicate(e[1]); err != nil {
				cause, _, _ := strings.Cut(err.Error(), "\n |")
				d.Fail(d.At(path+"."+e[0]), cause, "correct the expression")
			}
		}
	}
}

func checkDependencies(d *strict.Decoder, components []format.Component) {
	byName := map[string]format.Component{}
	var names []string
	for _, c := range components {
		byName[c.Name] = c
		names = append(names, c.Name)
	}
	visited := map[string]bool{}
	var visit func(c format.Component, trail []string)
	visit = func(c format.Component, trail []string) {
		if visited[c.Name] {
			return
		}
		visited[c.Name] = true
		trail = append(slices.Clip(trail), c.Name)
		for i, name := range c.DependsOn {
			at := d.At(fmt.Sprintf("components.%s.dependsOn.%d", c.Name, i))
			switch other, known := byName[name]; {
			case !known:
				remedy := fmt.Sprintf("add %s to the cluster, with observe if another tool runs it, or override dependsOn there", name)
				if nearest, ok := format.Nearest(name, names); ok && nearest != c.Name {
					remedy = fmt.Sprintf("did you mean %q? If not, %s", nearest, remedy)
				}
				d.Fail(at, fmt.Sprintf("%s depends on %q, which this cluster does not run", c.Name, name), remedy)
			case other.Stage.Rank() > c.Stage.Rank():
				d.Fail(at, fmt.Sprintf("%s (stage %s) depends on %s, whose stage %s comes later", c.Name, c.Stage, name, other.Stage),
					"change the stage of one of them")
			case slices.Contains(trail, name):
				cycle := append(slices.Clone(trail[slices.Index(trail, name):]), name)
				d.Fail(at, "the dependencies form a cycle: "+strings.Join(cycle, " -> "), "remove one of them")
			default:
				visit(other, trail)
			}
		}
	}
	for _, c := range components {
		visit(c, nil)
	}
}
