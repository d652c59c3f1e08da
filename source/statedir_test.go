package source

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyCopiesThatAreLongUnusedAreForgotten(t *testing.T) {
	state, long := t.TempDir(), longestUnused+time.Hour
	ours, other, recent := strings.Repeat("a", 24), strings.Repeat("b", 24), strings.Repeat("c", 24)
	for name, unused := range map[string]time.Duration{
		ours: long, ours + ".history": long, other: long, other + ".history": long, recent: time.Hour, "my-project": long,
	} {
		dir := filepath.Join(state, name)
		if err := errors.Join(os.Mkdir(dir, 0o700), os.Chtimes(dir, time.Time{}, time.Now().Add(-unused))); err != nil {
			t.Fatal(err)
		}
	}
	forgetOthers(filepath.Join(state, ours))
	left, _ := filepath.Glob(filepath.Join(state, "*"))
	wantSame(t, "what is left", strings.ReplaceAll(strings.Join(left, " "), state+"/", ""), ours+" "+ours+".history "+recent+" my-project")
}
