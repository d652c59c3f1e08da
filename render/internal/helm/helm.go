// Package helm turns a chart into objects, as `helm template` does, but gives
// the same objects for the same inputs and touches nothing outside them.
//
// Start at [Chart.Render]. A [Depot] downloads charts, and [Draws] holds what a
// chart makes at random. Only Helm's loader and template engine are linked: its
// actions would bring a plugin runtime and a database driver along.
package helm

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// A Chart is loaded, and good for one call of Render.
type Chart struct {
	chart *chart.Chart
	where string // its folder or address, which its files' names follow in messages
}

// A Release is what a chart is rendered for.
type Release struct {
	Name, Namespace string
	// Kubernetes may be "" unless [Chart.UsesKubernetes].
	Kubernetes             string
	APIVersions            []string
	Values                 map[string]any
	IncludeCRDs, SkipHooks bool
	Draws                  *Draws
	// StandIns says that some values are not the real ones, so the chart's schema cannot judge them.
	StandIns bool
	Admit    Admit
}

// A Document is YAML that is about to be parsed.
type Document struct{ From, Text string }

// Admit refuses documents that would cost too much to parse.
type Admit func([]Document) error

// An Object is a manifest, and the file that it came from.
type Object struct {
	*unstructured.Unstructured
	From string
}

// Annotate adds an annotation. Metadata of the wrong form is left for others to complain of.
func (o Object) Annotate(key, value string) {
	if metadata, ok := o.Object["metadata"].(map[string]any); ok {
		if metadata["annotations"] == nil {
			metadata["annotations"] = map[string]any{}
		}
		_ = unstructured.SetNestedField(metadata, value, "annotations", key)
	}
}

// Defaults are the chart's own values.
func (c *Chart) Defaults() map[string]any { return c.chart.Values }

// Values reads a values file, whose documents count in order.
func Values(name string, content []byte) (map[string]any, error) {
	values, err := loader.LoadValues(bytes.NewReader(content))
	if err != nil {
		return nil, fault.Pos{File: name}.Fault("write it as keys and values", "this is not a values file")
	}
	return values, nil
}

// Merge lays values over base, map by map.
func Merge(base, values map[string]any) map[string]any { return loader.MergeMaps(base, values) }

// family is a chart and its dependencies at any depth, in a steady order.
func family(c *chart.Chart) []*chart.Chart {
	all := []*chart.Chart{c}
	for _, d := range slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }) {
		all = append(all, family(d)...)
	}
	return all
}

// Render returns the objects to apply, with their hooks in upkeep's terms.
func (c *Chart) Render(ctx context.Context, r Release) ([]Object, error) {
	if chartutil.ValidateReleaseName(r.Name) != nil {
		return nil, fault.New("give releaseName up to 53 lower-case letters, digits, dots and dashes", "%q cannot be a release's name", r.Name)
	}
	capabilities, err := c.capabilities(r)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c.chart, r.Values); err != nil {
		return nil, c.explain(err, r.Values)
	}
	for _, member := range family(c.chart) {
		// An aliased dependency shares its files with the original.
		member.Templates = slices.Clone(member.Templates)
		for i, t := range member.Templates {
			member.Templates[i] = &common.File{Name: t.Name, Data: []byte(guarded(string(t.Data)))}
		}
	}

	// The first run finds out where random values land, which is what they are known by.
	probe := &drawing{namespace: r.Namespace, release: r.Namespace + "/" + r.Name, chart: c.chart.Name()}
	objects, err := c.run(ctx, r, capabilities, probe)
	if r.Draws.Made = r.Draws.Made || probe.made; err == nil && probe.made {
		var second *drawing
		if second, err = probe.next(objects, r.Draws); err == nil {
			objects, err = c.run(ctx, r, capabilities, second)
		}
	}
	return adapt(objects, r.SkipHooks), err
}

func (c *Chart) run(ctx context.Context, r Release, capabilities *common.Capabilities, d *drawing) ([]Object, error) {
	options := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	top, err := util.ToRenderValuesWithSchemaValidation(c.chart, r.Values, options, capabilities, true)
	if err != nil {
		return nil, c.explain(err, r.Values)
	}
	if capabilities == nil {
		top["Capabilities"] = nil // Helm's default is the version that upkeep was built with.
	}
	values, _ := top["Values"].(common.Values)
	if !r.StandIns {
		if err := validate(c.chart, values, ""); err != nil {
			return nil, err
		}
	}

	g, functions := newGuard(ctx), d.functions()
	maps.Copy(functions, g.functions())
	texts, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, c.chart, top)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case g.tripped != nil:
		return nil, fault.Pos{File: c.where}.Fault("look for a loop, or a template or value that includes itself", "the chart's templates %s", g.tripped)
	case err != nil:
		return nil, c.explain(err, r.Values)
	}
	if r.IncludeCRDs {
		for _, crd := range c.chart.CRDObjects() {
			texts[crd.Filename] = string(crd.File.Data)
		}
	}
	documents := c.split(texts)
	if err := r.Admit(documents); err != nil {
		return nil, err
	}
	return decode(documents)
}

// separator is Helm's own, which need not be alone on its line.
var separator = regexp.MustCompile(`(?m)^---[ \t]*`)

func (c *Chart) split(texts map[string]string) (documents []Document) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		for _, text := range separator.Split(strings.TrimLeft(texts[name], " \t\r\n"), -1) {
			if text = strings.TrimLeft(text, " \t\r\n"); text != "" {
				documents = append(documents, Document{c.fileOf(name), text})
			}
		}
	}
	return documents
}

// fileOf names a template, which Helm knows as CHART/templates/FILE.
func (c *Chart) fileOf(template string) string {
	_, name, _ := strings.Cut(template, "/")
	return c.where + "/" + name
}

// decode reads as `helm install` does, so that a repeated key is no fault.
func decode(documents []Document) (objects []Object, _ error) {
	for _, d := range documents {
		u := &unstructured.Unstructured{}
		if utilyaml.Unmarshal([]byte(d.Text), &u.Object) != nil {
			return nil, fault.Pos{File: d.From}.Fault(seeOutput, "its output is not a Kubernetes manifest")
		}
		items := []any{u.Object}
		if inner, ok := u.Object["items"].([]any); ok && strings.HasSuffix(u.GetKind(), "List") {
			items = inner
		}
		for _, item := range items {
			if content, _ := item.(map[string]any); len(content) > 0 {
				objects = append(objects, Object{&unstructured.Unstructured{Object: content}, d.From})
			}
		}
	}
	return objects, nil
}
