// Package hush keeps what Kustomize and Helm log, which can quote a Secret, out of the log.
package hush

import (
	"io"
	"log"
	"runtime"
	"strings"
	"sync"
)

var installing sync.Mutex

// Libraries puts a logFilter in front of the standard logger, again if the
// program has since redirected it.
func Libraries() {
	installing.Lock()
	defer installing.Unlock()
	if _, ok := log.Writer().(logFilter); !ok {
		log.SetOutput(logFilter{log.Writer()})
	}
}

// logFilter drops what the two log, and passes on the rest. Some bad input makes
// Kustomize call log.Fatal; the filter turns that into a panic, which ends the
// build instead of the process.
type logFilter struct{ next io.Writer }

func (f logFilter) Write(line []byte) (int, error) {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	fatal := false
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "log.") || strings.HasPrefix(frame.Function, "log/slog.")) {
		fatal = fatal || strings.HasPrefix(frame.Function, "log.Fatal")
		frame, more = frames.Next()
	}
	if !strings.HasPrefix(frame.Function, "sigs.k8s.io/kustomize/") && !strings.HasPrefix(frame.Function, "helm.sh/") {
		return f.next.Write(line)
	}
	if fatal {
		panic("gave up in " + frame.Function[strings.LastIndex(frame.Function, ".")+1:])
	}
	return len(line), nil
}
