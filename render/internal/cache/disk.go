package cache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const (
	blockSize     = 4096      // the least that a file takes up
	staleUse      = time.Hour // how far a file's time may lag behind its last use
	longestUnused = 30 * 24 * time.Hour
)

// ourFile keeps trim from a person's files, should the folder be theirs too.
var ourFile = regexp.MustCompile(`^([0-9a-f]{64}|new-\d+)$`)

// A Disk keeps values in a private folder that several processes may share.
// Whatever goes wrong with it is a miss. A nil Disk keeps nothing.
type Disk struct {
	dir   string
	build string
	limit int64

	mu   sync.Mutex
	room int64 // bytes that may be written before the folder is measured again
}

// NewDisk returns a Disk of about limit bytes, which finds only what the same
// build of this program wrote.
func NewDisk(dir string, limit int64) *Disk {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	// Versions alone do not tell two builds of an edited checkout apart.
	file, err := os.Stat(program)
	if err != nil {
		return nil
	}
	modules, _ := debug.ReadBuildInfo()
	return &Disk{dir: dir, limit: limit, build: fmt.Sprint(modules, file.Size(), file.ModTime().UnixNano())}
}

func (d *Disk) path(key string) string {
	return filepath.Join(d.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(d.build+"\x00"+key))))
}

// checksum covers the name too, so that a file cannot stand in for another.
func checksum(path string, value []byte) []byte {
	h := sha256.New()
	h.Write([]byte(filepath.Base(path)))
	h.Write(value)
	return h.Sum(nil)
}

func (d *Disk) get(key string) ([]byte, bool) {
	if d == nil {
		return nil, false
	}
	path := d.path(key)
	content, err := os.ReadFile(path)
	if err != nil || len(content) < sha256.Size {
		return nil, false
	}
	sum, value := content[:sha256.Size], content[sha256.Size:]
	if !bytes.Equal(sum, checksum(path, value)) {
		return nil, false
	}
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > staleUse {
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
	return value, true
}

func (d *Disk) put(key string, value []byte) {
	if d == nil || os.MkdirAll(d.dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(d.dir, "new-") // mode 0600
	if err != nil {
		return
	}
	path := d.path(key)
	_, err = file.Write(append(checksum(path, value), value...))
	if file.Close() != nil || err != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.room -= int64(len(value)) + blockSize; d.room < 0 {
		d.room = d.limit / 8
		d.trim(d.limit - d.room)
	}
}

func (d *Disk) remove(key string) {
	if d != nil {
		_ = os.Remove(d.path(key))
	}
}

// trim deletes the files unused for longest, until the rest fit in size, and any unused for too long.
func (d *Disk) trim(size int64) {
	entries, _ := os.ReadDir(d.dir)
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && ourFile.MatchString(e.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, f := range files {
		if size -= f.Size() + blockSize; size < 0 || time.Since(f.ModTime()) > longestUnused {
			_ = os.Remove(filepath.Join(d.dir, f.Name()))
		}
	}
}
