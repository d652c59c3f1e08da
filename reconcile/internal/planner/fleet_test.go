package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/reconcile/internal/planner"
	"github.com/upkeep-sh/upkeep/reconcile/internal/status"
	"github.com/upkeep-sh/upkeep/source/format"
)

// A flotilla is a fleet on a clock of its own. Its reconcilers have no schedule:
// each looks only when it has asked to be woken, or when a peer has news for it.
// Steps take no time.
type flotilla struct {
	*testing.T
	now   time.Time
	ships []*ship
	log   []string
}

type ship struct {
	*voyage
	status format.Status
	queue  []planner.Ticket
	wake   time.Time
	// promised is the time that next last gave, until a step starts.
	promised time.Time
}

func (f *flotilla) add(name, wave string, all []format.Wave, calendar format.Calendar) {
	s := from("1.33.4", "1.34.3").with(workers("1.33.4"))
	s.parts = bumped("1", "2").parts
	v := s.begin()
	v.cluster.Name, v.cluster.Wave, v.cluster.Waves, v.cluster.Calendar = name, wave, all, calendar
	f.now, f.ships = v.at.Now, append(f.ships, &ship{voyage: v, wake: v.at.Now})
}

func (f *flotilla) moment() planner.Moment {
	at := planner.Moment{Now: f.now}
	for _, s := range f.ships {
		at.Peers = append(at.Peers, planner.Peer{Cluster: s.cluster, Status: s.status})
	}
	return at
}

func (f *flotilla) sail() {
	for range 1000 {
		var next time.Time
		i := slices.IndexFunc(f.ships, func(s *ship) bool {
			next = format.Sooner(next, s.wake)
			return s.wake.Equal(f.now) || planner.Outdated(s.cluster, s.queue, f.moment())
		})
		switch {
		case i >= 0:
			f.pass(f.ships[i])
		case next.IsZero():
			return
		default:
			f.now = next
		}
	}
	f.Fatal("the fleet never comes to rest")
}

func (f *flotilla) pass(s *ship) {
	for {
		s.at = f.moment()
		p := s.plan()
		if p.Claim != nil {
			s.status = status.Claim(s.status, 0, s.cluster, *p.Claim, format.Request{}).Status
			continue
		}
		s.status = status.Compose(s.status, status.Facts{Cluster: s.cluster, Now: f.now, Looked: f.now, HoldsSlot: s.status.Slot != "", Seen: s.Cluster, Plan: p})
		i := slices.IndexFunc(p.Steps, planner.Step.Ready)
		if i < 0 {
			if s.queue, s.wake = p.Queue, format.Sooner(p.Wake, status.SoakEnds(s.cluster, s.status, f.now)); p.Next != nil {
				s.promised = p.Next.At
			}
			return
		}
		step := p.Steps[i]
		if _, frozen := s.cluster.Frozen(f.now); frozen || !s.cluster.Opens(f.now).Equal(f.now) || !s.promised.IsZero() && !s.promised.Equal(f.now) {
			f.Errorf("%s starts %s at %s, and had promised %s", s.cluster.Name, step.Subject, f.now, s.promised)
		}
		f.log, s.promised = append(f.log, fmt.Sprint(f.now.UTC().Format("01-02 15:04 "), s.cluster.Name, " ", step.Subject.Short())), time.Time{}
		if s.take(step); step.Subject == format.ControlPlane {
			s.Journal.Hopped = f.now
		} else if step.Action == state.Apply {
			s.Inventories["web"].Healthy.Since = f.now
		}
	}
}

func TestAFleetGoesThroughCanarySoakFreezeAndWindow(t *testing.T) {
	f := &flotilla{T: t}
	all := []format.Wave{{Name: "canary", Soak: 24 * time.Hour}, {Name: "prod", Soak: time.Hour, MaxParallel: new(1)}}
	f.add("edge", "", all, format.Calendar{})
	f.add("eu", "prod", all, format.Calendar{Windows: weekly, Freezes: []format.Freeze{freeze("2026-12-20", "2027-01-04")}})
	f.add("us", "prod", all, format.Calendar{Windows: weekly})
	f.add("dev", "canary", all, format.Calendar{})
	f.ships[3].cluster.ControlPlane.Soak = 2 * time.Hour
	f.sail()

	want := []string{
		"01-02 00:00 dev control-plane", "01-02 00:00 dev web", "01-02 02:00 dev pool/workers",
		"01-04 01:00 us control-plane", "01-04 01:00 us web", "01-04 01:00 us pool/workers",
		"01-11 01:00 eu control-plane", "01-11 01:00 eu web", "01-11 01:00 eu pool/workers",
		"01-11 02:00 edge control-plane", "01-11 02:00 edge web", "01-11 02:00 edge pool/workers",
	}
	if !slices.Equal(f.log, want) {
		t.Errorf("the steps start:\n%s\nwant:\n%s", strings.Join(f.log, "\n"), strings.Join(want, "\n"))
	}
}

