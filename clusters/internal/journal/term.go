package journal

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
)

// A renewal is the last write of the Lease that is known to have landed.
type renewal struct {
	// acquired names the term: the unbroken spell for which the Lease has been ours.
	acquired *metav1.MicroTime
	at       time.Time
}

// fresh reports whether the Lease is still well short of lapsing.
func (r *renewal) fresh() bool {
	// The monotonic clock stands still while a machine sleeps.
	return r != nil && max(time.Since(r.at), time.Since(r.at.Round(0))) < leaseDuration*2/3
}

// Term returns a check for [kube.Fence], which passes until someone else has had
// the Lease. It costs a request only while renewals fail, and that is a read,
// so that a step can still mend a webhook that refuses them.
func (l *Lease) Term(client *kube.Client) func(context.Context) error {
	acquired := ptr.Deref(l.renewed.Load(), renewal{}).acquired
	return func(ctx context.Context) error {
		if last := l.renewed.Load(); last.fresh() && last.acquired.Equal(acquired) {
			return nil
		}
		lease, err := client.Leases.Leases(state.Namespace).Get(ctx, leaseName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && (!l.ours(lease) || !lease.Spec.AcquireTime.Equal(acquired)) {
			return kube.ErrFenced
		}
		return err
	}
}
