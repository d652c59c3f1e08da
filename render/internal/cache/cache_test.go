package cache

import (
	"fmt"
	"os"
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
		if err := os.Chtimes(d.path(key), time.Time{}, time.Unix(int64(i), 0)); err != nil {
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
