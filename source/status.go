package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
	"github.com/upkeep-sh/upkeep/source/internal/trail"
)

var (
	// ErrNoStatus means that a cluster has no status file to go by.
	ErrNoStatus = errors.New("no status")
	// ErrDamagedStatus is the ErrNoStatus of a file that cannot be read. The
	// next pass writes it afresh.
	ErrDamagedStatus = fmt.Errorf("%w can be read from it", ErrNoStatus)

	errLargeStatus = errors.New("it is larger than 1 MiB")
)

const largestStatus = 1 << 20

// Status reads a cluster's status file, in which any key may be missing. The
// error is ErrNoStatus, or a [format.Finding] for a file that a newer upkeep
// wrote and this one must leave alone, or else the repository cannot be read.
func (s *Snapshot) Status(cluster string) (format.Status, error) {
	data, err := s.StatusText(cluster)
	return parseStatus(cluster, data, err)
}

// StatusAt returns the newest status of a cluster that tells of no change that
// an earlier commit lacks.
func (s *Snapshot) StatusAt(cluster string, then *Snapshot) (format.Status, error) {
	for _, at := range s.home.tips() {
		for ; at != nil; at = at.Before([]string{at.statusPath(cluster)}) {
			status, err := at.Status(cluster)
			if err == nil && then.Contains(status.Revision) {
				return status, nil
			}
		}
	}
	return then.Status(cluster)
}

func parseStatus(cluster string, data []byte, err error) (format.Status, error) {
	file, none := "status/"+cluster+".yaml", format.Status{Cluster: cluster}
	switch {
	case files.Lost(err):
		return none, fmt.Errorf("read %s: %w", file, err)
	case errors.Is(err, errLargeStatus):
		return none, fmt.Errorf("%w: %w", ErrDamagedStatus, err)
	case err != nil:
		return none, ErrNoStatus
	}
	if refusal, newer := newerStatus(cluster, data); newer {
		return none, refusal
	}
	var status format.Status
	switch err := strict.UnmarshalPlain(data, &status); {
	case err != nil:
		return none, fmt.Errorf("%w: %w", ErrDamagedStatus, err)
	case len(bytes.TrimSpace(data)) == 0:
		return none, fmt.Errorf("%w: it is empty", ErrDamagedStatus)
	}
	status.Cluster = cluster
	return status, nil
}

var apiVersionKey = regexp.MustCompile(`(?m)^[\x{FEFF}{ ]*["']?apiVersion["']? *: *["']?([\w./-]+)`)

// newerStatus goes by the text alone: this upkeep may be unable to parse a later
// format, and must not take that for damage.
func newerStatus(cluster string, data []byte) (format.Finding, bool) {
	at := apiVersionKey.FindSubmatchIndex(data)
	if at == nil {
		return format.Finding{}, false
	}
	line := bytes.Count(data[:at[0]], []byte("\n")) + 1
	return format.RefuseNewer(fmt.Sprintf("status/%s.yaml:%d", cluster, line), string(data[at[2]:at[3]]))
}

func (s *Snapshot) statusPath(cluster string) string {
	return path.Join(statusFolder(s.root), cluster+".yaml")
}

// ownStatus reads a status file among the snapshot's own files.
func (s *Snapshot) ownStatus(cluster string) ([]byte, error) {
	all := s.files
	if s.tree != nil {
		all = s.tree // Files may leave the folder out.
	}
	if info, err := fs.Stat(all, s.statusPath(cluster)); err == nil && info.Size() > largestStatus {
		return nil, errLargeStatus
	}
	return fs.ReadFile(all, s.statusPath(cluster))
}

