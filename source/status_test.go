package source

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/upkeep-sh/upkeep/source/format"
)

func TestAStatusFilePastALimitIsDamagedAndWrittenAfresh(t *testing.T) {
	aliases, keys := "a0: &a0 [x, x, x, x, x, x, x, x]\n", "components:\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for i := range 2001 {
		keys += fmt.Sprintf("  c%d: {}\n", i)
	}
	h := newLocalHost(t)
	r := mustOpen(t, h.options)
	n := 1
	mustRecord(t, r, n)
	for cause, text := range map[string]string{
		"larger than 1 MiB":        "summary: " + strings.Repeat("x", 1<<20),
		"more than 200000 values":  aliases,
		"nested more than 32 deep": "loop: &loop [*loop]",
		"more than 2000 keys":      keys,
		"line 2 repeats a key":     "phase: Current\nphase: Failed",
	} {
		h.merge("Damage the status", "status/prod.yaml", text)
		for _, s := range []*Snapshot{mustFetch(t, r), mustRead(t, Options{Location: h.person.dir})} {
			_, err := s.Status("prod")
			wantWords(t, err, cause)
			wantSame(t, cause+" is damage", errors.Is(err, ErrDamagedStatus), true)
		}
		n++
		wantLastEvent(t, mustRecord(t, r, n), n)
	}
	wantSame(t, "the events", h.eventsOn("main"), "1 2 3 4 5 6")
}

func TestANewerStatusFileIsNeverDamagedNorWrittenOver(t *testing.T) {
	h := newLocalHost(t)
	r := mustOpen(t, h.options)
	mustRecord(t, r, 1)
	for _, text := range []string{
		"# Written by upkeep\napiVersion: upkeep/v2\nlastEvent: 1\n",
		"kubernetes: {observed: not a version}\napiVersion: upkeep/v2\n",
		"apiVersion: 'upkeep/v2'\nphase: [",
		"\ufeffapiVersion: upkeep/v2\r\nphase: a\r\nphase: b\r\n",
		`{"apiVersion": "upkeep/v2"}`,
	} {
		h.merge("Write a newer status", "status/prod.yaml", text)
		before := mustFetch(t, r)
		_, err := before.Status("prod")
		wantWords(t, err, "it has format upkeep/v2", "use a newer upkeep")
		wantSame(t, "it counts as missing or damaged", errors.Is(err, ErrNoStatus), false)
		wantSame(t, "the tip", mustRecord(t, r, 2).Commit(), before.Commit())
	}
}

func TestAStatusFileMayHaveAliases(t *testing.T) {
	status, err := parseStatus("prod", []byte("kubernetes: {desired: &v 1.30, observed: *v}"), nil)
	mustDo(t, err)
	wantSame(t, "the version", status.Kubernetes.Observed.String(), "1.30")
}

func TestUpkeepWritesNoStatusThatItCouldNotRead(t *testing.T) {
	status := format.Status{Failures: []format.Finding{{Reason: format.DrainBlocked}}}
	for i := range 5000 {
		status.Warnings = append(status.Warnings, format.Finding{Subject: format.NodeSubject(fmt.Sprint(i)), Message: strings.Repeat("x", 200)})
	}
	data, err := marshal(status)
	mustDo(t, err)
	read, err := parseStatus("prod", data, nil)
	mustDo(t, err)
	wantSame(t, "it fits", len(data) <= largestStatus, true)
	wantSame(t, "the failures", len(read.Failures), 1)
	wantSame(t, "it says so", strings.Contains(string(data), "# Some findings are left out"), true)
}
