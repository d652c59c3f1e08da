package source

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/branch"
	"github.com/upkeep-sh/upkeep/source/internal/trail"
)

// clockSlack is how far apart the clocks of a fleet's reconcilers may be
// before Query.Since misses entries.
const clockSlack = 24 * time.Hour

// A Query chooses entries of the audit trail. The zero value chooses all.
type Query struct {
	Clusters []string
	// Subject, for a node, also chooses the entries of pools that name it.
	Subject format.Subject
	Since   time.Time
	Limit   int
}

// Log returns the entries that were committed last, newest first. For a
// working tree they are those of its HEAD.
func (s *Snapshot) Log(q Query) (format.Trail, error) {
	t := format.Trail{Entries: []format.Entry{}}
	if s.history.objects == nil {
		return t, errors.New("the audit trail is in Git, and this folder is not in a Git repository; give --repo a checkout or a URL")
	}
	if s.commit == nil {
		if s = s.head(); s == nil {
			return t, nil
		}
	}
	for e, err := range s.entries(q, &t.CutShort) {
		if err != nil {
			return t, fmt.Errorf("read the history: %w", err)
		}
		if t.More = q.Limit > 0 && len(t.Entries) == q.Limit; t.More {
			break
		}
		t.Entries = append(t.Entries, e)
	}
	slices.SortStableFunc(t.Entries, func(a, b format.Entry) int { return b.Time.Compare(a.Time) })
	return t, nil
}

// entries yields what the query chooses, without a limit and in the order of
// git log. It sets cutShort if it meets a commit whose parent is missing.
func (s *Snapshot) entries(q Query, cutShort *bool) iter.Seq2[format.Entry, error] {
	// Only upkeep's dates end the search: a person's may be anything.
	tooOld := func(c *object.Commit) bool {
		return c.Committer.Email == branch.AuthorEmail && c.Committer.When.Before(q.Since.Add(-clockSlack))
	}
	return func(yield func(format.Entry, error) bool) {
		for c, err := range s.ancestry(tooOld) {
			var e format.Entry
			var chosen bool
			if err == nil && c.Author.Email == branch.AuthorEmail && len(c.ParentHashes) <= 1 && q.mentioned(c.Message) {
				if e = entry(c.Commit); q.chooses(e) {
					chosen, err = s.records(c, e.Cluster)
				}
			}
			*cutShort = *cutShort || len(c.parents) < len(c.ParentHashes)
			if (chosen || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

func entry(c *object.Commit) format.Entry {
	e := trail.Parse(c.Message)
	e.Commit, e.Committed = c.Hash.String(), c.Author.When.UTC()
	e.Time = cmp.Or(e.Time, e.Committed)
	if c.Committer.Email != branch.AuthorEmail {
		e.RewrittenBy = format.OneLine(c.Committer.String())
	}
	return e
}

// mentioned rules most messages out before they are parsed.
func (q Query) mentioned(message string) bool {
	return strings.Contains(message, strings.TrimPrefix(string(q.Subject), "node/")) &&
		(len(q.Clusters) != 1 || strings.Contains(message, q.Clusters[0]))
}

func (q Query) chooses(e format.Entry) bool {
	node, isNode := strings.CutPrefix(string(q.Subject), "node/")
	return e.Cluster != "" && !e.Time.Before(q.Since) && (len(q.Clusters) == 0 || slices.Contains(q.Clusters, e.Cluster)) &&
		(q.Subject == "" || q.Subject == e.Subject || isNode && (slices.Contains(e.Nodes, node) || slices.Contains(e.Gone, node)))
}

// records reports whether a commit does what upkeep's do: it changes the
// cluster's status file in this fleet, and nothing outside the status folder.
func (s *Snapshot) records(c visit, cluster string) (bool, error) {
	after, err := newSnapshot(s.history, c.Commit, s.root)
	if err != nil {
		return false, err
	}
	if len(c.parents) == 0 {
		_, err := after.statusFile(cluster)
		return err == nil, nil
	}
	before, err := newSnapshot(s.history, c.parents[0], s.root)
	if err != nil || before.content != after.content {
		return false, err
	}
	same, err := after.samePaths(before, []string{path.Join(after.status, cluster+".yaml")})
	return !same && err == nil, err
}
