package drain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

func TestSelfBelievesThePodsVariables(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "upkeep-system")
	t.Setenv("POD_NAME", "hub-1")
	if got := Self().String(); got != "upkeep-system/hub-1" {
		t.Errorf("Self() = %s", got)
	}
}

func TestAPodThatNothingReplacesAtOnceStays(t *testing.T) {
	for name, owners := range map[string][]metav1.OwnerReference{"bare": nil, "a CronJob's": {{Kind: "Job", Controller: ptr.To(true)}}} {
		// No node is even looked at.
		if fits, err := fitsElsewhere(t.Context(), nil, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}}); fits || err != nil {
			t.Errorf("%s: fitsElsewhere = %t, %v", name, fits, err)
		}
	}
}
