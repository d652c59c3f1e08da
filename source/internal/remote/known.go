package remote

import "github.com/upkeep-sh/upkeep/source/internal/objects"

// Known returns the tip that was last fetched, by any process that shares the
// cache, if there is one. It sends no request.
func (b *Branch) Known() (objects.ID, bool) {
	v := b.current.Load()
	return v.tip, v.has(v.tip)
}
