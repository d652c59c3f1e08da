// Package memo remembers the answers of long walks through history.
//
// Questions are about commits, which never change, so an answer is never
// stale, and losing one costs only time.
package memo

import (
	"crypto/sha1"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/upkeep-sh/upkeep/source/internal/objects"
)

// A record is a question's hash, the answer, and the CRC of both.
const (
	recordSize = 2*sha1.Size + crc32.Size
	maxRecords = 8192
)

// A Memo maps questions to commits. It is safe for concurrent use, and
// several processes may share its file.
type Memo struct {
	file  string
	walks sync.Map // name to *sync.Mutex

	mu      sync.Mutex
	answers map[[sha1.Size]byte]objects.ID // nil until first used
	records []byte                         // oldest first
}

// New returns a Memo that is kept in file, or only in memory if that is "".
func New(file string) *Memo { return &Memo{file: file} }

// Reserve lets one walk of a name run at a time, so that many clusters which ask
// at once wait for one answer.
func (m *Memo) Reserve(name string) (release func()) {
	lock, _ := m.walks.LoadOrStore(name, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	return lock.(*sync.Mutex).Unlock
}

// Answer looks up what was last remembered for a question.
func (m *Memo) Answer(question string) (objects.ID, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.load()
	answer, ok := m.answers[sha1.Sum([]byte(question))]
	return answer, ok
}

// Remember records an answer, forgetting the older half when there are too many.
func (m *Memo) Remember(question string, answer objects.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.load()
	if len(m.records) >= maxRecords*recordSize {
		m.adopt(m.records[len(m.records)-maxRecords/2*recordSize:])
	}
	key := sha1.Sum([]byte(question))
	record := slices.Concat(key[:], answer[:])
	m.records = append(m.records, binary.BigEndian.AppendUint32(record, crc32.ChecksumIEEE(record))...)
	m.answers[key] = answer
	// A failed or torn write leaves records that are ignored.
	if m.file != "" && os.MkdirAll(filepath.Dir(m.file), 0o700) == nil {
		_ = os.WriteFile(m.file, m.records, 0o600)
	}
}

func (m *Memo) load() {
	if m.answers == nil {
		records, _ := os.ReadFile(m.file)
		m.adopt(records)
	}
}

// adopt starts again from those of the records that are sound.
func (m *Memo) adopt(records []byte) {
	m.answers, m.records = map[[sha1.Size]byte]objects.ID{}, nil
	const crcAt = recordSize - crc32.Size
	for r := range slices.Chunk(records, recordSize) {
		if len(r) == recordSize && crc32.ChecksumIEEE(r[:crcAt]) == binary.BigEndian.Uint32(r[crcAt:]) {
			m.answers[[sha1.Size]byte(r)] = objects.ID(r[sha1.Size:])
			m.records = append(m.records, r...)
		}
	}
}
