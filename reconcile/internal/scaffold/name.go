package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// contextForms are how providers' tools name a context.
var contextForms = []*regexp.Regexp{
	regexp.MustCompile(`^arn:[^:]+:eks:(?P<place>[^:]*):[^:]*:cluster/(?P<name>.+)$`),
	regexp.MustCompile(`@(?P<name>[^@.]+)\.(?P<place>[^.]+)\.eksctl\.io$`),
	regexp.MustCompile(`^gke_(?P<project>[^_]+)_(?P<place>[^_]+)_(?P<name>.+)$`),
	regexp.MustCompile(`^do-[a-z]{3}\d-(?P<name>.+)$`),
	regexp.MustCompile(`^[^/]*/(?:api-)?(?P<name>[^/:]+):\d+/`), // oc login
	regexp.MustCompile(`@(?P<name>[^@]+)$`),                     // kubeadm, Cluster API, Talos
}

// A home is what a context's name tells of where its cluster is.
type home struct{ name, place, project string }

func homeOf(context string) home {
	for _, form := range contextForms {
		if match := form.FindStringSubmatch(context); match != nil {
			part := func(name string) string {
				if i := form.SubexpIndex(name); i >= 0 {
					return match[i]
				}
				return ""
			}
			return home{part("name"), part("place"), part("project")}
		}
	}
	return home{name: context}
}

var notInName = regexp.MustCompile(`[^\pL\pN._-]+`)

// Name suggests a cluster's name, given its context's.
func Name(context string) string {
	name := []rune(strings.Trim(notInName.ReplaceAllString(homeOf(context).name, "-"), "._-"))
	return cmp.Or(string(name[:min(len(name), 60)]), "cluster")
}

// unique numbers a name that is taken.
func unique(name string, taken []string) string {
	free := name
	for n := 2; slices.Contains(taken, free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}
