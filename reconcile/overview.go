package reconcile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/upkeep-sh/upkeep/reconcile/internal/survey"
	"github.com/upkeep-sh/upkeep/reconcile/plan"
	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// An Overview is the chosen clusters at one commit, or in a working tree. It never changes.
type Overview struct {
	// Commit is empty for a working tree.
	Commit string
	// Members are in the order of their names.
	Members []*Member
	// Problem is what is wrong for the whole fleet, such as a fault in upkeep.yaml.
	Problem error

	watch    *Watch
	snapshot *source.Snapshot
	settings string // a digest
	roster   *survey.Roster
}

// A Member is what a cluster should run, and what it was last seen to run.
type Member struct {
	format.Cluster
	Status format.Status

	file    string // a digest of the status file
	logging sync.Once
	trail   []format.Entry
}

// Member returns nil for a cluster that is not there.
func (v *Overview) Member(name string) *Member {
	if i, found := slices.BinarySearchFunc(v.Members, name, func(m *Member, name string) int { return strings.Compare(m.Name, name) }); found {
		return v.Members[i]
	}
	return nil
}

// Plan is what [Preview] gives for a member, without asking registries.
func (v *Overview) Plan(ctx context.Context, m *Member, at time.Time) (plan.Plan, error) {
	v.watch.planning.Lock()
	defer v.watch.planning.Unlock()
	p := preview{Options: v.watch.options, Question: Question{At: at}, surveyor: v.watch.surveyor, snapshot: v.snapshot, roster: v.roster}
	if v.Commit == "" {
		p.roster = survey.NewRoster(v.snapshot, v.status, nil) // Its manifests change unannounced.
	}
	f, err := p.decide(ctx, v.snapshot, m.Cluster)
	return f.Plan, err
}

// Trail returns a member's events, newest first, as far back as its status file's
// history. It has none where the commits cannot be read.
func (v *Overview) Trail(m *Member) []format.Entry {
	m.logging.Do(func() {
		if len(m.Status.History) == 0 {
			return
		}
		oldest := m.Status.History[len(m.Status.History)-1]
		trail, _ := v.snapshot.Log(source.Query{Clusters: []string{m.Name}, Since: cmp.Or(oldest.Started, oldest.Finished), Limit: 50})
		m.trail = slices.DeleteFunc(trail.Entries, func(e format.Entry) bool { return e.Result == "" })
	})
	return m.trail
}

func (v *Overview) status(name string) (format.Status, error) {
	// An Invalid one may stand for a file in a newer format, of which only the error tells.
	if m := v.Member(name); m != nil && m.Status.Phase != format.PhaseInvalid {
		return m.Status, nil
	}
	return v.snapshot.Status(name)
}

// overview parses only what differs from the earlier one: in a large fleet,
// nearly every commit changes a single status file.
func (w *Watch) overview(snapshot *source.Snapshot, earlier *Overview) *Overview {
	if f, _ := errors.AsType[format.Finding](earlier.Problem); f.Reason == format.SourceUnavailable {
		earlier = &Overview{} // The repository may be back.
	}
	if earlier.snapshot != nil && snapshot.Identity() != "" && snapshot.Identity() == earlier.snapshot.Identity() {
		return earlier
	}
	v := &Overview{Commit: snapshot.Commit(), watch: w, snapshot: snapshot, settings: settingsDigest(snapshot)}
	settled := v.settings == earlier.settings
	var names []string
	if settled {
		v.Problem = earlier.Problem
		for _, m := range earlier.Members {
			names = append(names, m.Name)
		}
	} else {
		names, v.Problem = choose(snapshot, w.options)
	}
	for _, name := range names {
		text, err := snapshot.StatusText(name)
		m, was := &Member{file: fmt.Sprint(sha256.Sum256(text), err)}, earlier.Member(name)
		if settled && was.file == m.file {
			v.Members = append(v.Members, was)
			continue
		}
		if settled {
			m.Cluster = was.Cluster
		} else {
			m.Cluster, _ = snapshot.Cluster(name)
		}
		if was != nil && was.file == m.file {
			m.Status = was.Status
		} else {
			m.Status = statusOf(snapshot, name)
		}
		v.Members = append(v.Members, m)
	}
	if settled && v.Commit == "" && slices.Equal(v.Members, earlier.Members) {
		return earlier
	}
	v.roster = survey.NewRoster(snapshot, v.status, earlier.roster)
	return v
}

// settingsDigest changes whenever what a cluster should run does.
func settingsDigest(snapshot *source.Snapshot) string {
	if content := snapshot.Content(); content != "" {
		return content
	}
	names, _ := snapshot.Clusters()
	var components []string
	folders, _ := fs.ReadDir(snapshot.Files(), path.Join(snapshot.Root(), "components"))
	for _, folder := range folders {
		components = append(components, folder.Name())
	}
	files := snapshot.Inputs("", components...)
	for _, name := range names {
		files = append(files, snapshot.Inputs(name)...)
	}
	return digest(snapshot, slices.Compact(slices.Sorted(slices.Values(files)))...)
}

func digest(snapshot *source.Snapshot, files ...string) string {
	sum := sha256.New()
	for _, file := range files {
		data, err := fs.ReadFile(snapshot.Files(), file)
		fmt.Fprintf(sum, "%q %t %d %s", file, err == nil, len(data), data)
	}
	return string(sum.Sum(nil))
}
