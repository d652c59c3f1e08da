package stage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// plugins stages an entry of generators, transformers or validators:
// configurations written inline, a file of them, or a folder that builds them.
func (r *references) plugins(ref string, pos fault.Pos) (string, error) {
	if isInline(ref) {
		doc, err := r.doc.inline(ref)
		if err != nil {
			return "", err
		}
		content, err := r.pluginDocument(doc)
		return string(content), err
	}
	staged, isFolder, err := r.fileOrFolder(ref, pos, func() (string, error) {
		doc, err := r.load(r.dir, ref, pos)
		if err != nil {
			return "", err
		}
		doc.content, err = r.pluginDocument(doc)
		return r.put(doc.file), err
	})
	if err == nil && isFolder {
		staged, err = r.pluginFolder(staged, pos)
	}
	return relative(r.dir.staged(), staged), err
}

func (r *references) pluginDocument(doc document) ([]byte, error) {
	objects, err := doc.objects(doc.roots)
	if err != nil {
		return nil, err
	}
	var out [][]byte
	for _, object := range objects {
		var config map[string]any
		if flaw := doc.flaw(object); object.Decode(&config) != nil {
			return nil, cmp.Or(flaw, malformedPlugin(doc.at(object)))
		}
		content, err := r.plugin(config, doc, doc.at(object))
		if err != nil {
			return nil, err
		}
		out = append(out, content)
	}
	return bytes.Join(out, []byte("\n---\n")), nil
}

// pluginFolder builds a folder of configurations now and stages the result,
// since its patches could put any path or URL into them.
func (r *references) pluginFolder(folder string, pos fault.Pos) (string, error) {
	job := r.job
	job.Dir = fmt.Sprintf("/plugins/%d", len(job.Files.Folders))
	err := r.putKustomization(job.Dir, types.Kustomization{
		Resources:         []string{relative(job.Dir, folder)},
		CommonAnnotations: map[string]string{konfig.IgnoredByKustomizeAnnotation: "false"}, // or a build drops local ones
		SortOptions:       &types.SortOptions{Order: types.FIFOSortOrder},
	}, pos)
	if err != nil {
		return "", err
	}
	configs, failure := r.Builder.Build(job)
	if failure != nil {
		return "", failure
	}
	var out [][]byte
	for _, config := range configs {
		content, err := r.plugin(config, document{file: file{name: job.Clues.Kustomizations[job.Files.Folders[folder]].File}, total: &r.total}, pos)
		if err != nil {
			return "", err
		}
		out = append(out, content)
	}
	return r.put(file{staged: folder + "#built", content: bytes.Join(out, []byte("\n---\n"))}), nil
}

// loads holds every field through which a builtin plugin loads something. It is
// decoded as the plugins decode theirs, which is without regard to case.
type loads struct {
	Path           string                   `json:"path,omitempty"`
	Paths          []string                 `json:"paths,omitempty"`
	TargetFilePath string                   `json:"targetFilePath,omitempty"`
	Replacements   []types.ReplacementField `json:"replacements,omitempty"`
	Files          []string                 `json:"files,omitempty"`
	Envs           []string                 `json:"envs,omitempty"`
	Literals       []string                 `json:"literals,omitempty"`
	Patch          string                   `json:"patch,omitempty"`
	Patches        string                   `json:"patches,omitempty"`
	JSONOp         string                   `json:"jsonOp,omitempty"`
}

// plugin stages what one configuration names, and returns it rewritten.
func (r *references) plugin(config map[string]any, doc document, pos fault.Pos) ([]byte, error) {
	kind, _ := config["kind"].(string)
	switch {
	case config["apiVersion"] != konfig.BuiltinPluginApiVersion || !slices.Contains(krusty.GetBuiltinPluginNames(), kind):
		return nil, pos.Fault("use one of Kustomize's builtin plugins, or commit the plugin's output",
			"%s is not a builtin plugin, and no other is run", kind)
	case kind == "HelmChartInflationGenerator":
		return nil, pos.Fault("list the chart under helmCharts in the kustomization", "HelmChartInflationGenerator is not run as a plugin")
	}
	var l loads
	if convert(config, &l) != nil {
		return nil, malformedPlugin(pos)
	}
	refs := references{stager: r.stager, dir: r.dir, doc: doc}
	if kind == "PatchTransformer" || kind == "PatchJson6902Transformer" {
		refs.one(&l.Path, refs.patchFile)
	} else {
		l.Path = ""
	}
	refs.all(l.Paths, refs.patchOrFile)
	refs.one(&l.TargetFilePath, refs.settings)
	for i := range l.Replacements {
		refs.one(&l.Replacements[i].Path, refs.settings)
	}
	refs.generator(&types.KvPairSources{LiteralSources: l.Literals, FileSources: l.Files, EnvSources: l.Envs}, kind == "SecretGenerator")
	for _, patch := range []*string{&l.Patch, &l.Patches, &l.JSONOp} {
		refs.one(patch, refs.inlinePatch)
	}
	if refs.err != nil {
		return nil, refs.err
	}
	maps.DeleteFunc(config, func(key string, _ any) bool { return isLoadKey(key) })
	if err := convert(l, &config); err != nil {
		return nil, err
	}
	return json.Marshal(config)
}

func isLoadKey(key string) bool {
	for field := range reflect.TypeFor[loads]().Fields() {
		if strings.EqualFold(field.Name, key) {
			return true
		}
	}
	return false
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

func malformedPlugin(pos fault.Pos) *fault.Fault {
	return pos.Fault("check that its keys are strings, and that each field has the right form", "this plugin configuration is malformed")
}
