package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
)

// upTo builds as the loop does: one record for each of a cluster's events that the tip lacks.
func upTo(cluster string, newest int) func(*Snapshot) ([]format.Record, error) {
	return func(tip *Snapshot) (records []format.Record, _ error) {
		last, err := tip.LastEvent(cluster)
		for n := last + 1; n <= newest; n++ {
			e := format.Event{Number: n, Outcome: format.Outcome{Subject: format.WholeCluster, Finished: time.Unix(1e9+int64(n), 0)}}
			records = append(records, format.Record{Status: format.Status{Cluster: cluster, LastEvent: n}, Event: e, Headline: fmt.Sprint("event ", n)})
		}
		return records, err
	}
}

func mustRecord(t testing.TB, r *Repository, newest int) *Snapshot {
	t.Helper()
	s, err := r.Record(t.Context(), upTo("prod", newest))
	mustDo(t, err)
	return s
}

func mustRead(t testing.TB, o Options) *Snapshot {
	t.Helper()
	s, err := Read(t.Context(), o)
	mustDo(t, err)
	return s
}

// eventsOn returns the numbers of the events that git finds, oldest first.
func (h *gitHost) eventsOn(branch string) string {
	h.bare.t.Helper()
	return strings.Join(strings.Fields(h.bare.git("log", "--reverse", "--format=%(trailers:key=Upkeep-Event,valueonly)", branch)), " ")
}

func wantLog(t *testing.T, o Options, want string) {
	t.Helper()
	page, err := mustRead(t, o).WholeLog(t.Context(), o, Query{})
	mustDo(t, err)
	var numbers []int
	for _, e := range page.Entries {
		numbers = append(numbers, e.Number)
	}
	wantSame(t, "the log", fmt.Sprint(numbers), want)
}

func wantLastEvent(t *testing.T, s *Snapshot, want int) {
	t.Helper()
	status, err := s.Status("prod")
	mustDo(t, err)
	wantSame(t, "lastEvent", status.LastEvent, want)
}

func TestAStatusBranchHoldsStatusAloneAndLeavesMainAlone(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		main := h.merge("Protect main", "fleet/upkeep.yaml", "statusBranch: upkeep/status", "fleet/clusters/prod.yaml", "{}")
		h.options.Path = "fleet"
		r := mustOpen(t, h.options)
		before := mustFetch(t, r)
		after := mustRecord(t, r, 2)

		wantSame(t, "main", h.bare.git("rev-parse", "main"), main)
		wantSame(t, "the branch's files", h.bare.git("ls-tree", "-r", "--name-only", "upkeep/status"), "fleet/status/README.md\nfleet/status/prod.yaml")
		wantSame(t, "the branch's commits", h.bare.git("rev-list", "--count", "upkeep/status"), "2")
		h.bare.fsck()
		wantSame(t, "the commit", after.Commit(), main)
		wantSame(t, "the content", after.Content(), before.Content())
		wantSame(t, "the identity has changed", after.Identity() != before.Identity(), true)
		wantSame(t, "the identity after a fetch", mustFetch(t, r).Identity(), after.Identity())
		wantLog(t, h.options, "[2 1]")
	})
}

func TestSwitchingBranchesLosesNoEventAndRepeatsNone(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		h.merge("Add a quiet cluster", "clusters/quiet.yaml", "{}")
		running := mustOpen(t, h.options)
		_, err := running.Record(t.Context(), func(*Snapshot) ([]format.Record, error) {
			return []format.Record{{Status: format.Status{Cluster: "quiet", ID: "6c1d"}, Headline: "first seen"}}, nil
		})
		mustDo(t, err)
		mustRecord(t, running, 1)
		for i, settings := range []string{"statusBranch: one", "statusBranch: two", "{}", "statusBranch: one"} {
			h.merge("Move status", "upkeep.yaml", settings)
			fresh := Options{Location: h.options.Location}
			wantLastEvent(t, mustRead(t, fresh), 2*i+1)
			mustRecord(t, running, 2*i+2) // It has not fetched the switch.
			mustRecord(t, mustOpen(t, fresh), 2*i+3)
		}
		for branch, want := range map[string]string{"main": "1 6 7", "one": "2 3 8 9", "two": "4 5"} {
			wantSame(t, "the events on "+branch, h.eventsOn(branch), want)
			wantSame(t, "the quiet cluster is on "+branch, strings.Contains(h.bare.git("show", branch+":status/quiet.yaml"), "6c1d"), true)
		}
		wantLog(t, h.options, "[0 9 8 7 6 5 4 3 2 1]")
		h.person.git("pull", "-q")
		wantLog(t, Options{Location: h.person.dir}, "[0 9 8 7 6 5 4 3 2 1]")
	})
}

