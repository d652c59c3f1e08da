package objects

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// IndexPack checks the pack in file and writes its index to the empty file
// idx. A pack that is malformed, or has a delta whose base it lacks, is
// ErrDamaged, and one past a limit is ErrTooLarge.
//
// Unlike go-git's parser, it holds an object in memory only while resolving
// deltas against it, so a large file in the history merely streams past.
func IndexPack(ctx context.Context, file, idx *os.File) (*Pack, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	x := indexer{file: file, size: info.Size(), byOffset: map[int64][]entry{}, byID: map[ID][]entry{}}
	if err := x.run(ctx); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, damaged("a pack", err)
	}
	table, err := x.table.Index()
	if err != nil {
		return nil, err
	}
	w := bufio.NewWriter(idx)
	if _, err := idxfile.NewEncoder(w).Encode(table); err != nil {
		return nil, err
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	return newPack(file, idx)
}

type indexer struct {
	file  io.ReaderAt
	size  int64
	table idxfile.Writer
	// The deltas that are not yet resolved, by their base.
	byOffset map[int64][]entry
	byID     map[ID][]entry
}

type entry struct {
	offset int64
	crc    uint32
	id     ID
}

func (x *indexer) run(ctx context.Context) error {
	whole, checksum, err := x.scan(ctx)
	if err != nil {
		return err
	}
	for _, e := range whole {
		deltas := x.add(e)
		if len(deltas) == 0 {
			continue
		}
		header, data, err := inflate(x.file, x.size, e.offset)
		if err != nil {
			return err
		}
		if err := x.resolve(ctx, family{Object{header.Type, data}, deltas, 1}); err != nil {
			return err
		}
	}
	if len(x.byOffset)+len(x.byID) > 0 {
		return packfile.ErrReferenceDeltaNotFound
	}
	return x.table.OnFooter(checksum)
}

// scan reads the pack through, and returns the entries that are not deltas.
func (x *indexer) scan(ctx context.Context) (whole []entry, checksum ID, err error) {
	scanner := packfile.NewScanner(io.NewSectionReader(x.file, 0, x.size))
	_, count, err := scanner.Header()
	if err != nil {
		return nil, checksum, err
	}
	var inflated, resolved int64
	for range count {
		header, err := scanner.NextObjectHeader()
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, checksum, err
		}
		if header.Length < 0 || header.Length > maxInflated-inflated {
			return nil, checksum, errInflated
		}
		inflated += header.Length
		e := entry{offset: header.Offset}
		if !header.Type.IsDelta() {
			hasher := plumbing.NewHasher(header.Type, header.Length)
			if _, e.crc, err = scanner.NextObject(hasher); err != nil {
				return nil, checksum, err
			}
			e.id = hasher.Sum()
			whole = append(whole, e)
			continue
		}
		var head deltaHead
		if _, e.crc, err = scanner.NextObject(&head); err != nil {
			return nil, checksum, err
		}
		size, err := resultSize(head)
		if err != nil {
			return nil, checksum, err
		}
		if resolved += size; resolved > maxResolved {
			return nil, checksum, errResolved
		}
		if header.Type == plumbing.OFSDeltaObject {
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], e)
		} else {
			x.byID[header.Reference] = append(x.byID[header.Reference], e)
		}
	}
	checksum, err = scanner.Checksum()
	return whole, checksum, err
}

// add indexes e and returns the deltas that waited for it.
func (x *indexer) add(e entry) []entry {
	x.table.Add(e.id, uint64(e.offset), e.crc)
	deltas := append(x.byOffset[e.offset], x.byID[e.id]...)
	delete(x.byOffset, e.offset)
	delete(x.byID, e.id)
	return deltas
}

// A family is an object and the deltas against it that are still to be resolved.
type family struct {
	base   Object
	deltas []entry
	depth  int
}

// resolve indexes all that descends from one object. It lets go of a base with
// its last delta, so a chain of any length holds two versions.
func (x *indexer) resolve(ctx context.Context, first family) error {
	stack, held := []family{first}, cap(first.base.Data)
	for len(stack) > 0 {
		top := len(stack) - 1
		f, e := stack[top], stack[top].deltas[0]
		if stack[top].deltas = f.deltas[1:]; len(f.deltas) == 1 {
			stack, held = slices.Delete(stack, top, top+1), held-cap(f.base.Data)
		}
		if f.depth > maxDeltaDepth {
			return packfile.ErrMalformedPackFile
		}
		_, delta, err := inflate(x.file, x.size, e.offset)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		o := Object{Type: f.base.Type}
		if o.Data, err = packfile.PatchDelta(f.base.Data, delta); err != nil {
			return err
		}
		e.id = plumbing.ComputeHash(o.Type, o.Data)
		if deltas := x.add(e); len(deltas) > 0 {
			if held += cap(o.Data); held > maxHeld {
				return errHeld
			}
			stack = append(stack, family{o, deltas, f.depth + 1})
		}
	}
	return nil
}
