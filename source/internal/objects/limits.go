package objects

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// ErrTooLarge means that sound data is past a limit.
var ErrTooLarge = errors.New("too large")

// A few bytes of a pack can stand for gigabytes, so each size is checked
// before the work that it would cause.
const (
	maxLoaded   = 100 << 20 // one object in memory; GitHub takes no larger file
	maxHeld     = 400 << 20 // all that is in memory to resolve one delta
	maxObjects  = 3_000_000 // in a downloaded pack
	maxInflated = 1 << 30   // its entries, as they are stored
	maxResolved = 64 << 30  // what its deltas come to; each status commit repeats a whole folder's list
)

var (
	errLoaded   = fmt.Errorf("%w: a file of over %d MiB would have to be loaded", ErrTooLarge, maxLoaded>>20)
	errHeld     = fmt.Errorf("%w: its deltas need over %d MiB of memory", ErrTooLarge, maxHeld>>20)
	errObjects  = fmt.Errorf("%w: it has over %d million objects", ErrTooLarge, maxObjects/1_000_000)
	errInflated = fmt.Errorf("%w: it unpacks to over %d GiB", ErrTooLarge, maxInflated>>30)
	errResolved = fmt.Errorf("%w: its deltas come to over %d GiB", ErrTooLarge, maxResolved>>30)
)

// CopyPack copies a pack that is still arriving. One with too many objects is
// refused at its header.
func CopyPack(w io.Writer, r io.Reader) error {
	header := make([]byte, packHeaderSize)
	if _, err := io.ReadFull(r, header); err != nil {
		return err
	}
	if _, count, _ := packfile.NewScanner(bytes.NewReader(header)).Header(); count > maxObjects { // indexing reports a malformed one
		return errObjects
	}
	_, err := io.Copy(w, io.MultiReader(bytes.NewReader(header), r))
	return err
}

// resultSize returns the size of what a delta makes, given its first bytes, or errLoaded.
func resultSize(delta []byte) (int64, error) {
	base, n := binary.Uvarint(delta)
	result, _ := binary.Uvarint(delta[max(n, 0):]) // applying a malformed delta reports it
	if max(base, result) > maxLoaded {
		return 0, errLoaded
	}
	return int64(result), nil
}

// A deltaHead keeps enough of a delta for resultSize.
type deltaHead []byte

func (h *deltaHead) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 2*binary.MaxVarintLen64-len(*h))]...)
	return len(p), nil
}

// An overflow discards an object, and fails once that has proved too large to load.
type overflow struct{ written int }

func (o *overflow) Write(p []byte) (int, error) {
	if o.written += len(p); o.written > maxLoaded {
		return 0, errLoaded
	}
	return len(p), nil
}