// Whatever the calendars, every cluster arrives, each step at the time that was
// last promised, and none before the earlier waves have soaked.
func TestEveryFleetKeepsItsPromises(t *testing.T) {
	for seed := range uint64(60) {
		random, f := rand.New(rand.NewPCG(seed, 0)), &flotilla{T: t}
		hours := func(most int) time.Duration { return time.Duration(random.IntN(most)) * time.Hour }
		all := []format.Wave{{Name: "a", Soak: hours(50)}, {Name: "b", Soak: hours(3)}, {Name: "c"}}
		for i := range 5 {
			var c format.Calendar
			for range random.IntN(3) {
				start := typed[format.Cron](fmt.Sprintf("%d %d * * %d", random.IntN(60), random.IntN(24), random.IntN(8)))
				c.Windows = append(c.Windows, format.Window{Start: start, Duration: time.Hour + hours(30), Timezone: typed[format.Zone]("America/New_York")})
			}
			for range random.IntN(3) {
				first := 1 + random.IntN(15)
				c.Freezes = append(c.Freezes, freeze(fmt.Sprintf("2027-01-%02d", first), fmt.Sprintf("2027-01-%02d", first+random.IntN(9))))
			}
			f.add(fmt.Sprint("c", i), all[random.IntN(3)].Name, all, c)
			f.ships[i].cluster.ControlPlane.Soak = hours(6)
		}
		f.sail()
		for _, s := range f.ships {
			_, rank := format.WaveOf(all, s.cluster.Wave)
			for _, other := range f.ships {
				wave, earlier := format.WaveOf(all, other.cluster.Wave)
				if earlier < rank && (s.Journal.Hopped.Before(other.status.SoakingSince(other.cluster).Add(wave.Soak)) ||
					s.status.Components["web"].Since.Before(other.status.Components["web"].Since.Add(wave.Soak))) {
					t.Errorf("%s goes before %s has soaked", s.cluster.Name, other.cluster.Name)
				}
			}
			if s.status.Phase != format.PhaseCurrent {
				t.Errorf("%s ends %s", s.cluster.Name, s.status.Summary)
			}
		}
		if t.Failed() {
			t.Fatalf("seed %d:\n%s", seed, strings.Join(f.log, "\n"))
		}
	}
}

func TestASickCanaryReleasesNoKubernetes(t *testing.T) {
	for _, tt := range []struct {
		name       string
		soak, sick time.Duration
		want       string
	}{
		{"without a soak, until it is well", 0, time.Hour, "01-02 01:00 eu control-plane"},
		{"a node that is soon ready costs nothing", 24 * time.Hour, time.Minute, "01-03 00:00 eu control-plane"},
		{"lasting ill health starts the soak again", 24 * time.Hour, 23 * time.Hour, "01-03 23:00 eu control-plane"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f, all := &flotilla{T: t}, []format.Wave{{Name: "canary", Soak: tt.soak}}
			f.add("dev", "canary", all, format.Calendar{})
			dev := f.ships[0]
			f.pass(dev)
			dev.status, dev.Nodes[len(dev.Nodes)-1].Ready = format.Status{}, false
			f.pass(dev)
			f.add("eu", "", all, format.Calendar{})
			eu := f.ships[1]
			eu.cluster.Components[0].Version, f.log = version("1"), nil
			f.pass(eu)

			f.now = f.now.Add(tt.sick)
			dev.Nodes[len(dev.Nodes)-1].Ready, dev.wake = true, f.now
			if f.sail(); len(f.log) == 0 || f.log[0] != tt.want {
				t.Errorf("the steps start %q, want first %s", f.log, tt.want)
			}
		})
	}
}

func TestAPinnedPoolSoaksOnItsOwn(t *testing.T) {
	f, all := &flotilla{T: t}, []format.Wave{{Name: "canary", Soak: 24 * time.Hour}}
	f.add("eu", "", all, format.Calendar{})
	f.add("dev", "canary", all, format.Calendar{})
	for _, pin := range []string{"1.33.4", "1.34.3"} {
		f.log, f.now = nil, f.now.Add(time.Hour)
		for _, s := range f.ships {
			s.cluster.Pools[0].Version, s.wake = version(pin), f.now
		}
		f.sail()
	}
	if want := []string{"01-03 02:00 dev pool/workers", "01-04 02:00 eu pool/workers"}; !slices.Equal(f.log, want) {
		t.Errorf("the steps start %q, want %q", f.log, want)
	}
}
