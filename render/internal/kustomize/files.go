package kustomize

import (
	"io/fs"
	"path"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Files is all that a build can read, by absolute path.
type Files struct {
	Content map[string][]byte
	Folders map[string]string // a folder as it is referred to, and with its links resolved
}

// fileSystem serves Files. Kustomize's own in-memory file system has no links
// and refuses many legal names.
type fileSystem struct {
	filesys.FileSystem // empty; a build calls only the two methods below
	files              Files
}

func (f fileSystem) ReadFile(name string) ([]byte, error) {
	content, ok := f.files.Content[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return content, nil
}

func (f fileSystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	dir, ok := f.files.Folders[path.Clean(name)]
	if !ok {
		return "", "", fs.ErrNotExist
	}
	return filesys.ConfirmedDir(dir), "", nil
}
