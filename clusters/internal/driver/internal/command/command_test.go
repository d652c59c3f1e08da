//go:build unix

package command

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

var files = fstest.MapFS{
	"infra/up.sh": {Data: []byte("#!/bin/sh\ncat link\n"), Mode: 0o755},
	"infra/link":  {Data: []byte("../version"), Mode: fs.ModeSymlink},
	"version":     {Data: []byte("1.34.3")},
}

// TestMain can also play an upkeep that dies as soon as it has started a command.
func TestMain(m *testing.M) {
	if f := Folder(os.Getenv("START_AND_DIE")); f != "" {
		if f.Start(script("sleep 600 & echo started; trap '' TERM; sleep 600", 5*time.Second), nil) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func script(text string, timeout time.Duration) Order {
	return Order{Args: []string{"sh", "-c", text}, Deadline: time.Now().Add(timeout)}
}

func newFolder(t *testing.T) Folder {
	t.Helper()
	f := Folder(filepath.Join(t.TempDir(), "command"))
	t.Cleanup(func() { awaitQuiet(t, f) })
	return f
}

// awaitQuiet waits until the supervisor and all that the command started have gone.
func awaitQuiet(t *testing.T, f Folder) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); held(f.file("lock")); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("a process still holds the lock")
		}
	}
}

func finish(t *testing.T, f Folder, order Order) End {
	t.Helper()
	if err := f.Start(order, files); err != nil {
		t.Fatal(err)
	}
	end, err := f.Wait(t.Context(), order.Deadline, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	return end
}

func TestEnds(t *testing.T) {
	sh := func(text string) []string { return []string{"sh", "-c", text} }
	tests := []struct {
		name  string
		order Order
		want  End
	}{
		{"no shell reads the arguments", Order{Args: []string{"echo", "$HOME; *"}}, End{Succeeded, "", "$HOME; *"}},
		{"no input, and an empty folder", Order{Args: sh("cat; ls -A")}, End{Succeeded, "", ""}},
		{"a committed program runs in its dir", Order{Args: []string{"./up.sh"}, Dir: "infra"}, End{Succeeded, "", "1.34.3"}},
		{"env does not change the lookup", Order{Args: sh("echo $PATH"), Env: map[string]string{"PATH": "/nowhere"}}, End{Succeeded, "", "/nowhere"}},
		{"a failure has its code and masked output", Order{Args: sh("echo refused $API_TOKEN >&2; exit 3"), Env: map[string]string{"API_TOKEN": "hunter2"}},
			End{Failed, "exit status 3", "refused ***"}},
		{"a dead supervisor loses the exit", Order{Args: sh("kill -KILL $PPID")}, End{How: Lost}},
		{"a stopped supervisor is no failure of the command", Order{Args: sh("kill -TERM $PPID; exec sleep 600")}, End{How: Lost}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f := newFolder(t)
			tt.order.Deadline = time.Now().Add(time.Minute)
			if got := finish(t, f, tt.order); got != tt.want {
				t.Errorf("end = %+v, want %+v", got, tt.want)
			}
			awaitQuiet(t, f)
			if _, err := os.Stat(f.file("checkout")); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the checkout is left: %v", err)
			}
		})
	}
}

func TestBadOrders(t *testing.T) {
	for want, order := range map[string]Order{
		"not found in $PATH": {Args: []string{"no-such-program"}},
		"needs dir":          {Args: []string{"./up.sh"}},
		"open missing":       {Args: []string{"true"}, Dir: "missing"},
		"open ../up.sh":      {Args: []string{"../../up.sh"}, Dir: "infra"},
	} {
		f := newFolder(t)
		if err := f.Start(order, files); err == nil || !strings.Contains(err.Error(), want) || f.Exists() {
			t.Errorf("Start(%v) = %v, folder left: %t; want %q and none", order.Args, err, f.Exists(), want)
		}
	}
}

func TestSuccessorTakesTheExit(t *testing.T) {
	f, dir := newFolder(t), t.TempDir()
	order := script(`echo run >>"$DIR/runs"; echo waiting; until [ -e "$DIR/go" ]; do sleep 0.05; done; cat "$DIR/runs"; exit 7`, time.Minute)
	order.Env = map[string]string{"DIR": dir}
	if err := f.Start(order, nil); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if end, err := f.Wait(ctx, order.Deadline, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("Wait() = %+v, %v; want it cut short", end, err)
	}
	if err := errors.Join(f.Start(order, nil), os.WriteFile(filepath.Join(dir, "go"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	want := End{Failed, "exit status 7", "waiting\nrun"}
	if end, err := f.Wait(t.Context(), order.Deadline, func(string) {}); err != nil || end != want {
		t.Errorf("Wait() = %+v, %v; want %+v", end, err, want)
	}
}

func TestDeadlineOutlivesUpkeep(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	upkeep := exec.Command(os.Args[0])
	upkeep.Env = append(os.Environ(), "START_AND_DIE="+string(f))
	if out, err := upkeep.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	awaitQuiet(t, f)
	want := End{How: TimedOut, Output: "started"}
	if end, err := f.Wait(t.Context(), time.Now(), func(string) {}); err != nil || end != want {
		t.Errorf("Wait() = %+v, %v; want %+v", end, err, want)
	}
}

func TestOrphanIsOverBeforeItIsLost(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	order := script(`until [ -e ../group ]; do sleep 0.05; done; kill -KILL $PPID; exec sleep 600`, 5*time.Second)
	if end := finish(t, f, order); end.How != Lost {
		t.Errorf("end = %+v, want it lost", end)
	}
	awaitQuiet(t, f)
}

func TestOldFoldersAreSwept(t *testing.T) {
	old := newFolder(t)
	recent, next := old+"-recent", old+"-next"
	for _, f := range []Folder{old, recent} {
		finish(t, f, script("true", time.Minute))
		awaitQuiet(t, f)
	}
	if err := os.Chtimes(old.file("seen"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	finish(t, next, script("true", time.Minute))
	awaitQuiet(t, next)
	if old.Exists() || !recent.Exists() {
		t.Errorf("old exists: %t, recent exists: %t; want only the recent one", old.Exists(), recent.Exists())
	}
}

func TestSharedFolderIsRefused(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	f, err := Locate("0123456789abcdef", "one")
	if other, _ := Locate("0123456789abcdef", "another"); err != nil || f == other {
		t.Fatalf("Locate() = %s, %v, and %s for another cluster", f, err, other)
	}
	if err := os.Chmod(filepath.Dir(string(f)), 0o777); err != nil {
		t.Fatal(err)
	}
	if _, err := Locate("0123456789abcdef", "one"); err == nil {
		t.Error("a folder that anyone can write to was accepted")
	}
}
