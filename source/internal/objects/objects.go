// Package objects reads and writes Git's object files.
//
// go-git does the encoding, but its storage is not safe for concurrent use
// and loads every pack index whole, which costs more than an entire pass on a
// long history. A [Pack] searches its index on disk instead. Start at [Dir],
// the objects folder of a repository.
package objects

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// An ID names an object by its content.
type ID = plumbing.Hash

var (
	// ErrMissing means that a sound store does not have the object.
	ErrMissing = errors.New("the repository does not have it")
	// ErrDamaged means that a file cannot be read or fails its checksum.
	ErrDamaged = errors.New("damaged Git data")
)

// A Reader finds objects. It is safe for concurrent use.
type Reader interface {
	// Read returns an object whose content has been checked against id.
	Read(id ID) (Object, error)
}

// An Object is a commit, tree, blob or tag. Data may be shared: do not change it.
type Object struct {
	Type plumbing.ObjectType
	Data []byte
}

// Blob returns the object for a file's content.
func Blob(data []byte) Object { return Object{plumbing.BlobObject, data} }

// ID computes the object's name.
func (o Object) ID() (id ID) {
	h := sha1.New()
	h.Write(o.header())
	h.Write(o.Data)
	h.Sum(id[:0])
	return id
}

func (o Object) header() []byte { return fmt.Appendf(nil, "%s %d\x00", o.Type, len(o.Data)) }

// Encode returns the object for one of go-git's commits or trees.
func Encode(v object.Object) (Object, error) {
	data, err := Bytes(v.Encode)
	return Object{v.Type(), data}, err
}

// Bytes returns what one of go-git's encoders writes.
func Bytes(encode func(plumbing.EncodedObject) error) ([]byte, error) {
	var o plumbing.MemoryObject
	if err := encode(&o); err != nil {
		return nil, err
	}
	r, err := o.Reader()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Commit reads and decodes a commit.
func Commit(r Reader, id ID) (*object.Commit, error) {
	var c object.Commit
	return &c, decode(r, id, &c)
}

// Tree reads and decodes a tree.
func Tree(r Reader, id ID) ([]object.TreeEntry, error) {
	var t object.Tree
	err := decode(r, id, &t)
	return t.Entries, err
}

func decode(r Reader, id ID, into object.Object) error {
	o, err := r.Read(id)
	if err == nil {
		err = into.Decode(encoded{id: id, object: o})
	}
	if err != nil {
		return fmt.Errorf("read %s %s: %w", into.Type(), id, err)
	}
	return nil
}

// damaged blames a file for an error, unless that is only a limit.
func damaged(file string, cause error) error {
	if errors.Is(cause, ErrTooLarge) {
		return cause
	}
	// The cause is kept as text, or a lost pack would read as a file absent from the commit.
	return fmt.Errorf("%w in %s: %s", ErrDamaged, file, cause.Error())
}

var errChecksum = errors.New("the checksum does not match")
