package stage

import (
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// references stages what one kustomization or plugin configuration names, and
// rewrites the names. After the first error it does nothing more.
type references struct {
	*stager
	dir place // the kustomization's folder, which a plugin's paths start from too
	doc document
	err error
}

// A loader stages what ref names, and returns what to write in its place.
type loader func(ref string, pos fault.Pos) (string, error)

func (r *references) one(ref *string, load loader) {
	if r.err == nil && *ref != "" {
		*ref, r.err = load(*ref, r.doc.at(r.doc.scalar(*ref)))
	}
}

func (r *references) all(refs []string, load loader) {
	for i := range refs {
		if refs[i] == "" && r.err == nil {
			r.err = r.doc.at(r.doc.scalar("")).Fault("remove it", "a list of files has an empty entry")
		}
		r.one(&refs[i], load)
	}
}

// fields covers every field through which Kustomize loads something.
//
//nolint:staticcheck // deprecated fields load files too
func (r *references) fields(k *types.Kustomization) {
	if schema, ok := k.OpenAPI["path"]; ok {
		r.one(&schema, r.settings)
		k.OpenAPI["path"] = schema
	}
	r.all(k.Resources, r.resource)
	r.all(k.Configurations, r.configuration)
	r.all(k.Crds, r.settings)
	for i := range k.ConfigMapGenerator {
		r.generator(&k.ConfigMapGenerator[i].KvPairSources, false)
	}
	for i := range k.SecretGenerator {
		r.generator(&k.SecretGenerator[i].KvPairSources, true)
	}
	r.charts(k)
	r.all(k.Generators, r.plugins)
	r.all(k.Components, r.component)
	for i := range k.PatchesStrategicMerge {
		r.one((*string)(&k.PatchesStrategicMerge[i]), r.patchOrFile)
	}
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} {
		for i := range patches {
			r.one(&patches[i].Path, r.patchFile)
			r.one(&patches[i].Patch, r.inlinePatch)
		}
	}
	for i := range k.Replacements {
		r.one(&k.Replacements[i].Path, r.settings)
	}
	r.all(k.Transformers, r.plugins)
	r.all(k.Validators, r.plugins)
}

func (r *references) resource(ref string, pos fault.Pos) (string, error) {
	staged, _, err := r.fileOrFolder(ref, pos, func() (string, error) { return r.manifest(r.dir, ref, pos) })
	return relative(r.dir.staged(), staged), err
}

func (r *references) component(ref string, pos fault.Pos) (string, error) {
	staged, err := r.folder(ref, pos)
	return relative(r.dir.staged(), staged), err
}

// fileOrFolder stages a reference that may be either, using asFile for a file.
func (r *references) fileOrFolder(ref string, pos fault.Pos, asFile func() (string, error)) (staged string, isFolder bool, err error) {
	base, isGit := parseGit(ref)
	switch {
	case hasScheme(ref) && (isHTTP(ref) || !isGit):
		// An HTTP address may serve a file or a Git repository; Kustomize tries them in this order.
		if staged, err = asFile(); err == nil || !isGit || isManifestName(base.repo) || isManifestName(base.dir) {
			return staged, false, err
		}
		delete(r.downloads, ref) // a host's web page, which may differ each time
	case !hasScheme(ref):
		_, typ, err := r.dir.find(ref, pos)
		if typ == inputs.File {
			staged, err = asFile()
			return staged, false, err
		}
		if err != nil && !isGit {
			return "", false, err
		}
	}
	staged, err = r.folder(ref, pos)
	return staged, true, err
}

// folder stages a kustomization's folder, local or in a Git repository.
func (r *references) folder(ref string, pos fault.Pos) (string, error) {
	from := r.dir
	if base, isGit := parseGit(ref); isGit || hasScheme(ref) {
		if err := r.permit(ref, pos); err != nil {
			return "", err
		}
		if !isGit {
			return "", pos.Fault("write it as https://HOST/REPOSITORY//FOLDER?ref=TAG", "%s is not a Git address", redact(ref))
		}
		clone, err := r.clone(base)
		if err != nil {
			return "", pos.Wrap(err)
		}
		from, ref = place{clone, "."}, base.dir
	}
	dir, typ, err := from.find(ref, pos)
	if err != nil {
		return "", err
	}
	if typ != inputs.Folder {
		return "", pos.Fault("name the folder that holds its kustomization", "%s is a file, where a folder is needed", dir)
	}
	name, err := dir.kustomizationFile()
	if err != nil {
		return "", err
	}
	if name == "" {
		return "", pos.Fault("add one there, or list the folder's files here", "%s has no kustomization.yaml", dir)
	}
	staged := from.join(ref).staged()
	if s := dir.staged(); r.loads[s].charts > 0 && r.homes[s] != r.namespace {
		// Its charts were rendered for another namespace, so this is another folder to Kustomize.
		dir.mount = fmt.Sprintf("/in/%x%s", r.namespace, dir.mount)
		staged = dir.staged()
	}
	r.job.Files.Folders[staged] = dir.staged()
	return staged, r.kustomization(dir, name, pos)
}

// settings stages a YAML or JSON file that configures Kustomize.
func (r *references) settings(ref string, pos fault.Pos) (string, error) {
	doc, err := r.load(r.dir, ref, pos)
	if err != nil {
		return "", err
	}
	return r.put(doc.file), nil
}

func (r *references) configuration(ref string, pos fault.Pos) (string, error) {
	doc, err := r.load(r.dir, ref, pos)
	if err != nil {
		return "", err
	}
	r.labelFields = r.labelFields || doc.scalar("labels") != nil
	return r.put(doc.file), nil
}

func (r *references) patchFile(ref string, pos fault.Pos) (string, error) {
	doc, err := r.load(r.dir, ref, pos)
	if err != nil {
		return "", err
	}
	r.notePatch(doc)
	return r.put(doc.file), nil
}

func (r *references) inlinePatch(text string, _ fault.Pos) (string, error) {
	doc, err := r.doc.inline(text)
	r.notePatch(doc)
	return text, err
}

// patchOrFile stages an inline patch as a file too: should Kustomize fail to
// parse it, it would try it as a URL.
func (r *references) patchOrFile(ref string, pos fault.Pos) (string, error) {
	if !isInline(ref) {
		return r.patchFile(ref, pos)
	}
	_, err := r.inlinePatch(ref, pos)
	return r.put(file{staged: "/inline/patch", content: []byte(ref)}), err
}

// isInline tells YAML from the name of a file.
func isInline(ref string) bool {
	return strings.Contains(strings.TrimSpace(ref), "\n") || strings.Contains(ref, ": ") || strings.HasPrefix(ref, "{")
}
