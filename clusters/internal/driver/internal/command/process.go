//go:build unix

package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// makePrivate makes sure of a folder that only this user can enter.
func makePrivate(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid()) {
		return fmt.Errorf("%s is not a private folder of upkeep's user", dir)
	}
	return err
}

// hold takes a lock that lasts until every process that has the file is gone.
// Unlike a process ID, it cannot come to mean someone else.
func hold(name string) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func held(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// launch starts a supervisor in a session of its own, out of reach of the terminal's signals.
func launch(b brief, lock *os.File) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	supervisor := &exec.Cmd{
		Path: self, Args: []string{supervisorName}, ExtraFiles: []*os.File{lock},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	// By a pipe, so that the command's environment is neither on disk nor in a list of processes.
	pipe, err := supervisor.StdinPipe()
	if err == nil {
		err = supervisor.Start()
	}
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(pipe).Encode(b), pipe.Close())
	go func() { _ = supervisor.Wait() }() // Its word is in the folder.
	return err
}

func signalGroup(group int, signal syscall.Signal) (exists bool) {
	return group > 1 && syscall.Kill(-group, signal) == nil
}

func kill(group int) { signalGroup(group, syscall.SIGKILL) }