func TestAnEventThatRacedASwitchIsShownOnce(t *testing.T) {
	h := newLocalHost(t)
	h.merge("Protect main", "upkeep.yaml", "statusBranch: one")
	r := mustOpen(t, h.options)
	mustRecord(t, r, 2)
	late := h.bare.git("rev-parse", "one")
	h.bare.git("branch", "-f", "one", "one~")
	h.merge("Move status back", "upkeep.yaml", "{}")
	mustFetch(t, r)
	mustRecord(t, r, 3)
	h.bare.git("branch", "-f", "one", late)
	wantLog(t, h.options, "[3 2 1]")
}

func TestRivalsCreateAStatusBranchOnce(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		h.merge("Protect main", "upkeep.yaml", "statusBranch: status")
		var rivals sync.WaitGroup
		for _, cluster := range []string{"a", "a", "b", "c"} {
			r := mustOpen(t, Options{Location: h.options.Location})
			mustFetch(t, r)
			rivals.Go(func() {
				if _, err := r.Record(t.Context(), upTo(cluster, 1)); err != nil {
					t.Error(err)
				}
			})
		}
		rivals.Wait()
		subjects := strings.Split(h.bare.git("log", "--format=%s", "status", "--"), "\n")
		wantSame(t, "the commits", fmt.Sprint(slices.Sorted(slices.Values(subjects))), "[a: event 1 b: event 1 c: event 1]")
	})
}

func TestAPushToAStatusBranchBringsNewsOfMain(t *testing.T) {
	h := newHTTPHost(t)
	h.merge("Protect main", "upkeep.yaml", "statusBranch: one")
	r := mustOpen(t, h.options)
	mustRecord(t, r, 1)
	pause := h.merge("Pause", "upkeep.yaml", "statusBranch: one\npaused: true")
	wantSame(t, "the tip", mustRecord(t, r, 2).Commit(), pause)

	before := h.server.Requests()
	mustFetch(t, r)
	mustRecord(t, r, 2)
	wantSame(t, "requests at rest", h.server.Requests()-before, 2)
}

func TestADeletedStatusBranchIsMadeAgain(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		r := mustOpen(t, h.options)
		mustRecord(t, r, 1)
		h.merge("Protect main", "upkeep.yaml", "statusBranch: one")
		mustRecord(t, r, 2)
		h.bare.git("branch", "-D", "one")
		mustRecord(t, r, 3)
		wantSame(t, "the events", h.eventsOn("one"), "2 3")
	})
}

func TestADeletedStatusFileIsNotBroughtBackFromElsewhere(t *testing.T) {
	h := newLocalHost(t)
	r := mustOpen(t, h.options)
	mustRecord(t, r, 1)
	for i, branch := range []string{"one", "two"} {
		h.merge("Move status", "upkeep.yaml", "statusBranch: "+branch)
		mustRecord(t, r, i+2)
	}
	h.person.git("fetch", "-q")
	h.person.git("switch", "-q", "two")
	h.person.git("rm", "-q", "status/prod.yaml")
	h.person.commit("Accept the rebuilt cluster")
	h.person.git("push", "-q")

	tip := mustFetch(t, r)
	_, err := tip.Status("prod")
	wantSame(t, "there is no status", errors.Is(err, ErrNoStatus), true)
	mustRecord(t, r, 4)
	wantSame(t, "the events", h.eventsOn("two"), "3 4")
}

