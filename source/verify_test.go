package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/upkeep-sh/upkeep/source/format"
)

// A signedFleet is a checkout whose main is a signed commit, on top of an older one.
type signedFleet struct {
	gitDir
	key           key
	older, signed string
	events        int
}

// record has upkeep commit status, signed with a key that is listed by mistake.
func (f *signedFleet) record() {
	f.events++
	mustRecord(f.t, mustOpen(f.t, Options{Location: f.dir, Trust: Trust{TrustedKeys: f.key.public, SigningKey: f.key.private}}), f.events)
}

// join moves main to an unsigned commit with the files of one commit and any parents.
func (f *signedFleet) join(filesOf string, parents ...string) string {
	args := []string{"commit-tree", "-m", "Merge", filesOf + "^{tree}"}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	f.git("reset", "-q", "--hard", f.git(args...))
	return f.head()
}

// mergeRequest merges a branch as a host's button does, unsigned, after status has moved on.
func (f *signedFleet) mergeRequest(change func()) string {
	f.git("switch", "-q", "-C", "request")
	change()
	f.git("switch", "-q", "main")
	f.record()
	f.git("merge", "-q", "--no-ff", "-X", "theirs", "-m", "Merge", "request")
	return f.head()
}

func TestWhichTipsAreVerified(t *testing.T) {
	t.Parallel()
	k := newSSHKey(t)
	unsigned := func(f *signedFleet) string { return f.commit("Change", "clusters/prod.yaml", "description: unsigned") }
	// Each returns the commit at fault, or "".
	for name, story := range map[string]func(f *signedFleet) string{
		"status commits on a signed one, whoever makes them": func(f *signedFleet) string {
			f.record()
			f.commit("Edit", "status/prod.yaml", "phase: Current")
			return ""
		},
		"upkeep's signed commits do not vouch": func(f *signedFleet) string {
			defer f.record()
			return unsigned(f)
		},
		"nor do more of them than are walked twice": func(f *signedFleet) string {
			f.events = 2 * worthRemembering
			defer f.record()
			defer f.record()
			return unsigned(f)
		},
		"nor does a signed edit of status": func(f *signedFleet) string {
			defer f.sign(k, "status/prod.yaml", "phase: Current")
			return unsigned(f)
		},
		"a signed empty commit does": func(f *signedFleet) string {
			unsigned(f)
			f.record()
			f.sign(k)
			f.record()
			return ""
		},
		"a change in upkeep's name, even with its key": func(f *signedFleet) string {
			f.record()
			f.write("clusters/prod.yaml", "description: amended")
			f.with(k, "commit", "-q", "-a", "-S", "--amend", "--no-edit")
			return f.head()
		},
		"an unsigned return to older signed files": func(f *signedFleet) string { return f.join(f.older, f.signed) },
		"the same, as a merge":                     func(f *signedFleet) string { return f.join(f.older, f.older, f.signed) },
		"the same, merged once more": func(f *signedFleet) string {
			back := f.join(f.older, f.older, f.signed)
			f.join(f.older, f.older, back)
			return back
		},
		"the same, as a revert that is merged": func(f *signedFleet) string {
			back := f.join(f.older, f.signed)
			f.join(f.older, f.older, back)
			return back
		},
		"a host's merge of a signed, up-to-date request": func(f *signedFleet) string {
			f.mergeRequest(func() { f.sign(k, "a", "1") })
			f.mergeRequest(func() { f.sign(k, "a", "2") })
			return ""
		},
		"a host's merge of a request that vouches": func(f *signedFleet) string {
			unsigned(f)
			f.mergeRequest(func() { f.sign(k) })
			return ""
		},
		"a host's merge of an unsigned request": func(f *signedFleet) (culprit string) {
			f.mergeRequest(func() { culprit = unsigned(f) })
			return culprit
		},
		"a host's merge of two changes, which nobody signed together": func(f *signedFleet) string {
			return f.mergeRequest(func() {
				f.git("reset", "-q", "--hard", f.older)
				f.sign(k, "a", "1")
			})
		},
		"a signed merge of an unsigned request": func(f *signedFleet) string {
			f.mergeRequest(func() { unsigned(f) })
			f.with(k, "commit", "-q", "-S", "--amend", "--no-edit")
			return ""
		},
		"the status folder made a link": func(f *signedFleet) string { return f.commit("Link", "status", "-> clusters") },
	} {
		t.Run(name, func(t *testing.T) {
			f := &signedFleet{gitDir: newCheckout(t), key: k}
			f.older = f.sign(k, "clusters/prod.yaml", "description: older")
			f.signed = f.sign(k, "clusters/prod.yaml", "description: signed")
			if culprit := story(f); culprit == "" {
				f.wantDoubt("the tip", k.public)
			} else {
				f.wantDoubt("the tip", k.public, "commit "+culprit[:12]+" is ", "the last verified commit is "+f.signed[:12])
			}
		})
	}
}

