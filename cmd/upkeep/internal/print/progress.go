package print

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Progress prints events as they happen. On a terminal the work under way
// stays below them, redrawn in place; elsewhere it gets a line when it lasts.
type Progress struct {
	raw, out io.Writer
	terminal *os.File // nil if there is none
	layout   string

	mu      sync.Mutex
	work    []*task
	drawn   int
	stop    chan struct{}
	ticking sync.WaitGroup
}

type task struct {
	cluster        string
	subject        format.Subject
	text, printed  string
	began, changed time.Time
}

// NewProgress starts printing to w, with times in the given layout.
func NewProgress(w io.Writer, layout string) *Progress {
	p := &Progress{raw: w, out: styled(w), layout: layout, stop: make(chan struct{})}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal = file
	}
	p.ticking.Go(func() {
		tick := time.NewTicker(100 * time.Millisecond)
		defer tick.Stop()
		for {
			select {
			case <-p.stop:
				return
			case <-tick.C:
				p.mu.Lock()
				p.refresh("")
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
	case format.Happened:
		p.refresh(p.event(news.Cluster, news.Event))
	case format.Notice:
		p.refresh(p.line(news.Cluster, as(plain, news.Text)))
	case format.Warning:
		p.refresh(p.line(news.Cluster, as(uneasy, news.Text)))
	}
}

// Close clears what is drawn in place.
func (p *Progress) Close() {
	close(p.stop)
	p.ticking.Wait()
	p.work = nil
	p.refresh("")
}

func (p *Progress) event(cluster string, e format.Event) string {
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
	return p.line(cluster, text)
}

func (p *Progress) line(cluster, text string) string {
	if cluster != "" {
		text = as(strong, cluster) + ": " + text
	}
	return faint.Render(time.Now().Format(p.layout)) + " " + text + "\n"
}

// refresh prints lines that stay, and then the work under way.
func (p *Progress) refresh(lines string) {
	if p.terminal == nil {
		for _, t := range p.work {
			if t.printed != t.text && time.Since(t.changed) > time.Second {
				t.printed, lines = t.text, lines+p.line(t.cluster, as(plain, t.text))
			}
		}
	} else {
		if p.drawn > 0 {
			fmt.Fprint(p.raw, ansi.CursorUp(p.drawn)+ansi.EraseScreenBelow)
		}
		live := p.live()
		p.drawn, lines = len(live), lines+strings.Join(live, "")
	}
	if lines != "" {
		fmt.Fprint(p.out, lines)
	}
}

// live fits the work under way into the window: a line that wrapped or
// scrolled away could not be erased.
func (p *Progress) live() []string {
	width, height, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spinner := busy.Render(string(frames[time.Now().UnixMilli()/100%int64(len(frames))]))
	var lines []string
	for i, t := range p.work {
		if i >= height/2 {
			return append(lines, faint.Render(fmt.Sprintf("  and %d more", len(p.work)-i))+"\n")
		}
		elapsed := faint.Render(fmt.Sprintf("%6s", time.Since(t.began).Truncate(time.Second)))
		line := fmt.Sprintf("%s %s %s: %s", elapsed, spinner, as(strong, t.cluster), as(plain, t.text))
		lines = append(lines, ansi.Truncate(line, width-1, "…")+"\n")
	}
	return lines
}
