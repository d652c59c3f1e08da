package source

import (
	"errors"
	"io/fs"
	"regexp"
	"strconv"

	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/trail"
)

// StatusText returns the file that [Snapshot.Status] parses.
func (s *Snapshot) StatusText(cluster string) ([]byte, error) {
	data, _, err := s.findStatus(cluster)
	return data, err
}

// findStatus returns the file in the snapshot's home, unless one that was left
// elsewhere has later events or fills a gap: then that is yet to be carried over.
func (s *Snapshot) findStatus(cluster string) (data []byte, elsewhere bool, err error) {
	err = fs.ErrNotExist
	if keeper := s.keeper(); keeper != nil {
		data, err = keeper.ownStatus(cluster)
	}
	if _, newer := newerStatus(cluster, data); newer {
		return data, false, nil
	}
	for _, place := range []*Snapshot{s.home.former, s} {
		if place == nil || place == s.keeper() || files.Lost(err) {
			continue
		}
		other, otherErr := place.ownStatus(cluster)
		switch {
		case files.Lost(otherErr):
			return nil, false, otherErr
		case otherErr != nil:
		case errors.Is(err, fs.ErrNotExist):
			// Deleting the file accepts a rebuilt cluster, so an old copy must not bring it back.
			if s.home.tip == nil || !s.home.tip.everHad(cluster) {
				data, elsewhere, err = other, true, nil
			}
		case eventNumber(data) >= 0 && eventNumber(other) > eventNumber(data):
			data, elsewhere = other, true
		}
	}
	return data, elsewhere, err
}

var lastEventLine = regexp.MustCompile(`(?m)^lastEvent: (\d{1,9})\r?$`)

// eventNumber spares parsing files that will not be used. It is -1 for one without a number.
func eventNumber(status []byte) int {
	match := lastEventLine.FindSubmatch(status)
	if match == nil {
		return -1
	}
	n, _ := strconv.Atoi(string(match[1]))
	return n
}

// carryOver returns the commit that brings the fleet's status files home, if any are elsewhere.
func (s *Snapshot) carryOver() ([]statusCommit, error) {
	if s.home.name == "" && s.home.former == nil {
		return nil, nil
	}
	carried := map[string][]byte{}
	names, _ := s.Clusters() // They are good whatever the faults.
	for _, name := range names {
		data, elsewhere, err := s.findStatus(name)
		if files.Lost(err) {
			return nil, err
		}
		if elsewhere {
			carried[name+".yaml"] = data
		}
	}
	if len(carried) == 0 {
		return nil, nil
	}
	return []statusCommit{{Message: trail.CarryMessage(s.home.formerName), Files: carried}}, nil
}
