package print

import (
	"bytes"
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Recorder stands in for standard error, and writes nothing but lines of JSON.
// [Progress] and [Error] give it records with fields; any other line becomes a warning.
type Recorder struct {
	records *slog.Logger

	mu      sync.Mutex
	partial []byte
}

// NewRecorder returns a Recorder that writes to w.
func NewRecorder(w io.Writer) *Recorder {
	return &Recorder{records: slog.New(slog.NewJSONHandler(w, nil))}
}

// Write takes text from what knows nothing of records, such as a kubeconfig's exec plugin.
func (r *Recorder) Write(p []byte) (int, error) {
	const longest = 16 << 10
	r.mu.Lock()
	defer r.mu.Unlock()
	for piece := range bytes.Lines(p) {
		if r.partial = append(r.partial, piece...); piece[len(piece)-1] == '\n' || len(r.partial) >= longest {
			if line := strings.TrimSpace(string(r.partial)); line != "" {
				r.records.Warn(line)
			}
			r.partial = nil
		}
	}
	return len(p), nil
}

func (r *Recorder) tell(news format.Progress) {
	level, text, e := slog.LevelInfo, news.Text, news.Event
	if news.Kind == format.Happened {
		text = e.Sentence()
	}
	switch {
	case e.Result == format.Failed:
		level = slog.LevelError
	case e.Troubling() || news.Kind == format.Warning:
		level = slog.LevelWarn
	}
	var first format.Finding
	if len(e.Findings) > 0 {
		first = e.Findings[0]
	}
	fields := slices.DeleteFunc([]slog.Attr{
		slog.String("cluster", news.Cluster), slog.String("subject", string(news.Subject)),
		slog.String("from", e.From.String()), slog.String("to", e.To.String()),
		slog.String("result", string(e.Result)), slog.String("command", string(e.Command)),
		slog.String("reason", string(first.Reason)), slog.String("remedy", first.Remedy),
		slog.String("revision", e.Request.Revision), slog.String("requestedBy", e.Request.By),
	}, func(field slog.Attr) bool { return field.Value.String() == "" })
	if e.Number > 0 {
		fields = append(fields, slog.Int("event", e.Number))
	}
	r.records.LogAttrs(context.Background(), level, text, fields...)
}

// CaptureStderr takes in what libraries and a kubeconfig's exec plugins would
// print beside the records, until release.
func (r *Recorder) CaptureStderr() (release func()) {
	log.SetFlags(0)
	log.SetOutput(r)
	reader, writer, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	original, copied := os.Stderr, make(chan struct{})
	os.Stderr = writer
	go func() {
		defer close(copied)
		_, _ = io.Copy(r, io.MultiReader(reader, strings.NewReader("\n")))
	}()
	return func() {
		os.Stderr = original
		_ = writer.Close()
		select {
		case <-copied:
		case <-time.After(time.Second): // A plugin that hangs keeps the pipe open.
		}
	}
}
