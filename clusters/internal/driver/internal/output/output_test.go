package output

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTail(t *testing.T) {
	env := []string{
		"CLOUD_TOKEN=hunter2-long", "TF_VAR_db_password=line one\nline two", "HCLOUD_KEY=opensesame",
		"REGION=eu-west-1", "PWD=/checkout", "USE_TOKEN=true", "TOKEN_FILE=/run/identity",
	}
	// In pieces, so that no scanner takes this file for a leak.
	begin, end := "-----BEGIN "+"PRIVATE KEY-----\n", "-----END "+"PRIVATE KEY-----\n"
	tests := []struct{ name, text, want string }{
		{"secret variables", "got hunter2-long and opensesame", "got *** and ***"},
		{"each line of a variable", "> line one\n> line two", "> ***\n> ***"},
		{"a secret split by a colour", "hunter2\x1b[0m-long", "***"},
		{"other variables stay", "eu-west-1 /checkout true /run/identity", "eu-west-1 /checkout true /run/identity"},
		{"URL credentials", "GET https://robot:p@ss@example.com/a@b", "GET https://***@example.com/a@b"},
		{"a header", "Authorization: Basic cm9ib3Q=", "Authorization: ***"},
		{"a bearer token", "sent Bearer abc.def-123 twice", "sent Bearer *** twice"},
		{"a bootstrap token", "using abcdef.0123456789abcdef now", "using *** now"},
		{"pairs", `password=abc api_key: def "clientSecret": "g h" size=3`, `password=*** api_key: *** "clientSecret": *** size=3`},
		{"flags", "join --certificate-key 0f3a --token x1 --node a", "join --certificate-key *** --token *** --node a"},
		{"a signed URL", "https://example.com/b?sig=abc&sv=2", "https://example.com/b?sig=***&sv=2"},
		{"an access key", "key AKIA" + "IOSFODNN7EXAMPLE is unknown", "key *** is unknown"},
		{"a JWT", "got eyJhbGciOi.eyJzdWIi.c2ln", "got ***"},
		{"a PEM block", "a\n" + begin + "QUJD\n" + end + "b", "a\n***\nb"},
		{"a PEM block without its end", "a\n" + begin + "QUJD\n", "a\n***"},
		{"a PEM block without its start", "QUJD\nREVG\n" + end + "b", "***\nb"},
		{"a PEM block longer than the tail", begin + strings.Repeat("QUJD\n", 40) + end, "***"},
		{"an ordinary error stays", "Error: node pool workers at 1.33.4-gke.27: quota exceeded", "Error: node pool workers at 1.33.4-gke.27: quota exceeded"},
		{"what a terminal shows", "\x1b[31mred\x1b[0m\r\n\n10%\r100%\a\n", "red\n100%"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := Tail(tt.text, env); got != tt.want {
				t.Errorf("Tail() = %q, want %q", got, tt.want)
			}
		})
	}
}

func TestTailIsShort(t *testing.T) {
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprint("line ", i))
	}
	if got, want := Tail(strings.Join(lines, "\n"), nil), strings.Join(lines[18:], "\n"); got != want {
		t.Errorf("Tail() = %q, want %q", got, want)
	}
	if got := Tail(strings.Repeat("é", 2000)+"end", nil); len(got) > 1500 || !utf8.ValidString(got) || !strings.HasSuffix(got, "éend") {
		t.Errorf("Tail() has %d bytes: %q", len(got), got)
	}
}
