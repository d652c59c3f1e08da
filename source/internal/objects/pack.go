package objects

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// A Pack is a pack file and its index. It holds both open, so it stays
// readable when they are deleted. The garbage collector closes them once no
// snapshot refers to the pack.
type Pack struct {
	file   *os.File
	size   int64
	index  *index
	serial int64 // tells this pack's entries in recent from those of others
}

const (
	packHeaderSize = 12
	maxDeltaDepth  = 4095 // Git's own limit
)

var (
	packsOpened atomic.Int64
	// recent holds inflated objects, each followed by its type, since one is
	// often the delta base of the next.
	recent   = cache.NewBufferLRU(8 * cache.MiByte)
	scanners = sync.Pool{New: func() any { return packfile.NewScanner(nil) }}
)

// OpenPack opens base.pack and base.idx.
func OpenPack(base string) (*Pack, error) {
	idx, err := os.Open(base + ".idx")
	if err != nil {
		return nil, err
	}
	file, err := os.Open(base + ".pack")
	if err != nil {
		idx.Close()
		return nil, err
	}
	return newPack(file, idx)
}

func newPack(file, idx *os.File) (*Pack, error) {
	info, statErr := file.Stat()
	x, indexErr := readIndex(idx)
	if err := errors.Join(statErr, indexErr); err != nil {
		file.Close()
		idx.Close()
		return nil, damaged(idx.Name(), err)
	}
	return &Pack{file: file, size: info.Size(), index: x, serial: packsOpened.Add(1)}, nil
}

// Size is the length of the pack file.
func (p *Pack) Size() int64 { return p.size }

// VerifyIndex tells whether an ErrMissing from Read can be believed.
func (p *Pack) VerifyIndex() error {
	if err := verify(p.index.file); err != nil {
		return damaged(p.index.file.Name(), err)
	}
	return nil
}

// Read implements [Reader].
func (p *Pack) Read(id ID) (Object, error) {
	offset, err := p.index.find(id)
	if errors.Is(err, ErrMissing) {
		return Object{}, err
	}
	var o Object
	if err == nil {
		o, err = p.objectAt(offset, 0, 0)
	}
	if err == nil && o.ID() != id {
		err = errChecksum
	}
	if err != nil {
		return Object{}, damaged(p.file.Name(), err)
	}
	return o, nil
}

// objectAt is told how many deltas wait for the object, and how many bytes they hold.
func (p *Pack) objectAt(offset int64, depth, held int) (Object, error) {
	if offset < packHeaderSize || offset >= p.size || depth > maxDeltaDepth {
		return Object{}, packfile.ErrMalformedPackFile
	}
	key := p.serial<<38 ^ offset
	if b, ok := recent.Get(key); ok {
		end := len(b) - 1
		return Object{plumbing.ObjectType(b[end]), b[:end:end]}, nil
	}
	header, data, err := inflate(p.file, p.size, offset)
	if err != nil {
		return Object{}, err
	}
	o := Object{header.Type, data}
	if header.Type.IsDelta() {
		if held += len(data); held > maxHeld {
			return Object{}, errHeld
		}
		if _, err := resultSize(data); err != nil {
			return Object{}, err
		}
		if o, err = p.baseOf(header, depth, held); err != nil {
			return Object{}, err
		}
		if o.Data, err = packfile.PatchDelta(o.Data, data); err != nil {
			return Object{}, err
		}
	}
	if len(o.Data) < int(cache.MiByte) {
		recent.Put(key, bytes.Join([][]byte{o.Data, {byte(o.Type)}}, nil))
	}
	return o, nil
}

func (p *Pack) baseOf(delta *packfile.ObjectHeader, depth, held int) (Object, error) {
	if delta.Type == plumbing.OFSDeltaObject {
		return p.objectAt(delta.OffsetReference, depth+1, held)
	}
	offset, err := p.index.find(delta.Reference)
	if err != nil {
		return Object{}, err
	}
	return p.objectAt(offset, depth+1, held)
}

// inflate reads one entry of a pack as it is stored, which may be as a delta.
func inflate(pack io.ReaderAt, size, offset int64) (*packfile.ObjectHeader, []byte, error) {
	scanner := scanners.Get().(*packfile.Scanner)
	defer func() {
		scanner.Reset(nil) // or the pool would keep the file open
		scanners.Put(scanner)
	}()
	scanner.Reset(io.NewSectionReader(pack, 0, size))
	header, err := scanner.SeekObjectHeader(offset)
	if err != nil {
		return nil, nil, err
	}
	if header.Length < 0 || header.Length > maxLoaded {
		// A damaged header can claim any length, and must not pass for a large file.
		_, _, err = scanner.NextObject(&overflow{})
		return nil, nil, cmp.Or[error](err, packfile.ErrMalformedPackFile)
	}
	data := bytes.NewBuffer(make([]byte, 0, header.Length))
	_, _, err = scanner.NextObject(data)
	return header, data.Bytes(), err
}

// Concatenate writes one pack that has the entries of all. A delta names its
// base by distance or by ID, so the entries can be copied as they are.
func Concatenate(w io.Writer, packs []*Pack) error {
	recent.Clear() // The packs are about to be replaced, and in a long run their entries would fill it.
	var count uint32
	var parts []io.Reader
	for _, p := range packs {
		var header [packHeaderSize]byte
		if _, err := p.file.ReadAt(header[:], 0); err != nil {
			return damaged(p.file.Name(), err)
		}
		// The new checksum would vouch for any damage.
		if err := verify(p.file); err != nil {
			return damaged(p.file.Name(), err)
		}
		count += binary.BigEndian.Uint32(header[8:])
		parts = append(parts, io.NewSectionReader(p.file, packHeaderSize, p.size-packHeaderSize-idSize))
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), count)
	sum := sha1.New()
	if _, err := io.Copy(io.MultiWriter(w, sum), io.MultiReader(bytes.NewReader(header), io.MultiReader(parts...))); err != nil {
		return err
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}
