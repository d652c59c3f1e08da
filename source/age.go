package source

import (
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const longestUnused = 30 * 24 * time.Hour

// cacheName keeps forgetOthers from a person's files: --state-dir may be a home with a folder git.
var cacheName = regexp.MustCompile(`^[0-9a-f]{24}(\.history)?$`)

// forgetOthers marks a branch's copy as used, and deletes those beside it that
// have not been for long. A process that still uses one puts it back.
func forgetOthers(dir string) {
	if dir == "" {
		return
	}
	for _, ours := range []string{dir, dir + ".history"} {
		_ = os.Chtimes(ours, time.Time{}, time.Now())
	}
	entries, _ := os.ReadDir(filepath.Dir(dir))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && cacheName.MatchString(e.Name()) && time.Since(info.ModTime()) > longestUnused {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(dir), e.Name()))
		}
	}
}
