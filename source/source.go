// Package source reads the fleet's Git repository and commits status to it.
// It needs no git program.
//
// A [Snapshot] is the repository's files at one moment. Commands that need
// only files get one from [Read]. The loop calls [Open], then
// [Repository.Fetch] and [Repository.Record]. internal/fleet parses the files.
// home.go finds the branch that status is on, and verify.go judges signatures.
//
// Under internal, local and remote are the two places where a branch can be,
// objects reads Git's files, and files shows a commit as an fs.FS.
package source

import (
	"cmp"
	"context"
	"path"

	"github.com/upkeep-sh/upkeep/source/internal/files"
)

// Options say where the fleet is.
type Options struct {
	Location string // a path or a URL; default "."
	Branch   string // default: the one that the repository's HEAD names
	Path     string // the fleet's folder; default: the top
	StateDir string // for a cache that is safe to delete; if "", nothing outlives the process
	Access   Access
	Trust    Trust
}

// Read returns the files that a command which needs no commits should see: a
// local folder's working tree, committed or not, or else the fetched tip, as
// for a bare repository, a URL or a named Branch. A checkout's status branch is
// as of its last git fetch, and is fetched from origin if the checkout lacks it.
func Read(ctx context.Context, o Options) (*Snapshot, error) { return read(ctx, o, nil) }

// Reread is [Read] for a working tree, without asking origin again for a status branch.
func (s *Snapshot) Reread(ctx context.Context, o Options) (*Snapshot, error) {
	return read(ctx, o, s.home.fetched)
}

// Cached returns what was last fetched from a server into the state directory,
// however long ago, or nil. It is for when [Read] has failed.
func Cached(o Options) *Snapshot {
	at, err := locate(o)
	if err != nil {
		return nil
	}
	r, err := open(at, o)
	if err != nil {
		return nil
	}
	defer r.Close()
	s, _ := r.look(lastFetched)
	return s
}

func read(ctx context.Context, o Options, fetched map[string]*Snapshot) (*Snapshot, error) {
	at, err := locate(o)
	if err != nil {
		return nil, err
	}
	if at.workingTree != "" && o.Branch == "" {
		s, folder, err := readWorkingTree(at)
		if err != nil {
			return nil, err
		}
		s.files = files.AsCommitted(folder, func() *files.Tree { return cmp.Or(s.committed(), &Snapshot{}).tree })
		if err := s.checkRoot(at.workingTree); err != nil {
			return nil, err
		}
		if err := s.settleInCheckout(ctx, at, o, fetched); err != nil {
			return nil, err
		}
		return s, nil
	}
	r, err := open(at, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Fetch(ctx)
}

// statusFolder returns the folder that upkeep writes to, given the fleet's.
func statusFolder(root string) string { return path.Join(root, "status") }
