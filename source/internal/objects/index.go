package objects

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// An index is a pack's .idx file, version 2: a table of counts by first byte,
// the sorted IDs, their CRCs, their offsets, the offsets past 2 GiB, and checksums.
type index struct {
	file   *os.File
	counts [256]uint32
}

const (
	indexMagic = "\xfftOc\x00\x00\x00\x02"
	indexIDs   = int64(len(indexMagic) + 256*4)
	idSize     = sha1.Size
)

func readIndex(file *os.File) (*index, error) {
	head := make([]byte, indexIDs)
	if _, err := file.ReadAt(head, 0); err != nil {
		return nil, err
	}
	counts, ok := bytes.CutPrefix(head, []byte(indexMagic))
	if !ok {
		return nil, errors.New("not a version 2 pack index")
	}
	x := &index{file: file}
	_, err := binary.Decode(counts, binary.BigEndian, x.counts[:])
	return x, err
}

// find returns the object's offset in the pack, or ErrMissing.
func (x *index) find(id ID) (int64, error) {
	low, high := int64(0), int64(x.counts[id[0]])
	if id[0] > 0 {
		low = int64(x.counts[id[0]-1])
	}
	// A binary search that reads a run of IDs at each step, to save system calls.
	// IDs are spread evenly, so the second byte says where to begin, and one step mostly does.
	var buffer [128 * idSize]byte
	for middle := low + (high-low)*int64(id[1])/256; low < high; middle = (low + high) / 2 {
		n := min(high-low, int64(len(buffer)/idSize))
		first := min(max(middle-n/2, low), high-n)
		run := buffer[:n*idSize]
		if _, err := x.file.ReadAt(run, indexIDs+first*idSize); err != nil {
			return 0, err
		}
		switch {
		case bytes.Compare(id[:], run[:idSize]) < 0:
			high = first
		case bytes.Compare(id[:], run[len(run)-idSize:]) > 0:
			low = first + n
		default:
			for i := range n {
				if ID(run[i*idSize:]) == id {
					return x.offset(first + i)
				}
			}
			return 0, ErrMissing
		}
	}
	return 0, ErrMissing
}

func (x *index) offset(position int64) (int64, error) {
	const large = 1 << 31
	total := int64(x.counts[255])
	offsets := indexIDs + total*(idSize+4)
	var b [8]byte
	if _, err := x.file.ReadAt(b[:4], offsets+position*4); err != nil {
		return 0, err
	}
	offset := int64(binary.BigEndian.Uint32(b[:]))
	if offset < large {
		return offset, nil
	}
	_, err := x.file.ReadAt(b[:], offsets+total*4+(offset-large)*8)
	return int64(binary.BigEndian.Uint64(b[:])), err
}

// verify checks a pack or an index against its last bytes.
func verify(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var want ID
	end := info.Size() - idSize
	if _, err := file.ReadAt(want[:], end); err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return err
	}
	if ID(sum.Sum(nil)) != want {
		return errChecksum
	}
	return nil
}
