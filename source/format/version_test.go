package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func version(t *testing.T, text string) (v Version) {
	t.Helper()
	if err := v.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAVersionIsItsText(t *testing.T) {
	tests := []struct{ typed, text, release string }{
		{"1.30", "1.30", "1.30"},
		{"1.10", "1.10", "1.10"},
		{"2024.01.05", "2024.01.05", "2024.01.05"},
		{"v1.30.0", "1.30.0", "1.30.0"},
		{"V2", "2", "2"},
		{"vnext", "vnext", "vnext"},
		{"v1.33.1-gke.1386000", "1.33.1-gke.1386000", "1.33.1"},
		{"v1.20.7-eks-d88609", "1.20.7-eks-d88609", "1.20.7"},
		{"v1.31.3+k3s1", "1.31.3+k3s1", "1.31.3"},
		{"1.1.1w", "1.1.1w", "1.1.1"},
		{"8a3f2c1", "8a3f2c1", "8a3f2c1"},
		{"99999999999999999999", "99999999999999999999", "99999999999999999999"},
	}
	for _, tt := range tests {
		v := version(t, tt.typed)
		if v.String() != tt.text || v.Release() != version(t, tt.release) || v != version(t, v.String()) {
			t.Errorf("%s reads as %s with release %s, want %s and %s", tt.typed, v, v.Release(), tt.text, tt.release)
		}
	}
}

func TestWhatCannotBeATagOrAFolderIsNoVersion(t *testing.T) {
	for _, text := range []string{"", "1,30", "1.2 beta", "../1.2", "1..2", "1/2", "-1", ">=1.2", "“1.2”", "1.2\n", strings.Repeat("1", 129)} {
		if v, err := ParseVersion(text); err == nil {
			t.Errorf("%q reads as %s", text, v)
		}
	}
}

func TestLess(t *testing.T) {
	tests := []struct{ rule, a, order, b string }{
		{"numbers are not text", "1.9.0", "<", "1.10.0"},
		{"1.30 is not 1.3", "1.4", "<", "1.30"},
		{"a v makes no difference", "v1.2.3", "?", "1.2.3"},
		{"GKE's is a release", "1.33.1-rc.1", "<", "1.33.1-gke.1386000"},
		{"EKS's is a release", "1.20.7-eks-d88609", "?", "1.20.7"},
		{"k3s's is a release", "1.31.3+k3s1", "?", "1.31.3"},
		{"GKE's revision", "1.33.1-gke.999000", "<", "1.33.1-gke.1386000"},
		{"EKS's revision", "1.11.4-eksbuild.2", "<", "1.11.4-eksbuild.14"},
		{"k3s's revision", "1.31.3+k3s2", "<", "1.31.3+k3s10"},
		{"RKE2's revision", "1.31.3+rke2r1", "<", "1.31.3+rke2r2"},
		{"k0s's revision", "1.31.3+k0s.0", "<", "1.31.3+k0s.1"},
		{"the patch counts before the revision", "1.33.1-gke.9", "<", "1.33.2-gke.1"},
		{"hashes have no order", "1.20.7-eks-186609", "?", "1.20.7-eks-d88609"},
		{"nor has a hash after a plus", "1.31.2+1452280", "?", "1.31.2+845f228"},
		{"nor has a bare hash", "1a3f2c1", "?", "8a3f2c1"},
		{"names have no order", "main", "?", "1.2.3"},
		{"a pre-release comes first", "1.34.0-rc.1", "<", "1.34.0"},
		{"however it is spelt", "1.34.0RC1", "<", "1.34.0"},
		{"OpenShift's nightly", "4.17.0-0.nightly-2024-09-01", "<", "4.17.0"},
		{"alpha before beta", "1.34.0-alpha.3", "<", "1.34.0-beta.0"},
		{"rc.10 after rc.9", "1.34.0-rc.9", "<", "1.34.0-rc.10"},
		{"ecr is not ec", "1.2.3-ecr", "?", "1.2.3"},
		{"a letter does not hide the patch", "1.2.9", "<", "1.2.10a"},
		{"no version has no order", "", "?", "1.2.3"},
	}
	for _, tt := range tests {
		a, b := version(t, tt.a), version(t, tt.b)
		if a.Less(b) != (tt.order == "<") || b.Less(a) {
			t.Errorf("%s: %s < %s is %t, and the reverse %t", tt.rule, a, b, a.Less(b), b.Less(a))
		}
	}
}

func TestMeets(t *testing.T) {
	tests := []struct {
		running, desired string
		want             bool
	}{
		{"1.33.1-gke.1386000", "1.33.1", true},
		{"1.20.7-eks-d88609", "1.20.7", true},
		{"1.31.3+k3s1", "1.31", true},
		{"1.33.4", "1.33.1", true},
		{"1.31.3+k3s2", "1.31.3+k3s1", true},
		{"main", "main", true},
		{"1.2.3", "", true},
		{"1.31.3+k3s1", "1.31.3+k3s2", false},
		{"1.31.3", "1.31.3+k3s1", false},
		{"1.34.0-rc.1", "1.34.0", false},
		{"1.3", "1.30", false},
		{"latest", "1.2.3", false},
		{"", "0.0.0", false},
	}
	for _, tt := range tests {
		if got := version(t, tt.running).Meets(version(t, tt.desired)); got != tt.want {
			t.Errorf("%q meets %q: %t, want %t", tt.running, tt.desired, got, tt.want)
		}
	}
}

func TestSortVersions(t *testing.T) {
	const want = "[1.9.0 1.10.0-rc.2 1.10.0-rc.10 1.10.0 1.10.0-gke.9 1.10.0-gke.10 1.30]"
	var versions []Version
	for text := range strings.FieldsSeq("1.30 1.10.0-gke.10 v1.10.0 1.10.0-rc.10 1.9.0 1.10.0-gke.9 1.10.0 1.10.0-rc.2") {
		versions = append(versions, version(t, text))
	}
	for range 2 {
		if got := fmt.Sprint(SortVersions(versions)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		slices.Reverse(versions)
	}
}
