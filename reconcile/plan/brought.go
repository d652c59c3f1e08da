package plan

import (
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// Brought splits a change's blockers into those that it brings and those that
// its base has too. A fault that has only moved down its file is not new.
func Brought(blockers, base []format.Finding) (brought, inherited []format.Finding) {
	gist := func(f format.Finding) format.Finding {
		return format.Finding{Subject: f.Subject, Reason: f.Reason, Message: strings.Replace(f.Message, f.At.String(), f.At.File, 1)}
	}
	base = slices.Clone(base)
	for _, f := range blockers {
		if i := slices.IndexFunc(base, func(old format.Finding) bool { return gist(old) == gist(f) }); i >= 0 {
			base, inherited = slices.Delete(base, i, i+1), append(inherited, f)
		} else {
			brought = append(brought, f)
		}
	}
	return brought, inherited
}
