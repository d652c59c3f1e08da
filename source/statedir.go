package source

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	longestUnused = 30 * 24 * time.Hour
	memoSuffix    = ".history"
)

// cachePath names the folder of a branch's copy or, with a suffix, a file beside it.
// It is "" without a state directory.
func cachePath(stateDir string, repository fmt.Stringer, branch, suffix string) string {
	if stateDir == "" {
		return ""
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s", repository, branch))
	return filepath.Join(stateDir, "git", fmt.Sprintf("%x%s", key[:12], suffix))
}

// cacheName keeps forgetOthers from a person's files: --state-dir may be a home with a folder git.
var cacheName = regexp.MustCompile(`^[0-9a-f]{24}(\.history)?$`)

// forgetOthers marks a branch's copy as used, and deletes those beside it that
// have not been for long. A process that still uses one puts it back.
func forgetOthers(dir string) {
	if dir == "" {
		return
	}
	for _, ours := range []string{dir, dir + memoSuffix} {
		_ = os.Chtimes(ours, time.Time{}, time.Now())
	}
	entries, _ := os.ReadDir(filepath.Dir(dir))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && cacheName.MatchString(e.Name()) && time.Since(info.ModTime()) > longestUnused {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(dir), e.Name()))
		}
	}
}
