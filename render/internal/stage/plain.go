package stage

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// SettingsFiles are the names that, at the top of a plain folder, are no manifests.
var SettingsFiles = []string{"component.yaml", "component.yml"}

// plain stages a folder that has no kustomization, by writing one for it.
func (s *stager) plain(dir place) (string, error) {
	const staged = "/plain"
	found, err := s.manifestsIn(dir, map[string]visit{})
	if err != nil {
		return "", err
	}
	var k types.Kustomization
	for _, name := range found {
		k.Resources = append(k.Resources, relative(staged, name))
	}
	return staged, s.putKustomization(staged, k, fault.Pos{File: dir.String()})
}

func (s *stager) manifestsIn(dir place, visits map[string]visit) ([]string, error) {
	top := len(visits) == 0
	visits[dir.name] = underway
	defer func() { visits[dir.name] = finished }()
	names, err := dir.tree.List(dir.name)
	if err != nil {
		return nil, err
	}
	var staged []string
	for _, name := range names {
		if top && slices.Contains(SettingsFiles, name) {
			continue
		}
		more, err := s.plainEntry(dir, name, visits)
		if err != nil {
			return nil, err
		}
		staged = append(staged, more...)
	}
	return staged, nil
}

func (s *stager) plainEntry(dir place, name string, visits map[string]visit) ([]string, error) {
	pos := fault.Pos{File: dir.join(name).String()}
	entry, typ, err := dir.join(name).resolve()
	switch {
	case err != nil:
		return nil, err
	case typ == inputs.Absent:
		return nil, pos.Fault("remove the link, or restore what it points to", "this link leads nowhere")
	case typ == inputs.File && !isManifestName(name), visits[entry.name] == finished:
		return nil, nil
	case typ == inputs.File:
		staged, err := s.manifest(dir, "./"+name, pos)
		return []string{staged}, err
	case visits[entry.name] == underway:
		return nil, pos.Fault("remove the link", "this link leads round in a loop, back to %s", entry)
	}
	file, err := entry.kustomizationFile()
	if err != nil {
		return nil, err
	}
	if file == "" {
		return s.manifestsIn(entry, visits)
	}
	visits[entry.name] = finished
	return []string{entry.staged()}, s.kustomization(entry, file, pos)
}

func isManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// versionName matches 1.2, v1.2.3-rc.1 and v2, but not 01 or 10-crds, which only put manifests in order.
var versionName = regexp.MustCompile(`^v?(\d+\.\d.*|[1-9]\d*)$`)

// Versions lists the version folders of dir that building it would mix
// together. It has none if a kustomization says what to build.
func Versions(tree *inputs.Tree, dir string) ([]string, error) {
	top := place{repo{tree: tree}, dir}
	if file, err := top.kustomizationFile(); file != "" || err != nil {
		return nil, err
	}
	names, err := tree.List(dir)
	if err != nil {
		return nil, err
	}
	var versions []string
	for _, name := range names {
		if !versionName.MatchString(name) {
			continue
		}
		_, typ, err := top.join(name).resolve()
		if err != nil {
			return nil, err
		}
		if typ == inputs.Folder {
			versions = append(versions, name)
		}
	}
	return versions, nil
}
