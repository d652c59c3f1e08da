package print

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/upkeep-sh/upkeep/source/format"
)

// watch gives a Progress a window of that size, or none, and returns a function
// that lets time pass and says what has been printed since its last call.
func watch(t *testing.T, width, height int) (*Progress, func(time.Duration) string) {
	var out strings.Builder
	p := NewProgress(&out, "04:05")
	t.Cleanup(p.Close)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out.size = func() (int, int) { return width, height }
	return p, func(d time.Duration) string {
		time.Sleep(d) // on synctest's clock
		synctest.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		defer out.Reset()
		return out.String()
	}
}

func working(name, text string) format.Progress {
	return format.Progress{Cluster: "prod", Subject: format.ComponentSubject(name), Kind: format.Working, Text: text}
}

func TestWithoutAWindowOnlyWorkThatLastsGetsALine(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	synctest.Test(t, func(t *testing.T) {
		p, after := watch(t, 0, 0)
		p.Show(working("web", "applying"))
		p.Show(working("web", "waiting\x1b[2J\nfor a pod"))
		if got, want := after(time.Minute), "00:01 prod: waiting [2J for a pod\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestLiveLinesFitTheWindowAndAreErased(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	synctest.Test(t, func(t *testing.T) {
		p, after := watch(t, 32, 4)
		for _, name := range []string{"a", "b", "c", "d"} {
			p.Show(working(name, name+" waits for a very long time"))
		}
		const live = "    0s ⠙ prod: a waits for a v…\n    0s ⠙ prod: b waits for a v…\n  and 2 more\n"
		if got, want := after(100*time.Millisecond), live+ansi.CursorUp(3); got != want {
			t.Errorf("got %q, want %q", got, want)
		}

		for _, name := range []string{"a", "b", "c", "d"} {
			p.Show(format.Progress{Cluster: "prod", Subject: format.ComponentSubject(name), Kind: format.Idle})
		}
		p.Show(format.Progress{Cluster: "prod", Kind: format.Warning, Text: "cannot pull example.com/a-very-long-name:1.2.3 at all"})
		const stays = "00:00 prod: cannot pull\n      example.com/a-very-long-name:1.2.3\n      at all\n"
		if got, want := after(time.Minute), "\r"+ansi.EraseScreenBelow+stays; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
