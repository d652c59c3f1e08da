package cache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMemoryDropsWhatWasUsedLongestAgo(t *testing.T) {
	s := NewStore[string](nil, 2*(overhead+10))
	s.Put("a", "1", true)
	s.Put("b", "2", true)
	s.Get("a")
	s.Put("c", "3", true)
	for key, want := range map[string]string{"a": "1", "b": "", "c": "3"} {
		if got, ok := s.Get(key); got != want || ok != (want != "") {
			t.Errorf("Get(%s) = %q, %t; want %q", key, got, ok, want)
		}
	}
}

func TestDiskStaysWithinItsLimit(t *testing.T) {
	const limit = 200_000
	dir, value := t.TempDir(), []byte(strings.Repeat("x", 10_000))
	d := NewDisk(dir, limit)
	for i := range 100 {
		key := fmt.Sprint(i)
		d.put(key, value)
		if _, ok := d.get(key); !ok {
			t.Fatalf("value %d was dropped at once", i)
		}
		if err := os.Chtimes(d.path(key), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Minute)); err != nil {
			t.Fatal(err)
		}
		if files, _ := os.ReadDir(dir); len(files)*len(value) > limit {
			t.Fatalf("%d files after %d values", len(files), i+1)
		}
	}
}

func TestAnotherBuildFindsNothing(t *testing.T) {
	dir := t.TempDir()
	ours, theirs := NewDisk(dir, 1<<20), NewDisk(dir, 1<<20)
	ours.put("key", []byte("value"))
	_, sameBuild := theirs.get("key")
	theirs.build += "+1"
	if _, otherBuild := theirs.get("key"); !sameBuild || otherBuild {
		t.Errorf("found by the same build: %t, by another: %t", sameBuild, otherBuild)
	}
}

func TestWhatGoesUnusedAgesOutOfMemoryAndDisk(t *testing.T) {
	s := NewStore[string](NewDisk(t.TempDir(), 1<<20), 1<<20)
	s.Put("old", "1", true)
	s.Put("used", "2", true)
	s.Age(2)
	s.Put("young", "3", true)
	s.Get("used")
	s.Age(2)
	s.Age(2)
	for key, want := range map[string]bool{"old": false, "used": true, "young": true} {
		if _, ok := s.Get(key); ok != want {
			t.Errorf("%s is there: %t, want %t", key, ok, want)
		}
	}
}

func TestANewProcessDeletesOnlyOurFilesOfLongAgo(t *testing.T) {
	dir := t.TempDir()
	d, theirs := NewDisk(dir, 1<<20), filepath.Join(dir, "notes.txt")
	d.put("recent", nil)
	for _, file := range []string{d.path("old"), theirs} {
		if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Chtimes(file, time.Time{}, time.Now().Add(-longestUnused-time.Hour))); err != nil {
			t.Fatal(err)
		}
	}
	NewDisk(dir, 1<<20).put("new", nil)
	for file, want := range map[string]bool{d.path("old"): false, d.path("recent"): true, theirs: true} {
		if _, err := os.Stat(file); (err == nil) != want {
			t.Errorf("%s: %v, want it there: %t", file, err, want)
		}
	}
}
