package format

import (
	"strings"
	"testing"
)

func span(t *testing.T, text string) (r Range) {
	t.Helper()
	if err := r.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPlace(t *testing.T) {
	tests := []struct{ span, old, inside, new string }{
		{">=1.29 <=1.32", "1.28.15 1.3.0", "1.29.0 1.32.99 1.29.0-gke.1 1.32.3+k3s1 1.30.7-eks-d88609", "1.33.0 2.0.0"},
		{">= v1.29, <= v1.32", "1.28.15", "1.29.0 1.32.9", "1.33.0"},
		{">1.29 <1.32", "1.29.9", "1.30.0 1.31.9", "1.32.0"},
		{">=1.29.4 <1.29.6", "1.29.3", "1.29.4 1.29.5", "1.29.6"},
		{"1.30", "1.29.9 1.3.0", "1.30.0 1.30.9", "1.31.0"},
		{"=1.30.2", "1.30.1", "1.30.2-gke.5", "1.30.3"},
		{"<1.30", "", "1.0.0", "1.30.0"},
		{"", "", "1.0.0 9.9.9", ""},
	}
	for _, tt := range tests {
		for i, texts := range []string{tt.old, tt.inside, tt.new} {
			for text := range strings.FieldsSeq(texts) {
				if got := span(t, tt.span).Place(version(t, text)); got != i-1 {
					t.Errorf("%s in %q: %d, want %d", text, tt.span, got, i-1)
				}
			}
		}
	}
}

func TestRangesThatAreRefused(t *testing.T) {
	for cause, texts := range map[string][]string{
		"is not a range":             {"1.29 - 1.32", "1.29-1.32", "^1.29", "1.x", "=>1.29", ">=1", ">=1.29 || >=2.0", "≥1.29", ">="},
		"no version is in the range": {">=1.32 <=1.29", "1.29, 1.30", ">1.29 <1.30", ">1.29.3 <1.29.4"},
	} {
		for _, text := range texts {
			if err := new(Range).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v, want %q", text, err, cause)
			}
		}
	}
}

func TestSupported(t *testing.T) {
	settings := Settings{Versions: map[Version]Support{}}
	for listed, supports := range map[string]string{"1.15.1": "1.29", "1.15.3": "1.30", "1.16.2": "1.31", "main": "1.32"} {
		settings.Versions[version(t, listed)] = Support{span(t, supports)}
	}
	tests := []struct{ rule, version, want string }{
		{"a listed version has its own", "v1.15.3", "1.30"},
		{"an unlisted patch has the one before it", "1.15.2", "1.29"},
		{"the newest one before it", "1.15.9", "1.30"},
		{"or else the one after it", "1.15.0", "1.29"},
		{"a vendor's build has its release's", "1.15.3-eksbuild.1", "1.30"},
		{"a name must be listed", "main", "1.32"},
		{"an unlisted name has none", "next", ""},
		{"an unlisted minor has none", "1.17.0", ""},
		{"nor has another major", "2.15.3", ""},
	}
	for _, tt := range tests {
		if got, ok := settings.Supported(version(t, tt.version)); got.String() != tt.want || ok != (tt.want != "") {
			t.Errorf("%s: %s supports %q (%t), want %q", tt.rule, tt.version, got, ok, tt.want)
		}
	}
}
