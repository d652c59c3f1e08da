package render

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
	"github.com/upkeep-sh/upkeep/render/internal/stage"
	"github.com/upkeep-sh/upkeep/source/format"
)

// locate returns the folder to build, with its links resolved.
func locate(tree *inputs.Tree, req Request, lookup fill.Lookup) (string, error) {
	version := req.Values.Version
	name := path.Join(req.Root, "components", req.Component)
	switch {
	case req.Path != "":
		filled, err := fill.Word("path "+req.Path, req.Path, lookup)
		if err != nil {
			return "", err
		}
		if filled == "" || path.IsAbs(filled) || strings.Contains(filled, "://") {
			return "", fault.New("give a folder relative to the fleet's; a remote base belongs in a kustomization",
				"the component's path is not a relative path")
		}
		name = path.Join(req.Root, filled)
	case !isName(req.Component):
		return "", fault.New("rename the component, or give it a path", "%q cannot be the name of a folder in components", req.Component)
	case isName(version):
		for _, folder := range []string{version, "v" + version} {
			dir, typ, err := tree.Resolve(path.Join(name, folder))
			if err != nil || typ == inputs.Folder {
				return dir, err
			}
		}
	}

	dir, typ, err := tree.Resolve(name)
	switch {
	case err != nil:
		return "", err
	case typ == inputs.Absent:
		return "", fault.New(suggest(tree, name)+"add the folder, or correct the component's name or path", "the folder %s does not exist", name)
	case typ != inputs.Folder:
		return "", fault.New("move it into a folder, and name that", "%s is a file, where a folder is needed", name)
	}
	versions, err := stage.Versions(tree, dir)
	switch {
	case err != nil || len(versions) == 0:
		return dir, err
	case req.Path != "":
		return "", fault.New("end the path with /${upkeep.version}", "%s holds a folder for each version: %s", name, listVersions(versions))
	case version == "":
		return "", fault.New("give the component one of those versions",
			"the component has no version, but %s holds a folder for each: %s", name, listVersions(versions))
	}
	return "", fault.New("add "+path.Join(name, version)+", or ask for one of those versions",
		"%s has no folder for version %s; it has %s", name, version, listVersions(versions))
}

// straySettings refuses a component.yaml in a version's folder or an overlay, unless
// the build has read it as a manifest. Its keys would be ignored there.
func straySettings(search *inputs.Tree, req Request, dir string, read inputs.Facts) error {
	components := path.Join(req.Root, "components")
	if req.Component == "" || path.Dir(dir) == components {
		return nil
	}
	tree := search.Aside()
	for _, name := range stage.SettingsFiles {
		file, typ, _ := tree.Resolve(path.Join(dir, name)) // The build has told of a bad link that it follows.
		if _, used := read[inputs.Question{Kind: inputs.Content, Name: file}]; used || typ != inputs.File {
			continue
		}
		home := path.Join(components, req.Component, name)
		if own, _, _ := tree.Resolve(home); own != file {
			_, _ = search.Read(file) // so that the fault is put down to whoever added it
			return fault.Pos{File: file}.Fault("move its keys to "+home+" or the cluster's file; if it is a manifest, rename it", "upkeep reads no settings from this folder")
		}
	}
	return nil
}

// suggest offers the sibling that a missing folder's name is nearest to.
func suggest(tree *inputs.Tree, missing string) string {
	// Asking another tree keeps the whole parent from counting as an input.
	aside := tree.Aside()
	parent, typ, err := aside.Resolve(path.Dir(missing))
	if err != nil || typ != inputs.Folder {
		return ""
	}
	siblings, _ := aside.List(parent)
	if nearest, ok := format.Nearest(path.Base(missing), siblings); ok {
		return fmt.Sprintf("did you mean %q? If not, ", nearest)
	}
	return ""
}

func isName(s string) bool { return s != "" && s != "." && s != ".." && !strings.Contains(s, "/") }

var number = regexp.MustCompile(`\d+`)

// listVersions puts the newest first, so that a long list loses its oldest when it is cut.
func listVersions(versions []string) string {
	padded := func(version string) string {
		return number.ReplaceAllStringFunc(strings.TrimPrefix(version, "v"), func(digits string) string {
			return strings.Repeat("0", max(20-len(digits), 0)) + digits
		})
	}
	slices.SortStableFunc(versions, func(a, b string) int { return strings.Compare(padded(b), padded(a)) })
	return strings.Join(versions, ", ")
}
