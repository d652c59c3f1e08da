package prepull

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upkeep-sh/upkeep/clusters/internal/observe"
)

// A stage is how far a pod has come.
type stage int

const (
	underWay stage = iota
	// backingOff is a failed pull, which the kubelet will try again.
	backingOff
	// lost is a pod that has ended or gone too early. Another may do better.
	lost
	// badImage is one that no further try can pull.
	badImage
	// rejected is a pod for which the node has no place.
	rejected
	pulled
)

// A reading is what a pod says of its pull: the image that is missing, and the kubelet's reason.
type reading struct {
	stage         stage
	image, reason string
}

// afterPull are the reasons that the kubelet gives only once it has the image.
// CRI-O misses the command when it creates a container, containerd when it starts one.
var afterPull = []string{"CreateContainerConfigError", "PreCreateHookError", "CreateContainerError", "PreStartHookError", "RunContainerError"}

// read judges a pod by the workload's containers alone, whatever was injected beside them.
func (w Workload) read(status corev1.PodStatus) reading {
	var missing []reading
	for _, c := range w.fresh {
		var s corev1.ContainerStatus
		if i := slices.IndexFunc(status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); i >= 0 {
			s = status.ContainerStatuses[i]
		}
		// Being terminated proves nothing: so is a container whose pod ended before it was made.
		switch reason := cmp.Or(s.State.Waiting, &corev1.ContainerStateWaiting{}).Reason; {
		case s.ImageID != "", s.ContainerID != "", slices.Contains(afterPull, reason):
		case reason == "InvalidImageName", reason == "ErrImageNeverPull":
			missing = append(missing, reading{badImage, c.Image, reason})
		case reason == "ErrImagePull", reason == "ImagePullBackOff":
			missing = append(missing, reading{backingOff, c.Image, "ImagePullBackOff"}) // The two take turns.
		case reason == "", reason == "ContainerCreating", reason == "PodInitializing":
			missing = append(missing, reading{underWay, c.Image, cmp.Or(reason, "Pending")})
		default:
			missing = append(missing, reading{backingOff, c.Image, reason})
		}
	}
	if len(missing) == 0 {
		return reading{stage: pulled}
	}
	worst := slices.MaxFunc(missing, func(a, b reading) int { return cmp.Compare(a.stage, b.stage) })
	switch {
	case !observe.Ended(status):
		return worst
	case strings.HasPrefix(status.Reason, "OutOf"), status.Reason == "NodeAffinity":
		// The second comes of a namespace's own node selector, which binds the workload too.
		return reading{rejected, worst.image, status.Reason}
	}
	return reading{lost, worst.image, cmp.Or(status.Reason, string(status.Phase))}
}
