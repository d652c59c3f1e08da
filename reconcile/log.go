package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/source"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Log returns a page of the audit trail of the clusters that the options
// choose, which need not have a file any more. They replace the query's. With
// a snapshot at hand, call [source.Snapshot.Log].
func Log(ctx context.Context, o Options, q source.Query) (format.Trail, error) {
	snapshot, err := source.Read(ctx, o.Source)
	if err != nil {
		return format.Trail{}, err
	}
	if q.Clusters = o.Clusters; o.Selector != "" {
		if q.Clusters, err = choose(snapshot, o); err != nil {
			return format.Trail{}, err
		}
	}
	trail, err := snapshot.WholeLog(ctx, o.Source, q)
	if err != nil || len(trail.Entries) > 0 {
		return trail, err
	}
	return trail, mistake(snapshot, o, q)
}

// mistake explains an empty page, if a name or a path is at fault.
func mistake(snapshot *source.Snapshot, o Options, q source.Query) error {
	all, _ := snapshot.Clusters() // The trail is readable whatever state the files are in.
	// ever reports whether the trail has anything for a wider query than q.
	ever := func(wider source.Query) bool {
		if wider.Subject == q.Subject && q.Since.IsZero() {
			return false
		}
		wider.Limit = 1
		trail, _ := snapshot.Log(wider)
		return len(trail.Entries) > 0
	}
	for _, name := range q.Clusters {
		if !slices.Contains(all, name) && !ever(source.Query{Clusters: []string{name}}) {
			return unknown("cluster", name, all)
		}
	}
	if len(all) == 0 && !ever(source.Query{}) {
		_, err := choose(snapshot, o)
		return err
	}
	if !q.Subject.Valid() {
		return nil
	}
	known := []string{string(format.ControlPlane)}
	for _, name := range all {
		cluster, _ := snapshot.Cluster(name)
		for _, c := range cluster.Components {
			known = append(known, c.Name)
		}
		for _, p := range cluster.Pools {
			known = append(known, string(p.Subject()))
		}
	}
	short := q.Subject.Short()
	if node := format.NodeSubject(short); !slices.Contains(known, short) && ever(source.Query{Clusters: q.Clusters, Subject: node}) &&
		!ever(source.Query{Clusters: q.Clusters, Subject: q.Subject}) {
		return fmt.Errorf("there is no subject %q; did you mean %q?", short, node)
	}
	if _, near := format.Nearest(short, known); near && !slices.Contains(known, short) && !ever(source.Query{Clusters: q.Clusters, Subject: q.Subject}) {
		return unknown("subject", short, known)
	}
	return nil
}
