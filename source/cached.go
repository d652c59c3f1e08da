package source

import "github.com/upkeep-sh/upkeep/source/internal/remote"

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
	if b, ok := r.branch.(*remote.Branch); ok {
		if tip, ok := b.Known(); ok {
			s, _ := r.advance(tip)
			return s
		}
	}
	return nil
}
