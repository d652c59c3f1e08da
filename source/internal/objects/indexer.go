package objects

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// IndexPack checks the pack in file and writes its index to the empty file
// idx. A pack that is malformed, or has a delta whose base it lacks, is
// ErrDamaged.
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
		if err := x.resolve(ctx, Object{header.Type, data}, deltas, 1); err != nil {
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
	for range count {
		header, err := scanner.NextObjectHeader()
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, checksum, err
		}
		hasher := plumbing.NewHasher(header.Type, header.Length)
		e := entry{offset: header.Offset}
		if _, e.crc, err = scanner.NextObject(hasher); err != nil {
			return nil, checksum, err
		}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], e)
		case plumbing.REFDeltaObject:
			x.byID[header.Reference] = append(x.byID[header.Reference], e)
		default:
			e.id = hasher.Sum()
			whole = append(whole, e)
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

func (x *indexer) resolve(ctx context.Context, base Object, deltas []entry, depth int) error {
	for _, e := range deltas {
		if depth > maxDeltaDepth {
			return packfile.ErrMalformedPackFile
		}
		_, delta, err := inflate(x.file, x.size, e.offset)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		o := Object{Type: base.Type}
		if o.Data, err = packfile.PatchDelta(base.Data, delta); err != nil {
			return err
		}
		e.id = plumbing.ComputeHash(o.Type, o.Data)
		if err := x.resolve(ctx, o, x.add(e), depth+1); err != nil {
			return err
		}
	}
	return nil
}
