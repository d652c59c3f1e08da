package fleet

import (
	"fmt"
	"slices"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

func checkCalendar(d *strict.Decoder, c format.Calendar) {
	for i, w := range c.Windows {
		path := fmt.Sprintf("windows.%d", i)
		if w.Start.IsZero() {
			d.Lacks(path, "the window has no start", `add one, such as start: "0 2 * * SAT"`)
		}
		if w.Duration == 0 {
			d.Lacks(path, "the window is never open", "give it a duration, such as 4h")
		}
		if none := (format.Zone{}); w.Timezone != none && w.Start.Zone != none && w.Timezone != w.Start.Zone {
			d.Fail(d.At(path+".timezone"), "start names another time zone", "take the prefix off start")
		}
	}
	for i, f := range c.Freezes {
		path := fmt.Sprintf("freezes.%d", i)
		if from, until := f.Span(); f.From.IsZero() || f.Until.IsZero() {
			d.Lacks(path, "the freeze needs both from and until", "add the other, such as until: 2027-01-04; to stop with no end, use paused")
		} else if !from.IsZero() && !until.IsZero() && !from.Before(until) {
			d.Fail(d.At(path+".until"), "the freeze ends before it starts", "correct from or until")
		}
	}
}

func (f *Fleet) checkWaves(d *strict.Decoder) {
	for i, wave := range f.settings.Waves {
		path := fmt.Sprintf("waves.%d", i)
		if wave.Name == "" {
			d.Lacks(path, "the wave has no name", "add one, such as name: canary")
		} else if _, first := format.WaveOf(f.settings.Waves, wave.Name); checkName(d, d.At(path), "wave", wave.Name) && first < i {
			d.Fail(d.At(path), fmt.Sprintf("there is a wave %s already", wave.Name), "rename or remove one of them")
		}
		if wave.MaxParallel != nil && *wave.MaxParallel < 1 {
			d.Fail(d.At(path+".maxParallel"), "no cluster of the wave could ever start", "write 1 or more, or remove maxParallel for no limit")
		}
	}
}

func (f *Fleet) checkWave(d *strict.Decoder, name string) {
	var names []string
	for _, wave := range f.settings.Waves {
		names = append(names, wave.Name)
	}
	if name == "" || slices.Contains(names, name) {
		return
	}
	remedy := "add it to waves in upkeep.yaml"
	if nearest, ok := format.Nearest(name, names); ok {
		remedy = fmt.Sprintf("did you mean %q? If not, %s", nearest, remedy)
	} else if names != nil {
		remedy += ", or use one of " + format.List(names)
	}
	d.Fail(d.At("wave"), fmt.Sprintf("there is no wave %q", name), remedy)
}
