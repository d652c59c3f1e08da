package local

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// An indexFile is git's staging area.
type indexFile struct {
	name     string
	modified time.Time
	index    index.Index
	assumed  map[*index.Entry]bool // marked assume-unchanged, which go-git does not carry
}

const assumeUnchanged = 0x80 // in the first byte of an entry's flags

func readIndex(name string) (*indexFile, error) {
	x := &indexFile{name: name, index: index.Index{Version: 2}, assumed: map[*index.Entry]bool{}}
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return x, nil
	}
	if err != nil {
		return nil, err
	}
	x.modified = info.ModTime()
	raw, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if bytes.HasSuffix(raw, make([]byte, sha1.Size)) { // index.skipHash
		seal(raw)
	}
	if err := index.NewDecoder(bytes.NewReader(raw)).Decode(&x.index); err != nil {
		return nil, fmt.Errorf("cannot update %s: %w; turn off core.splitIndex and index.sparse there, or give --repo a bare repository", name, err)
	}
	for i, at := range x.flagOffsets(raw) {
		if raw[at]&assumeUnchanged != 0 {
			x.assumed[x.index.Entries[i]] = true
		}
	}
	return x, nil
}

// flagOffsets finds each entry's flags in raw, a valid encoding of the index.
func (x *indexFile) flagOffsets(raw []byte) []int {
	const header, flagsAt, extended = 12, 60, 0x40
	offsets := make([]int, len(x.index.Entries))
	start := header
	for i := range offsets {
		offsets[i] = start + flagsAt
		end := offsets[i] + 2
		if raw[offsets[i]]&extended != 0 {
			end += 2
		}
		if x.index.Version < 4 { // the name, padded to eight bytes
			start += (end - start + len(x.index.Entries[i].Name) + 8) &^ 7
			continue
		}
		for raw[end] >= 0x80 { // a number, then the end of the name
			end++
		}
		start = end + 1 + bytes.IndexByte(raw[end+1:], 0) + 1
	}
	return offsets
}

func seal(raw []byte) {
	end := len(raw) - sha1.Size
	sum := sha1.Sum(raw[:end])
	copy(raw[end:], sum[:])
}

func (x *indexFile) find(name string) (int, bool) {
	return slices.BinarySearchFunc(x.index.Entries, name, func(e *index.Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
}

// holds reports whether what is staged at name is just this blob, or nothing for the zero ID.
func (x *indexFile) holds(name string, blob objects.ID) bool {
	if i, ok := x.find(name); ok {
		return x.index.Entries[i].Stage == 0 && x.index.Entries[i].Hash == blob
	}
	// A file staged in place of one of the folders, or the reverse, is the user's edit.
	return blob.IsZero() && !slices.ContainsFunc(x.index.Entries, func(e *index.Entry) bool {
		return within(name, e.Name) || within(e.Name, name)
	})
}

func within(name, folder string) bool {
	rest, ok := strings.CutPrefix(name, folder)
	return ok && strings.HasPrefix(rest, "/")
}

// sparse reports whether a sparse checkout leaves the file out.
func (x *indexFile) sparse(name string) bool {
	i, ok := x.find(name)
	return ok && x.index.Entries[i].SkipWorktree
}

// set stages a blob. With no size or times, the entry makes git look at the file.
func (x *indexFile) set(name string, blob objects.ID) {
	e := &index.Entry{Name: name, Hash: blob, Mode: filemode.Regular, SkipWorktree: x.sparse(name)}
	if i, ok := x.find(name); ok {
		x.index.Entries[i] = e
	} else {
		x.index.Entries = slices.Insert(x.index.Entries, i, e)
	}
}

// save keeps the file's modification time. git trusts entries that are older
// than it, so a later time could hide an edit made just after a git add.
func (x *indexFile) save(w *writer) error {
	var buffer bytes.Buffer
	if err := index.NewEncoder(&buffer).Encode(&x.index); err != nil {
		return err
	}
	raw := buffer.Bytes()
	for i, at := range x.flagOffsets(raw) {
		if x.assumed[x.index.Entries[i]] {
			raw[at] |= assumeUnchanged
		}
	}
	seal(raw)
	return w.replace(x.name, raw, x.modified)
}