func TestAFaultInTheSettingsDoesNotMoveStatus(t *testing.T) {
	h := newLocalHost(t)
	h.merge("Protect main", "upkeep.yaml", "statusBranch: one")
	for i, typo := range []string{"statusBranhc: one", "statusBranch: [", "statusBranch: two\npasued: true", "statusBranch: a..b"} {
		h.merge("Make a typo", "upkeep.yaml", typo)
		mustRecord(t, mustOpen(t, h.options), i+1)
	}
	wantSame(t, "the events", h.eventsOn("one"), "1 2 3 4")
}

func TestTheStatusBranchMayBeTheFleetsOwn(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		h.merge("Say so", "upkeep.yaml", "statusBranch: main")
		r := mustOpen(t, h.options)
		mustRecord(t, r, 1)
		h.merge("Change the fleet", "clusters/prod.yaml", "v2")
		wantFile(t, mustRecord(t, r, 2), "clusters/prod.yaml", "v2")
		wantSame(t, "the events", h.eventsOn("main"), "1 2")
		wantLog(t, h.options, "[2 1]")
	})
}

func TestARefusalNamesTheWayOut(t *testing.T) {
	h := newHTTPHost(t)
	h.hook("pre-receive", `read old new ref; test "$(git log -1 --format=%an $new)" != upkeep || { echo "protected"; exit 1; }`)
	r := mustOpen(t, h.options)
	_, err := r.Record(t.Context(), upTo("prod", 1))
	wantWords(t, err, "push refused", "set statusBranch in upkeep.yaml")
	h.merge("Protect main", "upkeep.yaml", "statusBranch: one")
	_, err = r.Record(t.Context(), upTo("prod", 1))
	wantWords(t, err, "push refused", "let upkeep write to branch one")
}

func TestAStatusBranchThatClashesWithAnotherIsAnError(t *testing.T) {
	onBothHosts(t, func(t *testing.T, h *gitHost) {
		h.bare.git("branch", "upkeep/old", "main")
		h.bare.git("pack-refs", "--all")
		for _, name := range []string{"upkeep", "main/status"} {
			h.merge("Protect main", "upkeep.yaml", "statusBranch: "+name)
			_, err := mustOpen(t, h.options).Record(t.Context(), upTo("prod", 1))
			wantWords(t, err, "push refused", name)
		}
		wantSame(t, "the branches", h.bare.git("branch", "--format=%(refname:short)"), "main\nupkeep/old")
	})
}

func TestACheckoutFetchesOnlyAStatusBranchThatItLacks(t *testing.T) {
	h := newHTTPHost(t)
	h.merge("Protect main", "upkeep.yaml", "statusBranch: one")
	h.person.git("remote", "set-url", "origin", h.options.Location)
	checkout := Options{Location: h.person.dir, StateDir: t.TempDir()}
	_, err := mustRead(t, checkout).Status("prod")
	wantSame(t, "there is no status yet", errors.Is(err, ErrNoStatus), true)

	r := mustOpen(t, h.options)
	mustRecord(t, r, 1)
	fetched := mustRead(t, checkout)
	wantLastEvent(t, fetched, 1)
	wantSame(t, "the checkout's branches", h.person.git("branch", "-a", "--format=%(refname:short)"), "main\norigin/main")

	h.server.SetDown(true)
	_, err = Read(t.Context(), checkout)
	wantWords(t, err, "read the status branch one", "503")
	again, err := fetched.Reread(t.Context(), checkout)
	mustDo(t, err)
	wantLastEvent(t, again, 1)
	wantLastEvent(t, Cached(h.options), 1)

	h.server.SetDown(false)
	h.person.git("fetch", "-q")
	mustRecord(t, r, 2)
	h.server.SetDown(true)
	wantLastEvent(t, mustRead(t, checkout), 1)
}

func TestACheckoutWithoutOriginGetsTheStatusBranch(t *testing.T) {
	g := newCheckout(t)
	head := g.commit("Keep status apart", "upkeep.yaml", "statusBranch: upkeep/status")
	mustRecord(t, mustOpen(t, Options{Location: g.dir}), 1)
	wantSame(t, "HEAD", g.head(), head)
	wantSame(t, "git status", g.git("status", "--porcelain"), "")
	wantLastEvent(t, mustRead(t, Options{Location: g.dir}), 1)
	g.fsck()
}
