package objects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func indexed(t *testing.T, data []byte) (*Pack, error) {
	t.Helper()
	base := filepath.Join(t.TempDir(), "pack")
	file, err := os.Create(base + ".pack")
	check(t, err)
	idx, err := os.Create(base + ".idx")
	check(t, err)
	_, err = file.Write(data)
	check(t, err)
	return IndexPack(t.Context(), file, idx)
}

// similarBlobs are alike enough to be stored as deltas.
func similarBlobs(from, to int) (blobs []Object) {
	for i := from; i < to; i++ {
		blobs = append(blobs, Blob(fmt.Append(nil, strings.Repeat("the same words ", 20), i)))
	}
	return blobs
}

func packOf(t *testing.T, list []Object) *Pack {
	t.Helper()
	data, err := EncodePack(list)
	check(t, err)
	p, err := indexed(t, data)
	check(t, err)
	return p
}

func TestGitAcceptsAMergedPackAndItsIndex(t *testing.T) {
	var merged bytes.Buffer
	check(t, Concatenate(&merged, []*Pack{packOf(t, similarBlobs(0, 50)), packOf(t, similarBlobs(50, 100))}))
	p, err := indexed(t, merged.Bytes())
	check(t, err)
	out, err := exec.Command("git", "verify-pack", "--stat-only", p.index.file.Name()).CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("chain length")) {
		t.Fatalf("git verify-pack found no deltas: %v\n%s", err, out)
	}
	for _, want := range similarBlobs(0, 100) {
		if got, err := p.Read(want.ID()); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("Read = %q, %v; want %q", got.Data, err, want.Data)
		}
	}
}

func TestALongIndexIsSearched(t *testing.T) {
	// All in one bucket of the index, so that the search takes several steps.
	var blobs []Object
	for i := 0; len(blobs) < 1000; i++ {
		if blob := Blob(fmt.Append(nil, i)); blob.ID()[0] == 7 {
			blobs = append(blobs, blob)
		}
	}
	p := packOf(t, blobs[:900])
	for i, blob := range blobs {
		if _, err := p.Read(blob.ID()); (err == nil) != (i < 900) || err != nil && !errors.Is(err, ErrMissing) {
			t.Errorf("blob %d: %v", i, err)
		}
	}
}

func TestNoDamagedByteGoesUnnoticed(t *testing.T) {
	blobs := similarBlobs(0, 3)
	sound := packOf(t, blobs)
	for _, file := range []*os.File{sound.file, sound.index.file} {
		data, err := os.ReadFile(file.Name())
		check(t, err)
		for at, b := range data {
			_, err := file.WriteAt([]byte{b ^ 0x10}, int64(at))
			check(t, err)
			if p, err := OpenPack(strings.TrimSuffix(sound.file.Name(), ".pack")); err == nil {
				for _, want := range blobs {
					if got, err := p.Read(want.ID()); err == nil && !bytes.Equal(got.Data, want.Data) {
						t.Errorf("byte %d of %s: read %q", at, file.Name(), got.Data)
					}
				}
				if err := errors.Join(p.VerifyIndex(), Concatenate(io.Discard, []*Pack{p})); !errors.Is(err, ErrDamaged) {
					t.Errorf("byte %d of %s: %v, want damage", at, file.Name(), err)
				}
				p.file.Close()
				p.index.file.Close()
			}
			_, err = file.WriteAt([]byte{b}, int64(at))
			check(t, err)
		}
	}
}
