// Package cache keeps values in bounded memory, in front of a bounded [Disk].
// Losing or damaging either costs time and changes no result.
package cache

import (
	"container/list"
	"sync"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/json" // keeps whole numbers as int64, as unstructured objects need
)

// overhead is roughly what an entry costs beside its value.
const overhead = 256

// A Store holds values that are written as JSON, and hands the same decoded
// value to every caller. It is safe for concurrent use.
type Store[T any] struct {
	disk    *Disk
	loading singleflight.Group

	mu      sync.Mutex
	room    int
	age     int
	recent  list.List // of *entry[T], the last used first
	entries map[string]*list.Element
}

type entry[T any] struct {
	key   string
	value T
	size  int
	used  int // the store's age then
}

// NewStore returns a Store that keeps limit bytes of JSON in memory, decoded,
// and always the last value.
func NewStore[T any](disk *Disk, limit int) *Store[T] {
	return &Store[T]{disk: disk, room: limit, entries: map[string]*list.Element{}}
}

// Get returns the value under key, if there is one.
func (s *Store[T]) Get(key string) (T, bool) {
	found, _, _ := s.loading.Do(key, func() (any, error) { return s.load(key), nil })
	value, ok := found.(T)
	return value, ok
}

// load returns a T or nil.
func (s *Store[T]) load(key string) any {
	if value, ok := s.recall(key); ok {
		return value
	}
	var value T
	encoded, ok := s.disk.get(key)
	if !ok || json.Unmarshal(encoded, &value) != nil {
		return nil
	}
	s.remember(key, value, len(encoded))
	return value
}

// Put keeps value in memory and, if persist is set, on disk.
func (s *Store[T]) Put(key string, value T, persist bool) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return
	}
	s.remember(key, value, len(encoded))
	s.loading.Forget(key) // a later Get must not share the miss of an earlier one
	if persist {
		s.disk.put(key, encoded)
	}
}

// Age makes the store one older. What it holds and has not used for a lifetime
// of these goes, from the disk too.
func (s *Store[T]) Age(lifetime int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.age++
	for e := s.recent.Back(); e != nil && s.age-e.Value.(*entry[T]).used > lifetime; e = s.recent.Back() {
		s.disk.remove(e.Value.(*entry[T]).key)
		s.drop(e)
	}
}

func (s *Store[T]) recall(key string) (value T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, ok := s.entries[key]
	if !ok {
		return value, false
	}
	s.recent.MoveToFront(e)
	found := e.Value.(*entry[T])
	found.used = s.age
	return found.value, true
}

func (s *Store[T]) remember(key string, value T, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.entries[key]; ok {
		s.drop(old)
	}
	s.entries[key] = s.recent.PushFront(&entry[T]{key, value, size + overhead, s.age})
	s.room -= size + overhead
	for s.room < 0 && s.recent.Len() > 1 {
		s.drop(s.recent.Back())
	}
}

func (s *Store[T]) drop(e *list.Element) {
	dropped := s.recent.Remove(e).(*entry[T])
	delete(s.entries, dropped.key)
	s.room += dropped.size
}
