package observe

import (
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

func TestReadCalls(t *testing.T) {
	const metrics = `# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="batch",removed_release="1.25",resource="cronjobs",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="batch",removed_release="1.25",resource="cronjobs",subresource="status",version="v1beta1"} 1
`
	removed, _ := format.ParseVersion("1.25")
	for _, tt := range []struct {
		name    string
		metrics io.Reader
		want    state.Calls
	}{
		{"each resource once, if it has an end", strings.NewReader(metrics),
			state.Calls{Known: true, APIs: []state.Call{{APIVersion: "batch/v1beta1", Resource: "cronjobs", Removed: removed}}}},
		{"no calls", strings.NewReader("apiserver_current_inflight_requests 1\n"), state.Calls{Known: true}},
		{"a proxy's page", strings.NewReader("<html>Sign in</html>"), state.Calls{}},
		{"an answer that breaks off", io.MultiReader(strings.NewReader(metrics), iotest.ErrReader(io.ErrUnexpectedEOF)), state.Calls{}},
	} {
		if got := readCalls(tt.metrics); !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}
