package format

import (
	"strings"
	"testing"
	"time"
)

func FuzzVersions(f *testing.F) {
	for _, seed := range [][2]string{{"1.30", "v1.3"}, {"v1.33.1-gke.1386000", "1.33.1"}, {"1.31.3+k3s1", "1.31.3-rc.10"}, {"main", "8a3f2c1"}, {"vv1", "4.16"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		v, err := ParseVersion(a)
		if err != nil {
			return
		}
		if again, err := ParseVersion(v.String()); err != nil || again != v {
			t.Errorf("%q comes back from a status file as %q, %v", v, again, err)
		}
		if strings.Contains(v.String(), "..") || strings.ContainsAny(v.String(), "/\\ \n") {
			t.Errorf("%q is no safe name for a folder", v)
		}
		w, _ := ParseVersion(b)
		if v.Less(v) || v.Less(w) && w.Less(v) || !v.Meets(v) || v.Less(w) && !w.Meets(v) {
			t.Errorf("%q and %q have no consistent order", v, w)
		}
		if sorted := SortVersions([]Version{w, v}); v.Less(w) && sorted[0] != v {
			t.Errorf("%q is less than %q, but they sort as %q", v, w, sorted)
		}
	})
}

func FuzzRanges(f *testing.F) {
	for _, seed := range []string{">=1.29 <=1.32", "> v1.30.2, <1.33", "=1.31", "1.31", ">1.32 <1.33"} {
		f.Add(seed, "1.31.4")
	}
	f.Fuzz(func(t *testing.T, text, version string) {
		var r, again Range
		if r.UnmarshalText([]byte(text)) != nil {
			return
		}
		v, _ := ParseVersion(version)
		if err := again.UnmarshalText([]byte(r.String())); err != nil || again.Place(v) != r.Place(v) {
			t.Errorf("%q does not read back the same: %v", text, err)
		}
	})
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"0 2 * * SAT", "CRON_TZ=UTC", "TZ=Europe/Berlin 30 2 * 3 7", "0 0 29 2 *", "@weekly", "*/7 1-3 ? JAN 5-7/2"} {
		f.Add(seed, uint32(1_806_195_600))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		c, err := ParseCron(text)
		if err != nil {
			return
		}
		now := time.Unix(int64(seconds), 0)
		if next := c.Next(now, c.Zone); !next.IsZero() && (!next.After(now) || !c.Next(next.Add(-time.Second), c.Zone).Equal(next)) {
			t.Errorf("after %s, %q comes at %s", now, text, next)
		}
	})
}
