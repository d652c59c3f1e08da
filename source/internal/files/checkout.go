package files

import (
	"bytes"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// AsCommitted returns a checkout's files, in which one that differs from head's
// by its CRLFs alone reads as it does there: core.autocrlf is no change to the fleet.
// Head may give nil.
func AsCommitted(checkout FS, head func() *Tree) FS { return FS{converted{checkout.store, head}} }

type converted struct {
	store
	head func() *Tree
}

func (c converted) read(name string) ([]byte, error) {
	data, err := c.store.read(name)
	if crlf := []byte("\r\n"); bytes.Contains(data, crlf) && c.head() != nil {
		plain := bytes.ReplaceAll(data, crlf, []byte("\n"))
		if id, _ := c.head().BlobID(name); id == objects.Blob(plain).ID().String() {
			return plain, err
		}
	}
	return data, err
}
