package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/trail"
)

var (
	// ErrNoStatus means that a cluster has no status file to go by.
	ErrNoStatus = errors.New("no status")
	// ErrDamagedStatus is the ErrNoStatus of a file that cannot be read. The
	// next pass writes it afresh.
	ErrDamagedStatus = fmt.Errorf("%w can be read from it", ErrNoStatus)
)

// Status reads a cluster's status file, in which any key may be missing. The
// error is ErrNoStatus, or a [format.Finding] for a file that a newer upkeep
// wrote and this one must leave alone, or else the repository cannot be read.
func (s *Snapshot) Status(cluster string) (format.Status, error) {
	file, none := "status/"+cluster+".yaml", format.Status{Cluster: cluster}
	data, err := s.statusFile(cluster)
	if files.Lost(err) {
		return none, fmt.Errorf("read %s: %w", file, err)
	} else if err != nil {
		return none, ErrNoStatus
	}
	var status format.Status
	err = yaml.Unmarshal(data, &status)
	switch {
	case status.APIVersion != format.APIVersion && strings.HasPrefix(status.APIVersion, "upkeep/v"):
		return none, format.Finding{
			Subject: format.WholeCluster, Reason: format.InvalidConfig,
			Message: format.OneLine(fmt.Sprintf("%s:1: it has format %s, and this upkeep reads %s", file, status.APIVersion, format.APIVersion)),
			Remedy:  "use the newer upkeep that wrote it",
		}
	case err != nil:
		return none, fmt.Errorf("%w: %w", ErrDamagedStatus, err)
	case len(bytes.TrimSpace(data)) == 0:
		return none, fmt.Errorf("%w: it is empty", ErrDamagedStatus)
	}
	status.Cluster = cluster
	return status, nil
}

func (s *Snapshot) statusFile(cluster string) ([]byte, error) {
	return fs.ReadFile(s.Files(), path.Join(s.Root(), "status", cluster+".yaml"))
}

// LastEvent returns the number of the cluster's newest event in Git: from its
// status file or, if that has lost it, from the commits' trailers.
func (s *Snapshot) LastEvent(cluster string) (int, error) {
	var head struct {
		LastEvent *uint32 `yaml:"lastEvent"`
	}
	if data, err := s.statusFile(cluster); err == nil && yaml.Unmarshal(data, &head) == nil && head.LastEvent != nil {
		return int(*head.LastEvent), nil
	}
	for e, err := range s.entries(Query{Clusters: []string{cluster}}, new(bool)) {
		if err != nil || e.Number > 0 {
			return e.Number, err
		}
	}
	return 0, nil
}

// Record pushes one commit for each record that changes its status file, and
// status/README.md with the last. Like [Repository.Push], it may call build on
// several tips. It returns the tip afterwards.
func (r *Repository) Record(ctx context.Context, build func(tip *Snapshot) ([]format.Record, error)) (*Snapshot, error) {
	return r.Push(ctx, func(tip *Snapshot) ([]Commit, error) {
		records, err := build(tip)
		if err != nil {
			return nil, err
		}
		var commits []Commit
		latest := map[string]format.Status{}
		for _, record := range records {
			name := record.Status.Cluster
			data, err := marshal(record.Status)
			if err != nil {
				return nil, err
			}
			if _, follows := latest[name]; !follows {
				if old, _ := tip.statusFile(name); bytes.Equal(old, data) {
					continue
				}
			}
			latest[name] = record.Status
			commits = append(commits, Commit{trail.Message(name, record.Headline, record.Event), map[string][]byte{name + ".yaml": data}})
		}
		if len(commits) > 0 {
			commits[len(commits)-1].Files["README.md"] = tip.readme(latest)
		}
		return commits, nil
	})
}

func marshal(status format.Status) ([]byte, error) {
	data := bytes.NewBufferString("# Written by upkeep; edits are overwritten.\n")
	encoder := yaml.NewEncoder(data)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(status), encoder.Close())
	return data.Bytes(), err
}

func (s *Snapshot) readme(latest map[string]format.Status) []byte {
	var statuses []format.Status
	for _, name := range s.fleet().Names() {
		status, ok := latest[name]
		if !ok {
			var err error
			if status, err = s.Status(name); err != nil {
				continue
			}
		}
		statuses = append(statuses, status)
	}
	return trail.Readme(statuses)
}
