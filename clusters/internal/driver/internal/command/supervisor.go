//go:build unix

package command

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/driver/internal/output"
)

const (
	// supervisorName is the program name by which a supervisor knows itself.
	supervisorName = "upkeep-supervisor"
	// notice is the longest warning before the kill, for a tool to release its locks.
	notice = 10 * time.Second
	// window is how much output is kept for masking; only its end is shown.
	window = 32 << 10
)

// Here and not in main, so that any program which can start a command can supervise one.
func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		return
	}
	var b brief
	if json.NewDecoder(os.Stdin).Decode(&b) != nil {
		os.Exit(2)
	}
	supervise(b, os.NewFile(3, "lock"))
	os.Exit(0)
}

func supervise(b brief, lock *os.File) {
	cmd := &exec.Cmd{
		Path: b.Program, Args: b.Args, Dir: b.Dir, ExtraFiles: []*os.File{lock},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		WaitDelay:   time.Second, // for a child in the background, which keeps the output open
	}
	cmd.Env = cmd.Environ()
	for name, value := range b.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	printed := &transcript{folder: b.Folder, env: append(os.Environ(), cmd.Env...)}
	cmd.Stdout, cmd.Stderr = printed, printed

	end := run(cmd, b, printed)
	printed.save()
	// If these fail, the command counts as lost and its checkout is swept.
	encoded, _ := json.Marshal(end)
	_ = b.Folder.write("end", encoded)
	if cmd.Process != nil {
		for signalGroup(cmd.Process.Pid, 0) {
			if time.Now().After(b.Deadline) {
				kill(cmd.Process.Pid)
				break
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	if b.Folder.is(lock) {
		_ = os.RemoveAll(b.Folder.file("checkout"))
	}
}

// is reports whether the folder is still the one with this lock, and not that of a later run.
func (f Folder) is(lock *os.File) bool {
	ours, _ := lock.Stat()
	theirs, _ := os.Stat(f.file("lock"))
	return os.SameFile(ours, theirs)
}

func run(cmd *exec.Cmd, b brief, printed *transcript) End {
	stopped := make(chan os.Signal, 1)
	signal.Notify(stopped, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	left := time.Until(b.Deadline)
	if left <= 0 {
		return End{How: TimedOut}
	}
	if err := cmd.Start(); err != nil {
		return End{How: Unstarted, Detail: err.Error()}
	}
	group := cmd.Process.Pid
	_ = b.Folder.write("group", []byte(strconv.Itoa(group))) // needed only if this process is killed
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	warning, deadline, tick := time.After(left-min(notice, left/10)), time.After(left), time.Tick(time.Second)
	var cut How
	for {
		select {
		case <-tick:
			if printed.save(); time.Now().After(b.Deadline) {
				cut = TimedOut // Timers stand still while a machine sleeps.
				kill(group)
			}
		case <-stopped:
			cut = Lost
			signalGroup(group, syscall.SIGTERM)
		case <-warning:
			cut = TimedOut
			signalGroup(group, syscall.SIGTERM)
		case <-deadline:
			kill(group)
		case err := <-exited:
			switch {
			case cut != "":
				// Even with code 0, which some tools give for stopping tidily halfway.
				kill(group)
				return End{How: cut}
			case err == nil, errors.Is(err, exec.ErrWaitDelay):
				return End{How: Succeeded}
			}
			return End{How: Failed, Detail: err.Error()}
		}
	}
}

// A transcript keeps the end of a command's output. Nothing unmasked reaches the disk.
type transcript struct {
	folder Folder
	env    []string

	mu      sync.Mutex
	text    []byte
	unsaved bool
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.unsaved = append(t.text, p...), true
	t.text = t.text[max(len(t.text)-window, 0):]
	return len(p), nil
}

func (t *transcript) save() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unsaved {
		t.unsaved = t.folder.write("output", []byte(output.Tail(string(t.text), t.env))) != nil
	}
}
