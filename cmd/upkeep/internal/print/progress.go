package print

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/upkeep-sh/upkeep/cmd/upkeep/internal/print/workflow"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A Progress prints events as they happen. On a terminal the work under way
// stays below them, redrawn in place; elsewhere it gets a line when it lasts.
type Progress struct {
	raw    io.Writer
	out    screen // writes to pending
	layout string

	mu      sync.Mutex
	work    []*task
	pending strings.Builder
	drawn   bool
	stop    chan struct{}
	ticking sync.WaitGroup
}

type task struct {
	cluster        string
	subject        format.Subject
	text, printed  string
	began, changed time.Time
}

// NewProgress starts printing to w, with times in the given layout. To a [Recorder] it prints records.
func NewProgress(w io.Writer, layout string) *Progress {
	p := &Progress{raw: w, out: styled(w), layout: layout, stop: make(chan struct{})}
	p.out.Forward = workflow.Inert(&p.pending)
	p.ticking.Go(func() {
		tick := time.NewTicker(100 * time.Millisecond)
		defer tick.Stop()
		for {
			select {
			case <-p.stop:
				return
			case <-tick.C:
				p.mu.Lock()
				p.refresh()
				p.mu.Unlock()
			}
		}
	})
	return p
}

// Show takes a piece of news. It is safe for concurrent use.
func (p *Progress) Show(news format.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	same := func(t *task) bool { return t.cluster == news.Cluster && t.subject == news.Subject }
	switch news.Kind {
	case format.Working:
		if i := slices.IndexFunc(p.work, same); i < 0 {
			p.work = append(p.work, &task{cluster: news.Cluster, subject: news.Subject, text: news.Text, began: time.Now(), changed: time.Now()})
		} else if t := p.work[i]; t.text != news.Text {
			t.text, t.changed = news.Text, time.Now()
		}
	case format.Idle:
		p.work = slices.DeleteFunc(p.work, same)
	case format.Happened, format.Notice, format.Warning:
		p.line(news)
	}
	if p.pending.Len() > 0 {
		p.refresh()
	}
}

// Close clears what is drawn in place.
func (p *Progress) Close() {
	close(p.stop)
	p.ticking.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.work = nil
	p.refresh()
}

func event(e format.Event) string {
	style := good
	switch e.Result {
	case format.Failed, format.Blocked:
		style = bad
	case format.Started:
		style = busy
	case format.RolledBack, format.DriftCorrected:
		style = uneasy
	}
	text := as(style, e.Headline())
	for _, f := range e.Findings {
		text += ": " + as(plain, f.Message)
	}
	return text
}

// line adds a line that stays.
func (p *Progress) line(news format.Progress) {
	if log, ok := p.raw.(*Recorder); ok {
		log.tell(news)
		return
	}
	text := as(plain, news.Text)
	switch news.Kind {
	case format.Happened:
		text = event(news.Event)
	case format.Warning:
		text = as(uneasy, news.Text)
	}
	if news.Cluster != "" {
		text = as(strong, news.Cluster) + ": " + text
	}
	p.out.say(faint.Render(time.Now().Format(p.layout))+" ", text)
}

// refresh prints the new lines and then the work under way, in one write so that
// nothing flickers. The cursor rests above that work: counting rows back from
// below it would go wrong whenever a resized window rewrapped them.
func (p *Progress) refresh() {
	var before, after string
	if p.drawn {
		before = "\r" + ansi.EraseScreenBelow
	}
	if width, height := p.out.size(); width > 0 {
		live := p.live(width, height)
		fmt.Fprint(p.out, strings.Join(live, ""))
		if p.drawn = len(live) > 0; p.drawn {
			after = ansi.CursorUp(len(live))
		}
	} else {
		for _, t := range p.work {
			if t.printed != t.text && time.Since(t.changed) > time.Second {
				t.printed = t.text
				p.line(format.Progress{Cluster: t.cluster, Subject: t.subject, Kind: format.Working, Text: t.text})
			}
		}
	}
	if frame := before + p.pending.String() + after; frame != "" {
		fmt.Fprint(p.raw, frame)
	}
	p.pending.Reset()
}

// live fits the work under way into the window: a line that wrapped or
// scrolled away could not be erased.
func (p *Progress) live(width, height int) []string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spinner := busy.Render(string(frames[time.Now().UnixMilli()/100%int64(len(frames))]))
	var lines []string
	for i, t := range p.work {
		if i >= height/2 {
			return append(lines, faint.Render(ansi.Truncate(fmt.Sprintf("  and %d more", len(p.work)-i), width-1, "…"))+"\n")
		}
		elapsed := faint.Render(fmt.Sprintf("%6s", time.Since(t.began).Truncate(time.Second)))
		line := fmt.Sprintf("%s %s %s: %s", elapsed, spinner, as(strong, t.cluster), as(plain, t.text))
		lines = append(lines, ansi.Truncate(line, width-1, "…")+"\n")
	}
	return lines
}
