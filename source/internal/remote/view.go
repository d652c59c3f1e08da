package remote

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A view is a list of open packs that never changes. With any commit, it
// holds all that the commit refers to.
type view struct {
	tip    objects.ID
	packs  []pack // oldest first
	cloned int64  // the size of the whole branch when it was last downloaded

	failure atomic.Pointer[error] // it is damaged, and this is why it could not be replaced
}

type pack struct {
	*objects.Pack
	name string
}

func (v *view) with(tip objects.ID, more ...pack) *view {
	next := &view{tip: tip, packs: slices.Concat(v.packs, more), cloned: v.cloned}
	next.failure.Store(v.failure.Load())
	return next
}

// read reports ErrMissing only if the indexes are sound.
func (v *view) read(id objects.ID) (objects.Object, error) {
	o, err := v.find(id)
	if errors.Is(err, objects.ErrMissing) {
		for _, p := range v.packs {
			if err := p.VerifyIndex(); err != nil {
				return o, err
			}
		}
	}
	return o, err
}

func (v *view) find(id objects.ID) (objects.Object, error) {
	for _, p := range slices.Backward(v.packs) {
		if o, err := p.Read(id); !errors.Is(err, objects.ErrMissing) {
			return o, err
		}
	}
	return objects.Object{}, objects.ErrMissing
}

func (v *view) has(id objects.ID) bool {
	_, err := v.find(id)
	return err == nil
}

// overgrown reports whether it is time to download the branch afresh. Packs
// that came one by one share no deltas, and keep what a force-push dropped.
func (v *view) overgrown() bool {
	const slack = 1 << 20
	var size int64
	for _, p := range v.packs {
		size += p.Size()
	}
	return size > 2*v.cloned+slack
}

const maxPacks = 8

// mergeFrom returns how many of the packs can stay as they are. The rest are
// to become one. Merging only packs of like size copies each byte few times.
func mergeFrom(sizes []int64) int {
	if len(sizes) <= maxPacks {
		return len(sizes)
	}
	keep := maxPacks - 1
	var tail int64
	for _, size := range sizes[keep:] {
		tail += size
	}
	for keep > 0 && sizes[keep-1] <= 2*tail {
		keep--
		tail += sizes[keep]
	}
	return keep
}
