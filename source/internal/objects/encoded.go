package objects

import (
	"bytes"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

// encoded shows an Object to go-git without copying or hashing it again.
type encoded struct {
	id     ID
	object Object
}

func (e encoded) Hash() ID                      { return e.id }
func (e encoded) Type() plumbing.ObjectType     { return e.object.Type }
func (e encoded) Size() int64                   { return int64(len(e.object.Data)) }
func (encoded) SetType(plumbing.ObjectType)     {}
func (encoded) SetSize(int64)                   {}
func (encoded) Writer() (io.WriteCloser, error) { return nil, io.ErrClosedPipe }
func (e encoded) Reader() (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(e.object.Data)), nil
}

// EncodePack returns a pack of exactly these objects.
func EncodePack(list []Object) ([]byte, error) {
	store := memory.NewStorage()
	var ids []ID
	for _, o := range list {
		id := o.ID()
		if store.HasEncodedObject(id) == nil {
			continue
		}
		if _, err := store.SetEncodedObject(encoded{id, o}); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	// Successive versions of the status folder sort next to one another.
	const deltaWindow = 2
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, store, false).Encode(ids, deltaWindow)
	return pack.Bytes(), err
}
