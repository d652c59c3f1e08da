package preflight

import (
	"slices"

	"github.com/upkeep-sh/upkeep/clusters/state"
)

// Replacements returns the references that a change puts others in the place of.
// Comparing two sets would not do: a copy in the same component keeps the old one in both.
func Replacements(before, after []state.Manifest) (all []state.Replacement) {
	gone, come := originals(before, after), originals(after, before)
	type likeness struct {
		object      state.Ref
		field, text string
	}
	// From the surest pairing to the loosest. A pair of equals has stayed, or only moved.
	for _, like := range []func(Mention) likeness{
		func(m Mention) likeness { return likeness{m.Object, m.field, m.Text} },
		func(m Mention) likeness { return likeness{m.Object, m.field, m.name()} },
		func(m Mention) likeness { return likeness{text: m.Text} },
		func(m Mention) likeness { return likeness{object: m.Object, field: m.field} },
		func(m Mention) likeness { return likeness{text: m.name()} },
	} {
		free := map[likeness][]*Mention{}
		for i := range come {
			free[like(come[i])] = append(free[like(come[i])], &come[i])
		}
		gone = slices.DeleteFunc(gone, func(old Mention) bool {
			key := like(old)
			if len(free[key]) == 0 || key == (likeness{}) {
				return false
			}
			if successor := free[key][0]; successor.Text != old.Text {
				all = append(all, state.Replacement{Old: old.Text, New: successor.Text})
			}
			*free[key][0], free[key] = Mention{}, free[key][1:]
			return true
		})
		come = slices.DeleteFunc(come, func(m Mention) bool { return m.Text == "" })
	}
	return all
}

// originals are the sure references in those manifests that the others do not
// have alike. A Secret has none, since a message would quote them.
func originals(manifests, others []state.Manifest) []Mention {
	same := make(map[string]bool, len(others))
	for _, m := range others {
		same[m.Digest] = true
	}
	changed := slices.DeleteFunc(slices.Clone(manifests), func(m state.Manifest) bool { return same[m.Digest] || isSecret(m.Ref) })
	return slices.DeleteFunc(Mentions(changed), func(m Mention) bool {
		return !m.declared() && !m.qualified() && !dottedTag.MatchString(m.tag)
	})
}

// Then carries replacements on through later ones, and adds those. What has been
// put back, as by a revert, drops out.
func Then(earlier, later []state.Replacement) (all []state.Replacement) {
	next, listed := map[string]string{}, map[state.Replacement]bool{}
	for _, r := range later {
		next[r.Old] = r.New
	}
	for i, r := range slices.Concat(earlier, later) {
		if newer, ok := next[r.New]; ok && i < len(earlier) {
			r.New = newer
		}
		if r.Old != r.New && !listed[r] {
			all, listed[r] = append(all, r), true
		}
	}
	return all
}

// Stale finds the replacements that a reference has missed.
type Stale map[Reference][]state.Replacement

// Add makes a replacement's old digest count on its own, and its old tag with its repository.
func (s Stale) Add(r state.Replacement) {
	old, _ := ParseReference(r.Old)
	successor, _ := ParseReference(r.New)
	retagged := old.tagged() != successor.tagged()
	if old.tag != "" && retagged {
		s[old.tagged()] = append(s[old.tagged()], r)
	}
	if key := (Reference{digest: old.digest}); old.digest != "" && old.digest != successor.digest && (retagged || successor.digest != "") {
		s[key] = append(s[key], r)
	}
}

// Missed returns the first replacement that should have changed r too.
func (s Stale) Missed(r Reference) (state.Replacement, bool) {
	for _, replacement := range slices.Concat(s[Reference{digest: r.digest}], s[r.tagged()]) {
		// Beside the new digest, an old tag is only a comment.
		if successor, _ := ParseReference(replacement.New); r.digest == "" || r.digest != successor.digest {
			return replacement, true
		}
	}
	return state.Replacement{}, false
}

func (r Reference) tagged() Reference { return Reference{repository: r.repository, tag: r.tag} }
