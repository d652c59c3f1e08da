package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/fleet"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Snapshot is the repository's files at one commit, or a working tree. It is
// safe for concurrent use, and a commit's never changes, whatever happens to
// the Repository that it came from.
type Snapshot struct {
	files fs.FS
	root  string

	loading sync.Mutex
	loaded  *fleet.Fleet

	// history has no objects outside a repository.
	history history
	// head gives a checkout's HEAD, if it has one. Use committed.
	head func() *Snapshot

	// home is where status is kept. An earlier commit has only its own status folder.
	home home

	// A working tree has none of these.
	commit  *object.Commit
	tree    *files.Tree
	status  string // the status folder, with the symlinks of root followed
	content objects.ID
	doubt   *doubt // only of a tip
}

func newSnapshot(h history, c *object.Commit, root string) (*Snapshot, error) {
	tree := files.NewTree(h.objects, c.TreeHash)
	realRoot, err := tree.RealPath(root)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{files: tree, root: root, commit: c, tree: tree, status: statusFolder(realRoot), history: h}
	if h.verifying {
		s.files = tree.Without(s.status) // Nobody has to sign what is in it, so no manifest may come from it.
	}
	if s.content, err = tree.DigestWithout(s.status); err != nil {
		return nil, err
	}
	return s, nil
}

// clone returns a commit's snapshot again, to be given another home.
func (s *Snapshot) clone() *Snapshot {
	return &Snapshot{
		files: s.files, root: s.root, loaded: s.fleet(), history: s.history, home: s.home,
		commit: s.commit, tree: s.tree, status: s.status, content: s.content, doubt: s.doubt,
	}
}

// id is zero for no snapshot.
func (s *Snapshot) id() objects.ID {
	if s == nil {
		return objects.ID{}
	}
	return s.commit.Hash
}

// committed returns the snapshot itself or, for a working tree, its HEAD. That may be nil.
func (s *Snapshot) committed() *Snapshot {
	switch {
	case s.commit != nil:
		return s
	case s.head != nil:
		return s.head()
	}
	return nil
}

// checkRoot makes sure that a mistyped --path does not read as an empty fleet.
func (s *Snapshot) checkRoot(where string) error {
	_, err := fs.ReadDir(s.files, s.root)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no such folder: %s has no folder %s; add it, or correct --path", where, s.root)
	}
	if err != nil {
		return fmt.Errorf("read the fleet's folder in %s: %w", where, err)
	}
	return nil
}

// Files returns the whole repository, from its top. It implements
// fs.ReadLinkFS, fs.ReadDirFS, fs.ReadFileFS and fs.StatFS. Symlinks are
// followed unless they leave the repository, and reading a submodule fails.
// With trusted keys, the status folder is left out.
//
// A commit's files also have the method
//
//	BlobID(name string) (string, error)
//
// which returns a regular file's blob SHA-1 without reading it.
func (s *Snapshot) Files() fs.FS { return s.files }

// Root returns the fleet's folder in Files: "." for the top.
func (s *Snapshot) Root() string { return s.root }

// Commit returns the commit's full hash, or "" for a working tree.
func (s *Snapshot) Commit() string {
	if s.commit == nil {
		return ""
	}
	return s.commit.Hash.String()
}

// Identity changes with the commit, with the status branch, and with what the
// trusted keys make of the commit. It is "" for a working tree.
func (s *Snapshot) Identity() string {
	if s.commit == nil {
		return ""
	}
	identity := s.Commit() + " " + s.Content()
	for _, other := range s.home.tips() {
		identity += " " + other.Commit()
	}
	return identity
}

// Content returns a digest that is equal for two commits that differ only
// inside the fleet's status folder, unless the trusted keys judge them
// differently. It is "" for a working tree.
func (s *Snapshot) Content() string {
	if s.commit == nil {
		return ""
	}
	if d := s.doubt; d != nil {
		return objects.Blob([]byte(s.content.String() + d.finding.Message)).ID().String()
	}
	return s.content.String()
}

// SamePaths reports whether each of the paths, given from the top, leads to
// the same file or folder in both commits, or to nothing in both. A symlink
// inside one of the folders counts by its text, not by its target.
//
// It is false where that cannot be known, as for a working tree.
func (s *Snapshot) SamePaths(other *Snapshot, paths []string) bool {
	if s.commit == nil || other == nil || other.commit == nil {
		return false
	}
	same, err := s.samePaths(other, paths)
	return err == nil && same
}

func (s *Snapshot) samePaths(other *Snapshot, paths []string) (bool, error) {
	for _, name := range paths {
		name = path.Clean(name)
		ours, ourErr := s.tree.State(name)
		theirs, theirErr := other.tree.State(name)
		if err := errors.Join(ourErr, theirErr); err != nil || ours != theirs {
			return false, err
		}
	}
	return true, nil
}
