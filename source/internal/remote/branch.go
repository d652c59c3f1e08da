// Package remote keeps a copy of one branch of a repository on a server.
//
// [Branch] decides what to ask for, server speaks Git's protocol, a carrier
// takes that over HTTP or SSH, and cache keeps the packs. The cache is never
// trusted: what is read from it is checked, and damage is repaired from the server.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A Branch implements [branch.Branch].
type Branch struct {
	server  *server
	cache   cache
	current atomic.Pointer[view]

	oversized atomic.Pointer[oversized]
	repairing sync.Mutex
}

// oversized is a tip that was past a limit, and is not worth downloading again.
type oversized struct {
	tip objects.ID
	err error
}

// Options say how to treat a server.
type Options struct {
	Access      Access
	Patience    time.Duration // how long a request may make no progress
	MaxDownload int64         // in bytes
	TokenLag    time.Duration // how long a GitHub App's new token may be turned down in error
}

// Open returns the named branch, or for "" the one that the server's HEAD
// names when first asked. It checks the credentials' files, and sends no
// request. The copy is kept in dir, or only until the process ends if that is "".
func Open(address Address, name, dir string, o Options) (*Branch, error) {
	server, err := newServer(address, name, o)
	if err != nil {
		return nil, err
	}
	b := &Branch{server: server, cache: cache{dir}}
	b.current.Store(&view{})
	if v, ok := b.cache.load(context.Background(), &view{}); ok {
		b.current.Store(v)
	}
	return b, nil
}

func (b *Branch) String() string { return b.server.address.String() }

// Close implements [branch.Branch].
func (b *Branch) Close() { b.server.carrier.closeIdle() }

// Known returns the tip that was last fetched, by any process that shares the
// cache, if there is one. It sends no request.
func (b *Branch) Known() (objects.ID, bool) {
	v := b.current.Load()
	return v.tip, v.has(v.tip)
}

// Fetch implements [branch.Branch]. If the tip is known, it takes one request.
func (b *Branch) Fetch(ctx context.Context) (objects.ID, error) {
	const maxOffers = 3
	var (
		failed  objects.ID
		failure error
	)
	// A force-push can withdraw a tip between its offer and the request for it.
	for range maxOffers {
		offer, err := b.server.offer(ctx)
		if err != nil {
			return objects.ID{}, err
		}
		if failure != nil && offer.tip == failed {
			offer.end()
			break
		}
		tip, err := b.take(ctx, offer)
		if !errors.Is(err, errUnexpected) {
			return tip, err
		}
		failed, failure = offer.tip, err
	}
	return objects.ID{}, failure
}

// take brings the copy to the offer's tip, and ends the offer.
func (b *Branch) take(ctx context.Context, offer *offer) (_ objects.ID, err error) {
	defer offer.end()
	v := b.current.Load()
	saved, ok := b.cache.load(ctx, v) // another process may have done the work
	if ok && v.failure.Load() == nil {
		v = saved
	}
	switch {
	case !v.has(v.tip) || v.failure.Load() != nil || v.overgrown():
		v, err = b.clone(ctx, offer)
	case v.tip != offer.tip || !ok:
		// A server that sends deltas against what it assumes we have also ends up here.
		if v, err = b.advance(ctx, v, offer); errors.Is(err, objects.ErrDamaged) {
			v, err = b.cloneAfresh(ctx)
		}
	}
	if err != nil {
		return objects.ID{}, err
	}
	b.current.Store(v)
	return v.tip, nil
}

func (b *Branch) advance(ctx context.Context, v *view, offer *offer) (*view, error) {
	if v.has(offer.tip) {
		return b.cache.save(ctx, v.with(offer.tip))
	}
	p, err := b.download(ctx, offer, v.tip)
	if err != nil {
		return nil, err
	}
	return b.cache.save(ctx, v.with(offer.tip, p))
}

func (b *Branch) clone(ctx context.Context, offer *offer) (*view, error) {
	p, err := b.download(ctx, offer)
	if errors.Is(err, objects.ErrDamaged) {
		return nil, fmt.Errorf("fetch from %s: %w; try again, or run git fsck on the server", b, err)
	}
	if err != nil {
		return nil, err
	}
	return b.cache.save(ctx, &view{tip: offer.tip, packs: []pack{p}, cloned: p.Size()})
}

func (b *Branch) cloneAfresh(ctx context.Context) (*view, error) {
	offer, err := b.server.offer(ctx)
	if err != nil {
		return nil, err
	}
	defer offer.end()
	return b.clone(ctx, offer)
}

func (b *Branch) download(ctx context.Context, offer *offer, have ...objects.ID) (pack, error) {
	if known := b.oversized.Load(); known != nil && known.tip == offer.tip {
		return pack{}, known.err
	}
	p, err := b.cache.add(ctx, func(w io.Writer) error { return offer.download(w, have...) })
	if errors.Is(err, objects.ErrTooLarge) {
		err = fmt.Errorf("the branch of %s is %w; give the fleet a branch with a shorter history, or without the large files", b, err)
		b.oversized.Store(&oversized{offer.tip, err})
	}
	return p, err
}

// Push implements [branch.Branch]. An update from the zero ID creates the branch.
func (b *Branch) Push(ctx context.Context, u branch.Update) error {
	v := b.current.Load()
	if !u.Old.IsZero() && !v.has(u.Old) { // a repair has replaced the copy since the commits were built
		return branch.ErrMoved
	}
	data, err := objects.EncodePack(u.Objects)
	if err != nil {
		return err
	}
	if err := b.server.push(ctx, u, data); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // it has landed, and the caller should learn so
	p, err := b.cache.add(ctx, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	v = v.with(u.New, p)
	if saved, err := b.cache.save(ctx, v); err == nil {
		v = saved
	} // else the next Fetch saves it, or reports why it cannot
	b.current.Store(v)
	return nil
}

// Objects implements [branch.Branch].
func (b *Branch) Objects() objects.Reader { return reader{b, b.current.Load()} }

// A reader keeps to one view, whatever is fetched, merged or deleted later,
// until it finds that view damaged.
type reader struct {
	branch *Branch
	view   *view
}

func (r reader) Read(id objects.ID) (objects.Object, error) {
	o, err := r.view.read(id)
	if !errors.Is(err, objects.ErrDamaged) {
		return o, err
	}
	v := r.branch.current.Load()
	o, err = v.read(id)
	// A view that was extended meanwhile still has the damaged pack.
	for try := 0; try < 3 && errors.Is(err, objects.ErrDamaged); try++ {
		if v, err = r.branch.repair(v); err != nil {
			break
		}
		o, err = v.read(id)
	}
	return o, err
}

// repair replaces a damaged view. If the server is away, reads do not each
// wait for it again: the next Fetch does the repair.
func (b *Branch) repair(damaged *view) (*view, error) {
	b.repairing.Lock()
	defer b.repairing.Unlock()
	if v := b.current.Load(); v != damaged {
		return v, nil
	}
	if failure := damaged.failure.Load(); failure != nil {
		return nil, *failure
	}
	v, err := b.cloneAfresh(context.Background()) // a read has no context; the server's patience bounds it
	if err != nil {
		err = fmt.Errorf("the Git cache is damaged and could not be fetched again: %w", err)
		damaged.failure.Store(&err)
		return nil, err
	}
	// If a fetch or a push has finished meanwhile, its tip must stay readable.
	b.current.CompareAndSwap(damaged, v)
	return v, nil
}
