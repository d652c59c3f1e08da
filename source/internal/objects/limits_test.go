package objects

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"os"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

// rawEntry encodes an entry of a pack, whose header may claim any size.
func rawEntry(kind plumbing.ObjectType, size int, base, data []byte) []byte {
	b := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, uint64(size>>4)))
	b.Write(base)
	z, _ := zlib.NewWriterLevel(b, zlib.BestSpeed)
	_, _ = z.Write(data)
	z.Close()
	return b.Bytes()
}

func rawPack(count int, entries ...[]byte) []byte {
	pack := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count)), bytes.Join(entries, nil)...)
	sum := sha1.Sum(pack)
	return append(pack, sum[:]...)
}

const block = 1 << 16

// zeros is so many blocks of them, and a last byte.
func zeros(blocks int, last byte) Object { return Blob(append(make([]byte, blocks*block), last)) }

// zerosDelta makes zeros(blocks, last) from another such, at a byte a block.
func zerosDelta(base Object, blocks int, last byte) []byte {
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base.Data))), uint64(blocks*block+1))
	delta = append(append(delta, bytes.Repeat([]byte{0x80}, blocks)...), 1, last)
	id := base.ID()
	return rawEntry(plumbing.REFDeltaObject, len(delta), id[:], delta)
}

func whole(o Object) []byte { return rawEntry(o.Type, len(o.Data), nil, o.Data) }

func TestASmallPackThatStandsForTooMuchIsRefusedUnopened(t *testing.T) {
	base := zeros(1, 0)
	if p, err := indexed(t, rawPack(2, whole(base), zerosDelta(base, 3, 1))); err != nil {
		t.Fatal(err)
	} else if _, err := p.Read(zeros(3, 1).ID()); err != nil {
		t.Fatal(err)
	}
	for want, pack := range map[error][]byte{
		errInflated: rawPack(2, whole(base), rawEntry(plumbing.BlobObject, maxInflated-block, nil, nil)),
		errLoaded:   rawPack(2, whole(base), zerosDelta(base, maxLoaded/block, 1)),
		errResolved: rawPack(701, whole(base), bytes.Repeat(zerosDelta(base, maxLoaded/block-1, 1), 700)),
	} {
		if _, err := indexed(t, pack); !errors.Is(err, want) || errors.Is(err, ErrDamaged) {
			t.Errorf("a pack of %d bytes: %v, want %v", len(pack), err, want)
		}
	}
}

func TestDeltasHoldBoundedMemory(t *testing.T) {
	if os.Getenv("UPKEEP_TEST_ALL") != "1" {
		t.Skip("slow: set UPKEEP_TEST_ALL=1, as make test-all does")
	}
	const versions, blocks = 8, 60 << 20 / block
	base := zeros(1, 0)
	chain, branches := [][]byte{whole(base)}, [][]byte{}
	for i := range byte(versions) {
		chain, branches = append(chain, zerosDelta(base, blocks, i)), append(branches, zerosDelta(base, 2, i))
		base = zeros(blocks, i)
	}
	if _, err := indexed(t, rawPack(len(chain), chain...)); err != nil {
		t.Errorf("a chain needs only two versions at a time: %v", err)
	}
	// Now each version has to be kept for a second delta.
	if _, err := indexed(t, rawPack(len(chain)+versions, append(chain, branches...)...)); !errors.Is(err, errHeld) {
		t.Errorf("got %v, want %v", err, errHeld)
	}
}

func TestDamageDoesNotPassForALargeFile(t *testing.T) {
	pack := rawPack(1, rawEntry(plumbing.BlobObject, 1<<40, nil, []byte("small")))
	if _, _, err := inflate(bytes.NewReader(pack), int64(len(pack)), packHeaderSize); err == nil || errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want damage", err)
	}
}
