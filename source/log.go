package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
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

// Log returns the entries that were committed last, newest first: those of the
// fleet's branch, or for a working tree of its HEAD, and those of the status
// branch. It asks no server.
func (s *Snapshot) Log(q Query) (format.Trail, error) {
	return s.log(q, func(string) (*Snapshot, error) { return nil, nil })
}

// WholeLog is Log with the entries of earlier status branches, as far as the page
// reaches back to them. The options are those that the snapshot was read with.
func (s *Snapshot) WholeLog(ctx context.Context, o Options, q Query) (format.Trail, error) {
	return s.log(q, func(name string) (*Snapshot, error) {
		at, err := locate(o)
		if err != nil {
			return nil, err
		}
		if s.commit == nil {
			if tip, err := s.knownBranch(at, name); tip != nil || err != nil {
				return tip, err
			}
		}
		return fetchBranch(ctx, at, o, name)
	})
}

// passed is what a walk has met besides entries.
type passed struct {
	cutShort bool     // a commit whose parent is missing
	branches []string // earlier status branches
}

func (s *Snapshot) log(q Query, find func(branch string) (*Snapshot, error)) (format.Trail, error) {
	t := format.Trail{Entries: []format.Entry{}}
	if s.history.objects == nil {
		return t, errors.New("the audit trail is in Git, and this folder is not in a Git repository; give --repo a checkout or a URL")
	}
	const mostBranches = 20
	lines, asked := s.lines(), map[string]bool{s.home.name: true, s.home.formerName: true}
	lineOf := map[string]int{}
	for i := 0; i < len(lines); i++ {
		var met passed
		found := 0
		for e, err := range lines[i].entries(q, &met) {
			if err != nil {
				return t, fmt.Errorf("read the history: %w", err)
			}
			// One branch may have begun as a copy of another, or a push may have raced the switch.
			event := fmt.Sprintln(e.Cluster, e.Number, e.Time.Unix(), e.Headline)
			if first, seen := lineOf[event]; !seen || first == i {
				lineOf[event], t.Entries = i, append(t.Entries, e)
			}
			if found++; q.Limit > 0 && found > q.Limit {
				break
			}
		}
		t.CutShort = t.CutShort || met.cutShort
		for _, name := range met.branches {
			if asked[name] || len(asked) > mostBranches {
				continue
			}
			asked[name] = true
			if tip, err := find(name); err != nil {
				return t, fmt.Errorf("read the former status branch %s: %w", name, err)
			} else if tip != nil {
				lines = append(lines, tip)
			}
		}
	}
	if len(lines) > 1 {
		slices.SortStableFunc(t.Entries, func(a, b format.Entry) int { return b.Committed.Compare(a.Committed) })
	}
	if t.More = q.Limit > 0 && len(t.Entries) > q.Limit; t.More {
		t.Entries = t.Entries[:q.Limit]
	}
	slices.SortStableFunc(t.Entries, func(a, b format.Entry) int { return b.Time.Compare(a.Time) })
	return t, nil
}

// lines returns the tips of the branches that may have upkeep's commits.
func (s *Snapshot) lines() []*Snapshot {
	if own := s.committed(); own != nil {
		return append(s.home.tips(), own)
	}
	return s.home.tips()
}

// entries yields what the query chooses, without a limit and in the order of
// git log.
func (s *Snapshot) entries(q Query, met *passed) iter.Seq2[format.Entry, error] {
	// Only upkeep's dates end the search: a person's may be anything.
	tooOld := func(c *object.Commit) bool {
		return c.Committer.Email == branch.AuthorEmail && c.Committer.When.Before(q.Since.Add(-clockSlack))
	}
	return func(yield func(format.Entry, error) bool) {
		for c, err := range s.ancestry(tooOld) {
			var e format.Entry
			var chosen bool
			if err == nil && byUpkeep(c.Commit) && len(c.ParentHashes) <= 1 && q.mentioned(c.Message) {
				if e = entry(c.Commit); q.chooses(e) {
					chosen, err = s.records(c, e.Cluster)
				}
			}
			met.cutShort = met.cutShort || len(c.parents) < len(c.ParentHashes)
			if name, ok := trail.FormerBranch(c.Message); ok && plumbing.NewBranchReferenceName(name).Validate() == nil {
				met.branches = append(met.branches, name)
			}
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
	return (strings.Contains(message, strings.TrimPrefix(string(q.Subject), "node/")) || trail.MayBeNewer(message)) &&
		(len(q.Clusters) != 1 || strings.Contains(message, q.Clusters[0]))
}

// chooses takes a commit in a newer format for any subject, since it may be about that one.
func (q Query) chooses(e format.Entry) bool {
	node, isNode := strings.CutPrefix(string(q.Subject), "node/")
	return e.Cluster != "" && !e.Time.Before(q.Since) && (len(q.Clusters) == 0 || slices.Contains(q.Clusters, e.Cluster)) &&
		(q.Subject == "" || e.Format != "" || q.Subject == e.Subject || isNode && (slices.Contains(e.Nodes, node) || slices.Contains(e.Gone, node)))
}

// records reports whether a commit does what upkeep's do: it changes the
// cluster's status file in this fleet, and nothing outside the status folder.
func (s *Snapshot) records(c visit, cluster string) (bool, error) {
	after, err := newSnapshot(s.history, c.Commit, s.root)
	if err != nil {
		return false, err
	}
	if len(c.parents) == 0 {
		_, err := after.ownStatus(cluster)
		return err == nil, nil
	}
	before, err := newSnapshot(s.history, c.parents[0], s.root)
	if err != nil || before.content != after.content {
		return false, err
	}
	same, err := after.samePaths(before, []string{path.Join(after.status, cluster+".yaml")})
	return !same && err == nil, err
}
