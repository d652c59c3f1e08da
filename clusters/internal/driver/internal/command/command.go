// Package command runs a driver's command so that it outlives upkeep, but not
// its deadline.
//
// Start at [Folder.Start]. The running program is started again as a supervisor,
// which shares nothing with upkeep but a folder:
//
//	lock      held for as long as the supervisor or the command lives
//	group     the command's process group
//	output    the end of what it has printed, with secrets masked
//	end       how it ended
//	seen      there once upkeep has read that
//	checkout  its working files, while it runs
package command

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// A folder is kept for a successor, briefly if its end has been seen once.
	keepSeen, keepUnseen = 10 * time.Minute, 7 * 24 * time.Hour
	// overdue is how long after its deadline a supervisor is given up on.
	overdue = 5 * time.Second
)

// An Order is a command to run.
type Order struct {
	Args []string `json:"args"`
	// Env is added to upkeep's own environment.
	Env map[string]string `json:"env,omitempty"`
	// Dir is its folder in a checkout. If it is empty, there is no checkout.
	Dir      string    `json:"dir,omitempty"`
	Deadline time.Time `json:"deadline"`
}

// How is the way in which a command ended.
type How string

// The ways.
const (
	Succeeded How = "Succeeded"
	Failed    How = "Failed"
	TimedOut  How = "TimedOut"
	Unstarted How = "Unstarted"
	// Lost means that it was stopped from outside, or that nobody saw it end.
	Lost How = "Lost"
)

// An End is what became of a command.
type End struct {
	How    How    `json:"how"`
	Detail string `json:"detail,omitempty"`
	Output string `json:"-"`
}

// A Folder is the place of one command.
type Folder string

// Locate returns the folder for a task of a cluster, whether or not it exists.
func Locate(id, cluster string) (Folder, error) {
	// The name is known in advance, so it may have been taken by another user.
	root, err := filepath.Abs(filepath.Join(os.TempDir(), fmt.Sprint("upkeep-commands-", os.Getuid())))
	if err == nil {
		err = makePrivate(root)
	}
	digest := sha256.Sum256([]byte(cluster))
	return Folder(filepath.Join(root, fmt.Sprintf("%s-%x", filepath.Base(id), digest[:4]))), err
}

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

func (f Folder) read(name string) string {
	content, _ := os.ReadFile(f.file(name)) // What is not there is empty.
	return string(content)
}

// write never shows a reader half a file.
func (f Folder) write(name string, content []byte) error {
	if err := os.WriteFile(f.file(name+".new"), content, 0o600); err != nil {
		return err
	}
	return os.Rename(f.file(name+".new"), f.file(name))
}

// Exists reports whether the command was begun on this machine.
func (f Folder) Exists() bool {
	_, err := os.Stat(string(f))
	return err == nil
}

// Start starts the command, in a checkout of files if it has a Dir. If the
// folder's command is still running, it does nothing.
func (f Folder) Start(order Order, files fs.FS) (err error) {
	if f.read("end") == "" && held(f.file("lock")) {
		return nil
	}
	sweep(filepath.Dir(string(f)))
	if err := errors.Join(os.RemoveAll(string(f)), os.Mkdir(string(f), 0o700)); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(string(f))
		}
	}()
	lock, err := hold(f.file("lock"))
	if err != nil {
		return err
	}
	defer lock.Close() // The supervisor has inherited it by then.

	b := brief{Order: order, Folder: f}
	if b.Dir, b.Program, err = f.prepare(order, files); err != nil {
		return err
	}
	return launch(b, lock)
}

// prepare makes the command's working folder, and finds its program.
func (f Folder) prepare(order Order, files fs.FS) (dir, program string, err error) {
	checkout, program := f.file("checkout"), order.Args[0]
	committed := strings.Contains(program, "/") && !filepath.IsAbs(program)
	switch {
	case order.Dir == "" && committed:
		return "", "", errors.New("a program in the repository needs dir to be set")
	case order.Dir == "":
		err = os.Mkdir(checkout, 0o700)
	case files == nil:
		return "", "", errors.New("the commit that it is to run in is not available")
	default:
		// Asked of the commit, which lets neither ".." nor a symlink lead out of it.
		if _, err = fs.ReadDir(files, path.Clean(order.Dir)); err == nil && committed {
			_, err = fs.Stat(files, path.Join(order.Dir, program))
		}
		if err == nil {
			err = os.CopyFS(checkout, files)
		}
	}
	if err != nil {
		return "", "", err
	}
	if dir = filepath.Join(checkout, order.Dir); committed {
		return dir, program, nil
	}
	program, err = exec.LookPath(program)
	return dir, program, err
}

// Wait returns the command's end, and meanwhile tells progress its latest line.
// When ctx ends first, the command goes on.
func (f Folder) Wait(ctx context.Context, deadline time.Time, progress func(line string)) (End, error) {
	end := End{How: Lost}
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		alive := held(f.file("lock")) // before the end is read, which is written before the lock is let go
		if json.Unmarshal([]byte(f.read("end")), &end) == nil || !alive {
			break
		}
		if time.Since(deadline) > overdue {
			// The supervisor was killed, and its command was not.
			if group, err := strconv.Atoi(f.read("group")); err == nil {
				kill(group)
				break
			} else if f.stale("lock", time.Minute) {
				break
			}
		}
		if output := f.read("output"); output != "" {
			progress(output[strings.LastIndexByte(output, '\n')+1:])
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return End{}, ctx.Err()
		}
	}
	end.Output = f.read("output")
	// Failing here only leaves more to sweep.
	_ = f.write("seen", nil)
	_ = os.RemoveAll(f.file("checkout"))
	return end, nil
}

func (f Folder) stale(name string, age time.Duration) bool {
	info, err := os.Stat(f.file(name))
	return err == nil && time.Since(info.ModTime()) > age
}

// sweep removes what earlier commands have left and nobody will ask for.
func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		switch f := Folder(filepath.Join(root, entry.Name())); {
		case held(f.file("lock")):
		case f.stale("seen", keepSeen), f.stale(".", keepUnseen):
			_ = os.RemoveAll(string(f))
		case f.stale("lock", time.Minute):
			_ = os.RemoveAll(f.file("checkout"))
		}
	}
}

// A brief is what a supervisor is told. Its Dir is a real path. The JSON must not
// change: once upkeep's file has been replaced, the supervisor is another release.
type brief struct {
	Order
	Folder  Folder `json:"folder"`
	Program string `json:"program"`
}
