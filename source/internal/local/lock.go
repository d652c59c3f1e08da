package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/upkeep-sh/upkeep/source/internal/branch"
)

const (
	lockMark = "locked by upkeep"
	lockPoll = 2 * time.Millisecond
	// git holds a lock for moments, unless an editor is open on a commit message.
	gitPatience    = 3 * time.Second
	upkeepPatience = 30 * time.Second
)

// A writer is the one upkeep that may change a repository at present.
//
// It holds a lock of the operating system's, which dies with its process. So
// any of git's lock files that bears upkeep's mark was left by a killed
// upkeep and can be cleared, with no guessing from ages or process IDs.
type writer struct {
	dir   string
	turn  *flock.Flock
	locks []string
}

func newWriter(ctx context.Context, dir string) (*writer, error) {
	wait, cancel := context.WithTimeout(ctx, upkeepPatience)
	defer cancel()
	w := &writer{dir: dir, turn: flock.New(filepath.Join(dir, "upkeep-writer"), flock.SetPermissions(0o666))}
	_, err := w.turn.TryLockContext(wait, lockPoll)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("%w waiting for another upkeep to finish writing to %s; check whether it is suspended", branch.ErrStalled, dir)
	}
	return w, err
}

// lock takes git's lock on a file, until close.
func (w *writer) lock(ctx context.Context, file string) error {
	name := file + ".lock"
	mark, err := w.temp([]byte(lockMark + "\n"))
	if err != nil {
		return err
	}
	defer os.Remove(mark)
	for deadline := time.Now().Add(gitPatience); time.Now().Before(deadline); {
		err := createMarked(name, mark)
		switch {
		case err == nil:
			w.locks = append(w.locks, name)
			return nil
		case errors.Is(err, fs.ErrNotExist): // git gc removes empty folders of refs
			err = os.MkdirAll(filepath.Dir(name), 0o777)
		case errors.Is(err, fs.ErrExist) && marked(file):
			err = os.Remove(name)
		case errors.Is(err, fs.ErrExist):
			time.Sleep(lockPoll)
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("%w waiting for %s; let the git command that holds it finish, or delete it if none is running", branch.ErrStalled, name)
}

// marked reports whether git's lock on the file is an upkeep's.
func marked(file string) bool { return readLine(file+".lock") == lockMark }

// createMarked links the lock into place, so that it never exists without its mark.
func createMarked(name, mark string) error {
	err := os.Link(mark, name)
	if err == nil || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Some shared folders have no hard links.
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(lockMark + "\n")
	if err = errors.Join(err, f.Close()); err != nil {
		os.Remove(name)
	}
	return err
}

// temp writes the writer's one temporary file.
func (w *writer) temp(data []byte) (string, error) {
	name := filepath.Join(w.dir, "upkeep-temp")
	os.Remove(name) // a killed upkeep may have left it linked to a lock
	return name, os.WriteFile(name, data, 0o666)
}

// replace gives a file new content at one stroke, and the modification time
// given unless that is zero.
func (w *writer) replace(file string, data []byte, modified time.Time) error {
	temp, err := w.temp(data)
	if err != nil {
		return err
	}
	if err := os.Chtimes(temp, time.Time{}, modified); err != nil {
		return err
	}
	return os.Rename(temp, file)
}

func (w *writer) close() {
	for _, name := range slices.Backward(w.locks) {
		os.Remove(name)
	}
	w.turn.Close()
}
