package helm

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/hush"
)

// These bound a chart with all the archives inside it. Helm counts each on its own.
const (
	maxUnpacked = 32 << 20
	maxArchives = 10   // inside one another
	maxMembers  = 1000 // dependencies at any depth, with each alias counted
)

// A File is one of a chart's, named from the chart's folder.
type File = archive.BufferedFile

// Unpack lists the files in a packaged chart.
func Unpack(where string, packed []byte) ([]*File, error) {
	files, err := archive.LoadArchiveFiles(bytes.NewReader(packed))
	if err != nil {
		return nil, fault.Pos{File: where}.Fault("check what was published there", "this is not a packaged chart: %s", fault.Unquoted(err.Error()))
	}
	return files, nil
}

// Ignored reads a .helmignore, and returns whether it leaves a path out of the chart.
func Ignored(where string, content []byte) (func(name string, isFolder bool) bool, error) {
	rules, err := ignore.Parse(bytes.NewReader(content))
	if err != nil {
		return nil, fault.Pos{File: where}.Fault("correct the pattern", "%s", err)
	}
	return func(name string, isFolder bool) bool { return rules.Ignore(name, entry{folder: isFolder}) }, nil
}

// An entry answers the one question that the rules ask of a file.
type entry struct {
	fs.FileInfo
	folder bool
}

func (e entry) IsDir() bool { return e.folder }

// Load makes a chart of its files.
func Load(where string, files []*File, admit Admit) (*Chart, error) {
	hush.Libraries()
	pos := fault.Pos{File: where}
	var m measure
	if !m.fits(where, files, 0) {
		return nil, pos.Fault("take out what the templates do not need",
			"the chart unpacks to more than the limit of %d MiB, or of %d archives inside one another", maxUnpacked>>20, maxArchives)
	}
	if err := admit(m.parsed); err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, pos.Fault("correct the chart; helm lint may say more", "the chart cannot be loaded: %s", err)
	}
	pos.File += "/Chart.yaml"
	switch m := loaded.Metadata; {
	case m.APIVersion != chart.APIVersionV1 && m.APIVersion != chart.APIVersionV2:
		return nil, pos.Fault("use a chart of apiVersion v1 or v2", "a chart of apiVersion %s cannot be read", m.APIVersion)
	case m.Type == "library":
		return nil, pos.Fault("name a chart that depends on it", "%s is a library chart, which renders nothing", m.Name)
	case members(loaded) > maxMembers:
		return nil, pos.Fault("split the chart", "the chart has more than the limit of %d dependencies", maxMembers)
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(d *chart.Chart) bool { return d.Name() == wanted.Name }) {
			return nil, pos.Fault("run helm dependency build, and commit the chart's charts folder", "the dependency %s is missing", wanted.Name)
		}
	}
	return &Chart{loaded, where}, nil
}

// A measure adds up a chart before Helm's loader sees it.
type measure struct {
	bytes  int
	parsed []Document
}

var parsedByLoader = []string{"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json", "requirements.yaml", "requirements.lock"}

func (m *measure) fits(where string, files []*File, depth int) bool {
	for _, f := range files {
		if m.bytes += len(f.Data); m.bytes > maxUnpacked || depth > maxArchives {
			return false
		}
		dir, base := path.Split(f.Name)
		if slices.Contains(parsedByLoader, base) && (dir == "" || path.Base(path.Dir(path.Clean(dir))) == "charts") {
			m.parsed = append(m.parsed, Document{where + "/" + f.Name, string(f.Data)})
		}
		if path.Ext(base) == ".tgz" {
			inner, _ := archive.LoadArchiveFiles(bytes.NewReader(f.Data)) // The loader tells of a fault.
			if !m.fits(where+"/"+f.Name, inner, depth+1) {
				return false
			}
		}
	}
	return true
}

// members counts a chart and its dependencies, as far as the limit.
func members(c *chart.Chart) int {
	count := 1
	for _, d := range c.Dependencies() {
		aliases := 0
		for _, wanted := range c.Metadata.Dependencies {
			if wanted.Name == d.Name() {
				aliases++
			}
		}
		count = min(count+max(aliases, 1)*members(d), maxMembers+1)
	}
	return count
}
