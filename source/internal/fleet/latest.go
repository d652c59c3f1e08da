package fleet

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/upkeep-sh/upkeep/source/format"
)

// ordered tells a version that has an order from a name such as base or 00-crds.
var ordered = regexp.MustCompile(`^(\d+\.\d.*|[1-9]\d*)$`)

// latest returns the newest version that the repository offers a subject of a cluster.
func (f *Fleet) latest(cluster format.Cluster, subject format.Subject) (format.Version, error) {
	var offered []format.Version
	lack := "releases lists no version for it; add one to upkeep.yaml"
	if c, ok := componentOf(cluster.Components, subject); ok {
		dir := path.Join("components", c.Name)
		if strings.Contains(path.Base(c.Path), "${upkeep.version}") {
			dir = path.Dir(c.Path)
		}
		offered = slices.AppendSeq(f.versionFolders(dir), maps.Keys(c.Versions))
		lack = fmt.Sprintf("neither a folder in %s nor a key of its versions names a release; add one", dir)
	} else {
		for _, r := range cluster.Kubernetes.Releases {
			offered = append(offered, r.Version)
		}
	}
	for _, v := range slices.Backward(format.SortVersions(offered)) {
		if preRelease := v.Less(v.Release()); !preRelease && ordered.MatchString(v.String()) {
			return v, nil
		}
	}
	return format.Version{}, fmt.Errorf("%s has no latest version of %s: %s, or name the version", cluster.Name, format.Bump{Subject: subject}.Name(), lack)
}

// mistypesLatest catches "lastest", which would pass for a version's name, but not "test" or "latest2".
func (f *Fleet) mistypesLatest(word string) bool {
	_, near := format.Nearest(word, []string{"latest"})
	return near && len(word) > len("test") && !strings.EqualFold(word, "latest") &&
		!strings.ContainsAny(word, "0123456789") && f.settings.Channels[word].IsZero()
}

func (f *Fleet) versionFolders(dir string) (versions []format.Version) {
	dir = path.Join(f.root, dir)
	entries, _ := fs.ReadDir(f.files, dir) // An observed component needs no folder.
	for _, entry := range entries {
		if info, err := fs.Stat(f.files, path.Join(dir, entry.Name())); err == nil && info.IsDir() {
			v, _ := format.ParseVersion(entry.Name())
			versions = append(versions, v)
		}
	}
	return versions
}
