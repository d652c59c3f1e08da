// Package fill replaces ${upkeep.NAME} placeholders: in text with [Text], and
// with [YAML] in documents, whose structure a value can never change.
package fill

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// VarPrefix begins the name of a placeholder for a variable.
const VarPrefix = "vars."

// Namespace looks up the component's namespace, for charts. No placeholder can spell it.
const Namespace = "the namespace"

// A Lookup gives the value of ${upkeep.name}.
type Lookup func(name string) (string, error)

// Values are what the placeholders stand for. "" means none or unknown.
type Values struct {
	Cluster, Version, Kubernetes string
	Vars                         map[string]string
	Namespace                    string
	Pool, Node, Size, Phase      string
}

var (
	twoNumbers = regexp.MustCompile(`^\d+\.\d+`)
	vendor     = regexp.MustCompile(`[-+].*`)
)

// Lookup gives the value of ${upkeep.name}, or says why it has none.
func (v Values) Lookup(name string) (string, error) {
	switch name {
	case "cluster":
		return v.Cluster, nil
	case Namespace:
		return v.Namespace, nil
	case "version", "minor":
		return v.version(name)
	case "kubernetes":
		if v.Kubernetes == "" {
			f := fault.New("reconcile the cluster once, so that its status file holds the version",
				"${upkeep.kubernetes} is used, but the cluster's Kubernetes version is not known yet")
			f.NeedsKubernetes = true
			return "", f
		}
		return vendor.ReplaceAllString(v.Kubernetes, ""), nil
	case "pool", "node", "size", "phase":
		return v.forDriver(name)
	}
	vars := slices.Sorted(maps.Keys(v.Vars))
	if key, ok := strings.CutPrefix(name, VarPrefix); ok {
		if value, ok := v.Vars[key]; ok {
			return value, nil
		}
		const remedy = "set it under vars in the cluster's file, or correct the name"
		if len(vars) == 0 {
			return "", fault.New(remedy, "unknown variable ${upkeep.%s}; no vars are set", name)
		}
		return "", fault.New(remedy, "unknown variable ${upkeep.%s}%s", name, fault.Hint(key, vars, "${upkeep.vars.%s}"))
	}
	known := []string{"version", "minor", "kubernetes", "cluster"}
	for _, key := range vars {
		known = append(known, VarPrefix+key)
	}
	meant := name
	if slices.Contains(vars, name) {
		meant = VarPrefix + name
	}
	return "", fault.New("use version, minor, kubernetes, cluster or vars.NAME",
		"unknown placeholder ${upkeep.%s}%s", name, fault.Hint(meant, known, "${upkeep.%s}"))
}

func (v Values) forDriver(name string) (string, error) {
	value, users := v.Pool, "a pool's driver"
	switch name {
	case "node":
		value, users = v.Node, "node-command and node-job"
	case "phase":
		value, users = v.Phase, "node-command and node-job"
	case "size":
		value, users = v.Size, "a pool's resize"
	}
	if value == "" {
		return "", fault.New("use a variable instead: ${upkeep.vars.NAME}", "${upkeep.%s} is only for %s, and has no value here", name, users)
	}
	return value, nil
}

func (v Values) version(name string) (string, error) {
	if v.Version == "" {
		return "", fault.New("give the component a version in the cluster's file",
			"${upkeep.%s} is used, but the component has no version", name)
	}
	if name == "version" {
		return v.Version, nil
	}
	minor := twoNumbers.FindString(v.Version)
	if minor == "" {
		return "", fault.New("use ${upkeep.version}, or a version such as 1.2.0",
			"${upkeep.minor} is used, but version %s does not begin with two numbers", v.Version)
	}
	return minor, nil
}
