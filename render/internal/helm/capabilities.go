package helm

import (
	"cmp"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

var asksForCapabilities = regexp.MustCompile(`\.Capabilities\b|"Capabilities"`)

// UsesKubernetes reports whether the chart can tell one Kubernetes from another.
// It goes by the text and not by a run, as a value that SOPS hides may decide what runs.
func (c *Chart) UsesKubernetes(values map[string]any) bool {
	uses := c.chart.Metadata.KubeVersion != "" || mentions(values, asksForCapabilities)
	for _, member := range family(c.chart) {
		uses = uses || mentions(member.Values, asksForCapabilities)
		for _, f := range slices.Concat(member.Templates, member.Files) {
			prose := strings.HasSuffix(f.Name, ".md") || strings.HasPrefix(f.Name, "crds/")
			uses = uses || !prose && asksForCapabilities.Match(f.Data)
		}
	}
	return uses
}

// capabilities are nil if the release names no Kubernetes.
func (c *Chart) capabilities(r Release) (*common.Capabilities, error) {
	if r.Kubernetes == "" {
		return nil, nil
	}
	version, err := common.ParseKubeVersion(r.Kubernetes)
	if err != nil {
		return nil, fault.New("write kubeVersion like \"1.34.3\"", "%q is not a version of Kubernetes", r.Kubernetes)
	}
	if needs := c.chart.Metadata.KubeVersion; needs != "" && !chartutil.IsCompatibleRange(needs, version.String()) {
		return nil, fault.Pos{File: c.where + "/Chart.yaml"}.Fault("use a version of the chart that supports it",
			"the chart needs Kubernetes %s, not %s", needs, r.Kubernetes)
	}
	minor, _ := strconv.Atoi(version.Minor)
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, append(served(minor), r.APIVersions...)
	capabilities.HelmVersion.GoVersion = ""
	return capabilities, nil
}

// betasOff is the minor from which a new beta API is served only on request.
const betasOff = 24

// served lists the APIs that a minor serves by default, as GROUP/VERSION and
// GROUP/VERSION/KIND. `helm template` would list all that have ever been.
func served(minor int) []string {
	apis := []string{"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind, typ := range scheme.Scheme.AllKnownTypes() {
		object, isObject := reflect.New(typ).Interface().(metav1.Object)
		from, until := 0, math.MaxInt
		if o, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
			_, from = o.APILifecycleIntroduced()
		}
		if o, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
			_, until = o.APILifecycleRemoved()
		}
		onRequest := from >= betasOff && kind.Group != "flowcontrol.apiserver.k8s.io" // Its last beta went on from an earlier one.
		// Other packages add to the scheme, and Kubernetes' own betas all have an end.
		optional := strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta") && (onRequest || until == math.MaxInt)
		if isObject && !optional && from <= minor && minor < cmp.Or(until, math.MaxInt) && strings.HasPrefix(typ.PkgPath(), "k8s.io/api") &&
			!strings.HasPrefix(typ.PkgPath(), "k8s.io/apimachinery") {
			apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
