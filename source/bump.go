package source

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/edit"
	"github.com/upkeep-sh/upkeep/source/internal/fleet"
)

// Bump edits versions in the files of some of [Snapshot.Clusters], and no other
// byte. It changes every file or none. Unless the user named the clusters, it
// skips those that a bump does not suit.
func (w *WorkingTree) Bump(clusters []string, named bool, bumps []format.Bump) ([]format.Bumped, error) {
	drafts, err := w.fleet().Bump(clusters, named, bumps)
	if err != nil {
		return nil, err
	}
	files, err := w.replacements(drafts)
	if err != nil {
		return nil, err
	}
	var all []format.Bumped
	for _, name := range clusters {
		all = append(all, drafts[name].Bumped...)
	}
	return all, edit.Replace(files)
}

// replacements follows symbolic links. Clusters that share a file must all want the same of it.
func (w *WorkingTree) replacements(drafts map[string]fleet.Draft) ([]edit.Replacement, error) {
	f := w.fleet()
	targets, sharing := map[string]string{}, map[string][]string{}
	for _, name := range f.Names() {
		// A link that leads nowhere is a fault, so its cluster has no draft.
		target, _ := filepath.EvalSymlinks(filepath.Join(w.Top, f.File(name)))
		targets[name], sharing[target] = target, append(sharing[target], name)
	}
	root, err := filepath.EvalSymlinks(filepath.Join(w.Top, w.root))
	if err != nil {
		return nil, err
	}
	var files []edit.Replacement
	for _, name := range f.Names() {
		draft, target := drafts[name], targets[name]
		if bytes.Equal(draft.Old, draft.New) {
			continue
		}
		if inside, err := filepath.Rel(root, target); err != nil || !filepath.IsLocal(inside) {
			return nil, fmt.Errorf("%s is a link out of the fleet's folder, to a file that other fleets may use; edit it by hand", f.File(name))
		}
		others := slices.DeleteFunc(slices.Clone(sharing[target]), func(other string) bool { return bytes.Equal(drafts[other].New, draft.New) })
		if len(others) > 0 {
			return nil, fmt.Errorf("%s shares its file with %s through a symbolic link; bump them alike, or give it a file of its own", name, format.List(others))
		}
		if sharing[target][0] == name {
			files = append(files, edit.Replacement{Path: target, Old: draft.Old, New: draft.New})
		}
	}
	return files, nil
}
