package source

import (
	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
	"github.com/upkeep-sh/upkeep/source/internal/remote"
)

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
	s, _ := r.look(func(b branch.Branch) (objects.ID, error) {
		if b, ok := b.(*remote.Branch); ok {
			if tip, ok := b.Known(); ok {
				return tip, nil
			}
		}
		return objects.ID{}, branch.ErrNotFound
	})
	return s
}
