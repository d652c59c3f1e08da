package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

const (
	leaseName     = "upkeep"
	leaseDuration = 15 * time.Second
)

// ErrLocked means that another reconciler holds the Lease and is alive.
var ErrLocked = errors.New("another upkeep holds the Lease")

// A Lease keeps two reconcilers from working in one cluster. The journal's
// conditional write fences the start of a step, and [Lease.Term] the rest of it.
type Lease struct {
	Holder string

	// renewed is read without mu, which a renewal that hangs holds for long.
	renewed atomic.Pointer[renewal]

	mu     sync.Mutex
	client *kube.Client
	held   *coordinationv1.Lease
	stop   context.CancelFunc
}

// Take acquires the Lease unless it is held already. If another holds it, Take
// calls waiting and waits for as long as a dead holder's Lease needs to lapse.
func (l *Lease) Take(ctx context.Context, client *kube.Client, waiting func(holder string)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewed.Load().fresh() {
		return nil
	}
	l.forget()
	l.client = client

	var first *coordinationv1.Lease
	var began time.Time
	for pause := kube.NewBackoff(); ; {
		lease, err := client.Leases.Leases(state.Namespace).Get(ctx, leaseName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			lease, err = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}}, ensureNamespace(ctx, client)
		}
		if err != nil {
			return err
		}
		holder := ptr.Deref(lease.Spec.HolderIdentity, "")
		waited := first != nil && time.Since(began) > leaseDuration
		// The holder's clock may be ahead of ours, so a Lease that stood still has lapsed too.
		lapsed := lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) > leaseDuration ||
			waited && lease.ResourceVersion == first.ResourceVersion
		switch {
		case holder == "" || holder == l.Holder || lapsed:
			if err := l.claim(ctx, lease); !errors.Is(err, ErrChanged) {
				return err
			}
		case waited:
			return fmt.Errorf("%w: %s", ErrLocked, holder)
		case first == nil:
			first, began = lease, time.Now()
			waiting(holder)
		}
		if !pause.Wait(ctx) {
			return ctx.Err()
		}
	}
}

func (l *Lease) ours(lease *coordinationv1.Lease) bool {
	return ptr.Deref(lease.Spec.HolderIdentity, "") == l.Holder
}

func (l *Lease) claim(ctx context.Context, lease *coordinationv1.Lease) error {
	if !l.ours(lease) { // Otherwise the term goes on, and with it the steps that run.
		lease.Spec.AcquireTime = ptr.To(metav1.NowMicro())
	}
	lease.Spec.HolderIdentity = &l.Holder
	lease.Spec.LeaseDurationSeconds = ptr.To(int32(leaseDuration.Seconds()))
	if err := l.write(ctx, lease); err != nil {
		return err
	}
	var renewing context.Context
	renewing, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.renew(renewing)
	return nil
}

func (l *Lease) write(ctx context.Context, lease *coordinationv1.Lease) (err error) {
	ctx, cancel := context.WithTimeout(ctx, leaseDuration)
	defer cancel()
	now := metav1.NowMicro()
	lease.Spec.RenewTime = &now
	if leases := l.client.Leases.Leases(state.Namespace); lease.ResourceVersion == "" {
		lease, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		l.held = lease
		l.renewed.Store(&renewal{lease.Spec.AcquireTime, now.Time})
	}
	return conditional(err)
}

// renew outlasts an API server that is away; only another holder ends it.
func (l *Lease) renew(ctx context.Context) {
	tick := time.NewTicker(leaseDuration / 3)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		l.mu.Lock()
		if ctx.Err() == nil && errors.Is(l.write(ctx, l.held.DeepCopy()), ErrChanged) {
			l.reread(ctx)
		}
		l.mu.Unlock()
	}
}

// reread tells a rival's write from an earlier renewal whose reply was lost.
func (l *Lease) reread(ctx context.Context) {
	switch lease, err := l.client.Leases.Leases(state.Namespace).Get(ctx, leaseName, metav1.GetOptions{}); {
	case err == nil && l.ours(lease):
		_ = l.write(ctx, lease) // The next renewal tries again.
	case err == nil, apierrors.IsNotFound(err):
		l.forget()
	}
}

// Release gives the Lease up, if it is held. Should that fail, it lapses.
func (l *Lease) Release(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held != nil {
		l.held.Spec.HolderIdentity = nil
		_ = l.write(ctx, l.held)
	}
	l.forget()
}

func (l *Lease) forget() {
	if l.stop != nil {
		l.stop()
	}
	l.held, l.stop = nil, nil
	l.renewed.Store(nil)
}