// LastEvent returns the number of the cluster's newest event in Git: from its
// status file or, if that has lost it, from the commits' trailers. The error is
// a [format.Finding] if those are in a newer format.
func (s *Snapshot) LastEvent(cluster string) (int, error) {
	var head struct {
		LastEvent *uint32 `yaml:"lastEvent"`
	}
	if data, err := s.StatusText(cluster); err == nil && strict.UnmarshalPlain(data, &head) == nil && head.LastEvent != nil {
		return int(*head.LastEvent), nil
	}
	last := 0
	for _, line := range s.lines() {
		if !line.everHad(cluster) { // For a new cluster, this spares reading every message.
			continue
		}
		for e, err := range line.entries(Query{Clusters: []string{cluster}}, new(passed)) {
			if err != nil {
				return 0, err
			}
			if refusal, newer := format.RefuseNewer(fmt.Sprintf("commit %.12s", e.Commit), e.Format); newer {
				return 0, refusal
			}
			if last = max(last, e.Number); e.Number > 0 {
				break
			}
		}
		// A file that was carried over has no trailers, and must not overtake the new one.
		if line != s.keeper() {
			data, _ := line.ownStatus(cluster)
			last = max(last, eventNumber(data))
		}
	}
	return last, nil
}

// Record pushes one commit for each record that changes its status file, and
// status/README.md with the last. Before them goes one for any files that have to
// be carried over from another branch. It never forces, and returns the tip afterwards.
//
// After a lost race or a lost reply, it fetches and calls build again. That tip may
// have the records of the last call, which build must then leave out. For the same
// reason, an error does not prove that nothing landed. A file in a newer format stays as it is.
func (r *Repository) Record(ctx context.Context, build func(tip *Snapshot) ([]format.Record, error)) (*Snapshot, error) {
	return r.push(ctx, func(tip *Snapshot) ([]statusCommit, error) {
		records, err := build(tip)
		if err != nil {
			return nil, err
		}
		var commits []statusCommit
		latest := map[string]format.Status{}
		for _, record := range records {
			name := record.Status.Cluster
			data, err := marshal(record.Status)
			if err != nil {
				return nil, err
			}
			if _, follows := latest[name]; !follows {
				old, _ := tip.StatusText(name)
				if _, newer := newerStatus(name, old); newer || bytes.Equal(old, data) {
					continue
				}
			}
			latest[name] = record.Status
			commits = append(commits, statusCommit{trail.Message(name, record.Headline, record.Event), map[string][]byte{name + ".yaml": data}})
		}
		// At rest, the fleet's files are not all read again.
		if len(commits) > 0 || tip.keeper() == nil || tip.home.former != nil {
			carried, err := tip.carryOver()
			if err != nil {
				return nil, err
			}
			commits = append(carried, commits...)
		}
		if len(commits) > 0 {
			commits[len(commits)-1].Files["README.md"] = tip.readme(latest)
		}
		return commits, nil
	})
}

// marshal leaves findings out of a file that would be too large to read back,
// and so be written afresh on every pass.
func marshal(status format.Status) ([]byte, error) {
	for note := ""; ; note = "# Some findings are left out; upkeep plan --live lists them.\n" {
		data := bytes.NewBufferString("# Written by upkeep; edits are overwritten.\n" + note)
		encoder := yaml.NewEncoder(data)
		encoder.SetIndent(2)
		err := errors.Join(encoder.Encode(status), encoder.Close())
		longer := &status.Warnings
		if len(status.Failures) > len(status.Warnings) {
			longer = &status.Failures
		}
		if err != nil || data.Len() <= largestStatus/2 || len(*longer) < 2 {
			return data.Bytes(), err
		}
		*longer = (*longer)[:len(*longer)/2]
	}
}

func (s *Snapshot) readme(latest map[string]format.Status) []byte {
	var statuses []format.Status
	names, _ := s.Clusters() // They are good whatever the faults.
	for _, name := range names {
		status, ok := latest[name]
		if !ok {
			var err error
			status, err = s.Status(name)
			if refusal, newer := errors.AsType[format.Finding](err); newer {
				status.Phase, status.Summary = format.PhaseInvalid, refusal.Error()
			} else if err != nil {
				continue
			}
		}
		statuses = append(statuses, status)
	}
	return trail.Readme(statuses)
}
