package registry

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// lifetime is how long an answer spares the registry another request.
func lifetime(verdict state.ImageVerdict, isNew bool) time.Duration {
	switch {
	case verdict == state.ImageMissing:
		return 5 * time.Second // A push is to unblock the next pass.
	case verdict == state.ImageFound && isNew:
		return time.Minute
	case verdict == state.ImageFound:
		return time.Hour
	case isNew:
		return 30 * time.Second
	}
	return 5 * time.Minute
}

const (
	// A running image keeps its verdict through an outage, so that a blip makes no commit.
	keptRunning = 24 * time.Hour
	// A blip must not start a rollout that a registry has just refused.
	keptRefusal = 10 * time.Minute
)

// A record is what one asker knows of one image.
type record struct {
	// Exists is the registry's last clear answer, if At is set.
	Exists bool      `json:"exists"`
	At     time.Time `json:"at"`

	// latest is how this process's last try went, and tried is when.
	latest state.ImageVerdict
	tried  time.Time
	// witnessed means that Exists was not read from a file.
	witnessed bool
	// slow means that the last try was not worth waiting for.
	slow    bool
	inquiry *inquiry
}

// within is false for a time in the future, which a wrong clock may have left behind.
func within(then, now time.Time, span time.Duration) bool {
	return !now.Before(then) && now.Sub(then) < span
}

// current reports whether the registry need not be asked.
func (r *record) current(now time.Time, isNew bool) bool {
	return r.Exists && within(r.At, now, lifetime(state.ImageFound, isNew)) ||
		r.latest != "" && within(r.tried, now, lifetime(r.latest, isNew))
}

// patience is how long to wait for the record's renewal.
func (r *record) patience(now time.Time, isNew bool) time.Duration {
	switch {
	case r.latest == "", isNew && (r.latest == state.ImageFound || !within(r.tried, now, keptRefusal)):
		return fullWait
	case r.slow:
		return 0
	}
	return shortWait
}

// note takes an answer in, and reports whether it is one to save.
func (r *record) note(verdict state.ImageVerdict, at time.Time) bool {
	r.latest, r.tried = verdict, at
	if verdict != state.ImageFound && verdict != state.ImageMissing {
		return false
	}
	r.Exists, r.At, r.witnessed = verdict == state.ImageFound, at, true
	return true
}

func (r *record) verdict(now time.Time, isNew bool) state.ImageVerdict {
	known, kept := state.ImageMissing, keptRunning
	if r.Exists {
		known = state.ImageFound
	}
	switch {
	case r.Exists && within(r.At, now, lifetime(known, isNew)):
		return known
	case r.latest == state.ImageDenied:
		return r.latest // It is an answer, and how a deleted repository looks on Docker Hub.
	case isNew && !r.Exists && r.witnessed:
		kept = keptRefusal
	case isNew:
		kept = 0
	}
	switch {
	case within(r.At, now, kept):
		return known
	case r.latest == "", r.latest == known:
		return state.RegistryAway // It has yet to answer.
	}
	return r.latest
}

// A book has one asker's records, by image. Whatever goes wrong with its file
// only costs requests.
type book struct {
	file    string
	records map[string]*record
	changed bool
}

func (c *Checker) book(asker string) *book {
	if b := c.books[asker]; b != nil {
		return b
	}
	b := &book{}
	if c.dir != "" {
		b.file = filepath.Join(c.dir, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(asker))))
	}
	if data, err := os.ReadFile(b.file); err != nil || json.Unmarshal(data, &b.records) != nil || b.records == nil {
		b.records = map[string]*record{}
	}
	c.books[asker] = b
	return b
}

func (b *book) record(image string) *record {
	if b.records[image] == nil {
		b.records[image] = &record{}
	}
	return b.records[image]
}

func (b *book) save(now time.Time) {
	if !b.changed {
		return
	}
	b.changed = false
	maps.DeleteFunc(b.records, func(_ string, r *record) bool {
		return r == nil || r.inquiry == nil && !within(r.At, now, keptRunning) && !within(r.tried, now, keptRunning)
	})
	data, err := json.Marshal(b.records)
	if err != nil || b.file == "" || os.MkdirAll(filepath.Dir(b.file), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(b.file), "new-")
	if err != nil {
		return
	}
	if _, err = file.Write(data); file.Close() != nil || err != nil || os.Rename(file.Name(), b.file) != nil {
		_ = os.Remove(file.Name())
	}
}
