package stage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"gopkg.in/yaml.v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/helm"
	"github.com/upkeep-sh/upkeep/render/internal/kustomize"
)

// charts renders k's helmCharts, for which Kustomize would run a program, and
// lists their output under its resources.
func (r *references) charts(k *types.Kustomization) {
	home := types.HelmDefaultHome
	if k.HelmGlobals != nil {
		home = cmp.Or(k.HelmGlobals.ChartHome, home)
	}
	key := r.doc.key("helmCharts", "helmChartInflationGenerator")
	for i, entry := range k.HelmCharts {
		if r.err != nil {
			return
		}
		pos := r.doc.at(key)
		if listed := field(r.doc.roots[0], "helmCharts").Content; i < len(listed) {
			pos = r.doc.at(listed[i])
		}
		var staged string
		staged, r.err = r.chart(home, entry, pos)
		if f, ok := errors.AsType[*fault.Fault](r.err); ok && f.At.File == "" {
			r.err = pos.Wrap(f)
		}
		k.Resources = append(k.Resources, relative(r.dir.staged(), staged))
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
}

func (r *references) chart(home string, entry types.HelmChart, pos fault.Pos) (string, error) {
	switch {
	case r.Charts == nil:
		return "", fault.New("run upkeep with --enable-helm, or commit the output of helm template", "helmCharts is not enabled")
	case entry.Name == "":
		return "", fault.New("give it one", "this chart has no name")
	case entry.NameTemplate != "":
		return "", fault.New("use releaseName", "nameTemplate is not supported")
	}
	if err := r.total.grow(load{charts: 1}); err != nil {
		return "", err
	}
	decryptions := r.decryptions
	chart, err := r.loadChart(home, entry, pos)
	if err != nil {
		return "", err
	}
	namespace := cmp.Or(entry.Namespace, r.namespace)
	release := helm.Release{
		Name: cmp.Or(entry.ReleaseName, "release-name"), Namespace: namespace, Kubernetes: entry.KubeVersion, APIVersions: entry.ApiVersions,
		IncludeCRDs: entry.IncludeCRDs, SkipHooks: entry.SkipHooks, Draws: &helm.Draws{}, Admit: r.admitOutput,
	}
	if release.Values, err = r.values(entry, chart); err != nil {
		return "", err
	}
	if release.StandIns = r.decryptions > decryptions && r.Secrets == nil; r.Secrets != nil {
		release.Draws = r.Secrets.Draws
	}
	if namespace == "" {
		if release.Namespace, err = r.Lookup(fill.Namespace); err != nil {
			return "", err
		}
		release.Namespace = cmp.Or(release.Namespace, "default")
	}
	if release.Kubernetes == "" && chart.UsesKubernetes(release.Values) {
		if release.Kubernetes, err = r.Lookup("kubernetes"); err != nil {
			return "", err
		}
	}
	objects, err := chart.Render(r.ctx, release)
	if err != nil {
		return "", err
	}
	r.random = r.random || release.Draws.Made
	return r.putOutput(objects, namespace)
}

// values layers a chart's values in Kustomize's order.
func (r *references) values(entry types.HelmChart, chart *helm.Chart) (values map[string]any, err error) {
	read := func(ref string) (map[string]any, error) {
		doc, err := r.load(r.dir, ref, r.doc.at(r.doc.scalar(ref)))
		if err != nil {
			return nil, err
		}
		return helm.Values(doc.name, doc.content)
	}
	if entry.ValuesFile != "" {
		if values, err = read(entry.ValuesFile); err != nil {
			return nil, err
		}
	}
	switch entry.ValuesMerge {
	case "", "override":
		values = helm.Merge(values, entry.ValuesInline)
	case "merge":
		if entry.ValuesFile == "" {
			values = chart.Defaults()
		}
		values = helm.Merge(entry.ValuesInline, values)
	case "replace":
		if len(entry.ValuesInline) > 0 {
			values = entry.ValuesInline
		}
	default:
		return nil, r.doc.at(r.doc.scalar(entry.ValuesMerge)).Fault("write override, merge or replace", "valuesMerge cannot be %q", entry.ValuesMerge)
	}
	for _, ref := range entry.AdditionalValuesFiles {
		more, err := read(ref)
		if err != nil {
			return nil, err
		}
		values = helm.Merge(values, more)
	}
	return values, nil
}

// admit counts YAML that Helm is about to parse.
func (l *load) admit(documents []helm.Document) error {
	for _, d := range documents {
		doc, text := document{file: file{name: d.From}}, []byte(d.Text)
		err := cmp.Or(l.add(load{bytes: len(text)}, doc.at(nil)), l.parsing(text, doc.at(nil)))
		if err == nil {
			doc.roots, err = fill.Parse(doc.at(nil), yamlEscapes(text))
		}
		if err = cmp.Or(err, l.expanding(doc)); err != nil {
			return err
		}
	}
	return nil
}

var outputLine = regexp.MustCompile(`^:\d+`)

// admitOutput counts on a copy, since a chart may run twice. Its lines are not the template's.
func (s *stager) admitOutput(documents []helm.Document) error {
	total := s.total
	err := total.admit(documents)
	if f, ok := errors.AsType[*fault.Fault](err); ok && f.At.Line > 0 {
		cause := outputLine.ReplaceAllString(f.Message[min(len(f.At.File), len(f.Message)):], "")
		return fault.Pos{File: f.At.File}.Fault("correct the values or the chart; helm template --debug shows the output", "in its output%s", cause)
	}
	return err
}

// unprintable is what JSON may hold as it is, and YAML may not.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// putOutput stages a chart's objects. They are not searched for placeholders.
func (s *stager) putOutput(objects []helm.Object, namespace string) (string, error) {
	var all [][]byte
	for _, o := range objects {
		o.Annotate(konfig.HelmGeneratedAnnotation, "true") // Kustomize then leaves its namespace to the chart.
		if namespace != "" {
			o.Annotate(kustomize.HomeAnnotation, namespace)
		}
		text, err := json.Marshal(o.Object)
		if err != nil {
			return "", err
		}
		text = unprintable.ReplaceAllFunc(text, func(c []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(c)[0]) })
		doc := document{file: file{name: o.From}}
		if err := cmp.Or(s.total.add(load{bytes: len(text)}, doc.at(nil)), s.total.parsing(text, doc.at(nil))); err != nil {
			return "", err
		}
		if doc.roots, err = fill.Parse(doc.at(nil), text); err != nil {
			return "", err
		}
		fill.Walk(doc.roots[0], func(n *yaml.Node) { n.Line = 0 })
		if err := cmp.Or(doc.refuseCiphertext(), s.noteObjects(doc)); err != nil {
			return "", err
		}
		all = append(all, text)
	}
	return s.put(file{staged: "/chart", content: bytes.Join(all, []byte("\n---\n"))}), nil
}
