package format

// Kubernetes is what a cluster's control plane and nodes should run.
type Kubernetes struct {
	// Version is the target, with any channel looked up. Without a patch it
	// means the newest of Releases in that minor. If it is zero and
	// FollowsKubelets is not set, the version is not upkeep's to change.
	Version Version
	// FollowsKubelets makes the target the patch that all kubelets have reached.
	FollowsKubelets bool
	Releases        []Release
	Distribution    Distribution
	// MaxKubeletSkew, if set, tightens the distribution's rule.
	MaxKubeletSkew *int
}

// A Release is a version to stop at. Without a patch, the provider picks one.
type Release struct {
	Version Version           `yaml:"version,short" json:"version,omitzero" doc:"A version of Kubernetes, or a minor, whose patch the provider picks."`
	Vars    map[string]string `yaml:"vars" json:"vars,omitempty" doc:"Variables for the drivers at this stop."`
}

// A Distribution decides the skew rule, and how versions are numbered.
type Distribution string

// The distributions. The zero value is Upstream too.
const (
	Upstream  Distribution = "upstream"
	OpenShift Distribution = "openshift"
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Distribution) UnmarshalText(text []byte) error {
	return oneOf(d, text, "distribution", Upstream, OpenShift)
}

// Minor is the Kubernetes minor that v stands for, whether v is a version of
// Kubernetes or of OpenShift: 18 for both 1.18.3 and 4.5.2. It is -1 for others.
func (v Version) Minor() int {
	const openShift4, openShift5 = 13, 36 // 4.5 is Kubernetes 1.18, and 5.0 follows 4.22
	switch {
	case v.given < 2:
		return -1
	case v.numbers[0] == 1:
		return v.numbers[1]
	case v.numbers[0] == 4:
		return v.numbers[1] + openShift4
	case v.numbers[0] == 5:
		return v.numbers[1] + openShift5
	}
	return -1
}

// Reaches reports whether a part of Kubernetes that runs v has arrived at
// target: at it or beyond, or when going back, at it or before. A kubelet and
// an OpenShift version can be compared by their minors only.
func (v Version) Reaches(target Version, back bool) bool {
	switch {
	case v.IsZero():
		return false
	case v.numbers[0] != target.numbers[0] || !target.HasPatch() && back:
		return back && v.Minor() <= target.Minor() || !back && v.Minor() >= target.Minor()
	case back:
		return !target.Less(v)
	}
	return v.Meets(target)
}
