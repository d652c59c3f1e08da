package observe

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

const (
	// callsInterval is long because /metrics runs to megabytes, and cannot be filtered.
	callsInterval = 10 * time.Minute
	callsTimeout  = 15 * time.Second
)

// A Meter reads which deprecated APIs have been called. Its zero value is ready for use.
type Meter struct {
	mu     sync.Mutex
	last   state.Calls
	read   time.Time
	server format.Version
}

// Calls asks an API server, unless one of that version was asked lately. Whatever
// goes wrong, the answer is only that the calls are not known.
func (m *Meter) Calls(ctx context.Context, client *kube.Client, server format.Version) state.Calls {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server == server && time.Since(m.read) < callsInterval {
		return m.last
	}
	ctx, cancel := context.WithTimeout(ctx, callsTimeout)
	defer cancel()
	m.last, m.read, m.server = state.Calls{}, time.Now(), server
	if metrics, err := client.Discovery.RESTClient().Get().AbsPath("/metrics").MaxRetries(0).Stream(ctx); err == nil {
		defer metrics.Close()
		m.last = readCalls(metrics)
	}
	return m.last
}

var metricLabel = regexp.MustCompile(`(\w+)="([\w.-]*)"`)

func readCalls(metrics io.Reader) (calls state.Calls) {
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		// A proxy may answer with a page, or metrics, of its own.
		calls.Known = calls.Known || bytes.HasPrefix(lines.Bytes(), []byte("apiserver_"))
		if !bytes.HasPrefix(lines.Bytes(), []byte("apiserver_requested_deprecated_apis{")) {
			continue
		}
		labels := map[string]string{}
		for _, label := range metricLabel.FindAllStringSubmatch(lines.Text(), -1) {
			labels[label[1]] = label[2]
		}
		removed, err := format.ParseVersion(labels["removed_release"])
		call := state.Call{APIVersion: path.Join(labels["group"], labels["version"]), Resource: labels["resource"], Removed: removed}
		if err == nil && !slices.Contains(calls.APIs, call) {
			calls.APIs = append(calls.APIs, call)
		}
	}
	if lines.Err() != nil {
		return state.Calls{}
	}
	return calls
}
