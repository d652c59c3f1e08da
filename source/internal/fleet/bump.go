package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A Draft is a cluster's file with some versions changed, not yet written.
type Draft struct {
	Old, New []byte
	Bumped   []format.Bumped
}

// Bump drafts the files of some clusters, by name. If the user named them, each
// must take every bump. If labels chose them, one that lacks a subject, or
// leaves its version to something else, is skipped.
func (f *Fleet) Bump(clusters []string, named bool, bumps []format.Bump) (map[string]Draft, error) {
	drafts := map[string]Draft{}
	var resolved []resolution
	var errs []error
	for _, name := range clusters {
		r := f.resolve(name, nil)
		for _, fault := range r.Faults {
			errs = append(errs, fault)
		}
		resolved = append(resolved, r)
	}
	if len(errs) > 0 {
		return nil, joinDistinct(errs)
	}
	for i, b := range bumps {
		if j := slices.IndexFunc(bumps[:i], func(other format.Bump) bool { return other.Subject == b.Subject }); j >= 0 {
			errs = append(errs, fmt.Errorf("%s is given twice, as %s and as %s; keep one", b.Name(), bumps[j].To, b.To))
		}
		if f.mistypesLatest(b.To) {
			errs = append(errs, fmt.Errorf(`%q does not look like a version; did you mean "latest"?`, b.To))
		}
		errs = append(errs, checkSubject(resolved, named, b))
	}
	if err := joinDistinct(errs); err != nil {
		return nil, err
	}
	for _, r := range resolved {
		draft, err := f.draft(r, named, bumps)
		drafts[r.Name], errs = draft, append(errs, err)
	}
	return drafts, joinDistinct(errs)
}

// joinDistinct keeps a mistake that a hundred clusters share to one line.
func joinDistinct(errs []error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(slices.Clone(errs), func(err error) bool {
		if err == nil || seen[err.Error()] {
			return true
		}
		seen[err.Error()] = true
		return false
	})...)
}

// checkSubject makes sure that every named cluster, or else any, has a subject.
func checkSubject(clusters []resolution, named bool, b format.Bump) error {
	var lacking, known []string
	for _, r := range clusters {
		if _, ok := r.setting(b.Subject); ok {
			continue
		}
		if _, disabled := componentOf(r.Disabled, b.Subject); disabled && named {
			return fmt.Errorf("%s: %s opts out of %s; enable it first", r.decoder.At("components."+b.Name()+".enabled"), r.Name, b.Name())
		}
		lacking, known = append(lacking, r.Name), append(known, subjects(r.Cluster)...)
	}
	if len(lacking) == 0 || !named && len(lacking) < len(clusters) {
		return nil
	}
	remedy := "the names there are " + format.List(slices.Compact(slices.Sorted(slices.Values(known))))
	if slices.Contains(known, "pool/"+b.Name()) {
		remedy = fmt.Sprintf("did you mean %q?", "pool/"+b.Name())
	} else if nearest, ok := format.Nearest(b.Name(), known); ok {
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Errorf("there is no %q in %s; %s", b.Name(), format.List(lacking), remedy)
}

func (f *Fleet) draft(r resolution, named bool, bumps []format.Bump) (Draft, error) {
	var all []format.Bumped
	for _, b := range bumps {
		bumped, err := f.decide(r, named, b)
		if err != nil {
			return Draft{}, err
		}
		all = append(all, bumped)
	}
	return f.rewrite(r, all)
}

// decide works out what a bump means for one cluster. It sets At.File if the file must change.
func (f *Fleet) decide(r resolution, named bool, b format.Bump) (format.Bumped, error) {
	now, has := r.setting(b.Subject)
	out := format.Bumped{Bump: b, Cluster: r.Name, From: now.text}
	if !has {
		out.Skipped, out.Note = true, "the cluster does not have it"
		return out, nil
	}
	latest := strings.EqualFold(b.To, "latest")
	skip := func() (format.Bumped, error) {
		out.Skipped, out.Note = true, fmt.Sprintf("it follows %s; name the cluster to change that", now.follows)
		return out, nil
	}
	if latest {
		if now.follows != "" && !named {
			return skip()
		}
		newest, err := f.latest(r.Cluster, b.Subject)
		if err != nil {
			return out, err
		}
		out.To = newest.String()
	}
	wanted, err := f.wanted(r, []format.Bumped{out})
	if err != nil {
		return out, err
	}
	then, _ := wanted.setting(b.Subject)
	out.To = then.text
	// Kubernetes 1.34 stands for its newest release already.
	floats := b.Subject == format.ControlPlane && !now.version.HasPatch() && now.version.Minor() == then.version.Minor()
	switch {
	case then.text == now.text:
	case then.follows == "" && then.version == now.version:
		out.To, out.Note = now.text, "that is "+then.text
	case latest && (floats || then.version.Less(now.version)):
		out.To, out.Note = now.text, "the latest in the repository is "+then.text
	case now.follows != "" && !named && (then.follows == "" || now.version.IsZero()):
		return skip()
	default:
		out.At.File, out.Note = r.File, consequences(r, now, then)
	}
	return out, nil
}

// consequences says what an edit does besides changing a number.
func consequences(r resolution, now, then setting) string {
	var notes []string
	if now.text != "" && now.at.File != "" && now.at.File != r.File {
		notes = append(notes, "this overrides "+now.at.String())
	}
	if now.follows != "" && then.follows == "" {
		notes = append(notes, "it no longer follows "+now.follows)
	}
	return strings.Join(notes, "; ")
}
