package local

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// Objects opens the repository's objects for reading.
func (r *Repository) Objects() objects.Reader {
	return objects.OpenDir(filepath.Join(r.common, "objects"))
}

// Resolve returns the commit that a branch, a tag, a hash or an expression such
// as HEAD~1 names. A branch that only origin has counts too, as it does in CI.
func (r *Repository) Resolve(revision string) (objects.ID, error) {
	// go-git parses reflog and path expressions, and then ignores them.
	if revision != "" && !strings.Contains(revision, "@{") && !strings.Contains(revision, ":") {
		files := dotgit.NewRepositoryFilesystem(osfs.New(r.gitDir), osfs.New(r.common))
		storage := filesystem.NewStorageWithOptions(files, cache.NewObjectLRUDefault(), filesystem.Options{AlternatesFS: osfs.New("/")})
		for _, name := range []string{revision, "origin/" + revision} {
			if id, err := (&git.Repository{Storer: storage}).ResolveRevision(plumbing.Revision(name)); err == nil {
				return *id, nil
			}
		}
	}
	return objects.ID{}, fmt.Errorf("no such commit: %s has no branch, tag or commit %q; correct it, or fetch it, since CI often clones one commit alone", r, revision)
}
