package edit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Replacement is a regular file's text, as it was read and as it should be.
type Replacement struct {
	Path     string
	Old, New []byte
}

// Replace writes all of the files or none, and keeps their modes. A file is
// always whole; only a kill between two renames leaves some old and some new.
func Replace(files []Replacement) error {
	var staged []string
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp)
		}
	}()
	for _, f := range files {
		temp, err := stage(f.Path, f.New)
		if err != nil {
			return fmt.Errorf("cannot write %s, so no file was changed: %w", f.Path, err)
		}
		staged = append(staged, temp)
	}
	for _, f := range files {
		if now, err := os.ReadFile(f.Path); err != nil || !bytes.Equal(now, f.Old) {
			return fmt.Errorf("something else has just edited %s, so no file was changed; try again", f.Path)
		}
	}
	for i, f := range files {
		if err := os.Rename(staged[i], f.Path); err != nil {
			return errors.Join(fmt.Errorf("cannot replace %s: %w", f.Path, err), restore(files[:i]))
		}
	}
	return nil
}

func restore(files []Replacement) error {
	var errs []error
	for _, f := range files {
		temp, err := stage(f.Path, f.Old)
		if err == nil {
			err = os.Rename(temp, f.Path)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s is edited, and could not be put back: %w", f.Path, err))
		}
	}
	return errors.Join(errs...)
}

// stage writes data beside a file. The name is hidden, so that one which a kill
// leaves behind is not taken for a cluster's.
func stage(path string, data []byte) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".upkeep-*")
	if err != nil {
		return "", err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err != nil {
		_ = os.Remove(temp.Name())
	}
	return temp.Name(), err
}