func TestAnUnverifiedCommitHasNoSay(t *testing.T) {
	t.Parallel()
	k, h := newSSHKey(t), newLocalHost(t)
	h.options.Trust.TrustedKeys = k.public
	h.person.sign(k, "upkeep.yaml", "statusBranch: one", "clusters/prod.yaml", "{context: real, labels: {region: eu}}", "clusters/dev.yaml", "{}")
	h.person.git("push", "-q")
	h.person.git("mv", "clusters/dev.yaml", "clusters/new.yaml")
	culprit := h.person.commit("Change", "upkeep.yaml", "statusBranch: two", "clusters/prod.yaml", "{context: other, labels: {region: us}}")
	h.person.git("push", "-q")

	tip := mustRecord(t, mustOpen(t, h.options), 1)
	wantSame(t, "the branches", h.bare.git("branch", "--format=%(refname:short)"), "main\none")
	names, err := tip.Clusters()
	mustDo(t, err)
	wantSame(t, "the clusters", fmt.Sprint(names), "[dev new prod]")
	for _, name := range names {
		cluster, _ := tip.Cluster(name)
		wantSame(t, name+"'s fault", cluster.Faults[0].Reason, format.UnverifiedCommit)
	}
	prod, _ := tip.Cluster("prod")
	wantSame(t, "prod's context and region", prod.Context+" "+prod.Labels["region"], "real eu")
	change, err := tip.LastChange(tip.Inputs("dev"), nil)
	mustDo(t, err)
	wantSame(t, "the revision", change.Revision, culprit)
}

func TestWithNoVerifiedCommitNoBranchIsChosen(t *testing.T) {
	t.Parallel()
	h := newLocalHost(t)
	h.options.Trust.TrustedKeys = newSSHKey(t).public
	h.bare.git("branch", "release", "main")
	h.merge("Change", "upkeep.yaml", "statusBranch: release")
	_, err := mustOpen(t, h.options).Record(t.Context(), upTo("prod", 1))
	wantWords(t, err, "no verified commit says where status belongs")
}

func TestNoManifestComesFromTheUnsignedStatusFolder(t *testing.T) {
	t.Parallel()
	k, g := newSSHKey(t), newCheckout(t)
	g.sign(k, "components/web", "-> ../status/web")
	g.commit("Add", "status/web/web.yaml", "kind: Pod", "status/prod.yaml", "lastEvent: 7")
	s := mustRead(t, Options{Location: g.dir, Branch: "main", Trust: Trust{TrustedKeys: k.public}})
	for _, name := range []string{"status/web/web.yaml", "components/web/web.yaml"} {
		_, err := fs.ReadFile(s.Files(), name)
		wantSame(t, name+" is absent", errors.Is(err, fs.ErrNotExist), true)
	}
	wantLastEvent(t, s, 7)
}

func TestKeysAreReadAgainWhenTheyRotate(t *testing.T) {
	t.Parallel()
	first, second, g := newSSHKey(t), newSSHKey(t), newCheckout(t)
	g.sign(first, "clusters/prod.yaml", "{}")
	trust := Trust{TrustedKeys: fileWith(t, textOf(t, first.public)), SigningKey: fileWith(t, textOf(t, first.private))}
	r := mustOpen(t, Options{Location: g.dir, Trust: trust})
	before := mustRecord(t, r, 1)

	mustDo(t, os.Rename(second.public, trust.TrustedKeys))
	mustDo(t, os.Rename(second.private, trust.SigningKey))
	after := mustFetch(t, r)
	prod, _ := after.Cluster("prod")
	wantSame(t, "the faults", len(prod.Faults), 1)
	wantSame(t, "workers are told", after.Content() != before.Content(), true)
	mustRecord(t, r, 2)
	g.with(second, "verify-commit", "HEAD")
}

// BenchmarkFetchAtRest is what a pass pays to learn that nothing has changed in a local repository.
func BenchmarkFetchAtRest(b *testing.B) {
	k := newSSHKey(b)
	for _, c := range []struct{ name, settings, keys string }{
		{"plain", "{}", ""}, {"statusBranch", "statusBranch: one", ""}, {"trusted-keys", "{}", k.public},
	} {
		b.Run(c.name, func(b *testing.B) {
			g := newCheckout(b)
			g.sign(k, "upkeep.yaml", c.settings)
			r := mustOpen(b, Options{Location: g.dir, Trust: Trust{TrustedKeys: c.keys}})
			mustRecord(b, r, 1000)
			mustFetch(b, r)
			for b.Loop() {
				mustFetch(b, r)
			}
		})
	}
}
