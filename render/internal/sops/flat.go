package sops

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/ini.v1"
)

var (
	dotenvMAC  = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniSection = regexp.MustCompile(`(?m)^\[sops\]$`)

	// Neither format nests, or keeps a line break in its metadata.
	unescape = strings.NewReplacer(`\n`, "\n")
	escape   = strings.NewReplacer("\n", `\n`)
)

// unflatten reads metadata whose keys are like age__list_0__map_enc.
func unflatten(flat map[string]string) metadata {
	m := metadata{LastModified: flat["lastmodified"], MAC: flat["mac"], MACOnlyEncrypted: flat["mac_only_encrypted"] == "true"}
	for _, group := range []string{"", "key_groups__list_0__map_"} {
		for i := 0; flat[fmt.Sprintf("%sage__list_%d__map_enc", group, i)] != ""; i++ {
			prefix := fmt.Sprintf("%sage__list_%d__map_", group, i)
			m.Age = append(m.Age, stanza{flat[prefix+"recipient"], unescape.Replace(flat[prefix+"enc"])})
		}
	}
	for key := range flat {
		if strings.HasPrefix(key, "key_groups__list_1__") {
			m.KeyGroups = make([]struct{ Age []stanza }, 2)
		}
	}
	return m
}

func readDotenv(name string, content []byte) (*File, error) {
	var lines []string
	p, flat := &part{}, map[string]string{}
	for line := range strings.SplitSeq(string(content), "\n") {
		i := len(lines)
		key, value, _ := strings.Cut(line, "=")
		switch setting, isMetadata := strings.CutPrefix(key, "sops_"); {
		case isMetadata:
			flat[setting] = strings.TrimSpace(value)
			continue
		case line == "":
			continue
		case line[0] == '#':
			p.leaves = append(p.leaves, leaf{nil, line[1:], true, func(v Value) { lines[i] = "#" + v.Text }})
		default:
			p.leaves = append(p.leaves, leaf{[]string{key}, unescape.Replace(value), false, func(v Value) { lines[i] = key + "=" + escape.Replace(v.Text) }})
		}
		lines = append(lines, line)
	}
	p.metadata = unflatten(flat)
	return &File{name, []*part{p}, func() ([]byte, error) { return []byte(strings.Join(append(lines, ""), "\n")), nil }}, nil
}

func readINI(name string, content []byte) (*File, error) {
	f, p := &File{name: name}, &part{}
	parsed, err := ini.LoadSources(ini.LoadOptions{AllowNonUniqueSections: true}, content)
	if err != nil {
		return nil, f.fault("restore it, and edit it only with sops", "it is not an INI file as SOPS writes them")
	}
	p.metadata = unflatten(parsed.Section("sops").KeysHash())
	parsed.DeleteSection("sops")
	for _, section := range parsed.Sections() {
		note := func(comment *string) {
			p.leaves = append(p.leaves, leaf{[]string{section.Name()}, strings.TrimLeft(*comment, "#; "), true, func(v Value) { *comment = v.Text }})
		}
		note(&section.Comment)
		for _, key := range section.Keys() {
			note(&key.Comment)
			p.leaves = append(p.leaves, leaf{[]string{section.Name(), key.Name()}, key.Value(), false, func(v Value) { key.SetValue(v.Text) }})
		}
	}
	f.parts, f.write = []*part{p}, func() ([]byte, error) {
		var out bytes.Buffer
		_, err := parsed.WriteTo(&out)
		return out.Bytes(), err
	}
	return f, nil
}
