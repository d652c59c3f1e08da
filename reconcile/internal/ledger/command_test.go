package ledger

import (
	"fmt"
	"slices"
	"testing"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

func TestCommandsAreNumberedOnceByThePassThatHearsThem(t *testing.T) {
	asked := OpenForCommand(state.Journal{Progress: state.Progress{To: v2}}, noon)
	asked.Resume("admin", "")
	asked.Suspend("admin", "errors")
	asked.Suspend("someone else", "")
	asked.Resume("admin", "")

	const pushed = 300 // more than a journal keeps
	d := Open(asked.Journal, pushed, false, noon)
	var got []string
	for _, e := range d.Events {
		got = append(got, fmt.Sprint(e.Number, " ", e.Headline(), " by ", e.Request.By))
	}
	if want := []string{"301 paused by admin", "302 resumed by admin"}; !slices.Equal(got, want) {
		t.Errorf("events are %q, want %q", got, want)
	}
	if d.Progress.Done != 0 {
		t.Errorf("%d commands count as steps of the journey", d.Progress.Done)
	}
	if Open(d.Journal, pushed, false, noon).Changed {
		t.Error("the next pass hears them again")
	}
}
