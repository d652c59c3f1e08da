package stage

import (
	"bytes"
	"path"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/helm"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
)

// maxChartEntries bounds a chart's files and folders, which links can multiply.
const maxChartEntries = 10_000

// loadChart prefers a copy in the repository, where Kustomize would have put its download.
func (r *references) loadChart(home string, entry types.HelmChart, pos fault.Pos) (*helm.Chart, error) {
	if entry.Repo != "" && entry.Version != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	ref := path.Join(home, entry.Name)
	if _, typ, err := r.dir.join(ref).resolve(); entry.Repo != "" && typ == inputs.Absent && err == nil {
		return r.fetchChart(helm.Address{Repo: entry.Repo, Name: entry.Name, Version: entry.Version})
	}
	dir, typ, err := r.dir.find(ref, pos)
	if err != nil {
		return nil, err
	}
	if typ != inputs.Folder {
		return nil, fault.New("unpack the chart into a folder", "%s is a file, where a chart's folder is needed", dir)
	}
	folder := chartFolder{stager: r.stager}
	if err := folder.gather(dir); err != nil {
		return nil, err
	}
	total := r.total // Its files have been counted as they were read.
	return helm.Load(dir.String(), folder.files, total.admit)
}

func (s *stager) fetchChart(address helm.Address) (*helm.Chart, error) {
	if err := address.Check(); err != nil {
		return nil, err
	}
	packed, err := s.Charts.Get(s.ctx, address)
	if err != nil {
		return nil, err
	}
	files, err := helm.Unpack(address.String(), packed)
	if err != nil {
		return nil, err
	}
	return helm.Load(address.String(), files, s.total.admit)
}

// A chartFolder reads a chart as Helm's loader would, but through the tree.
type chartFolder struct {
	*stager
	ignored func(name string, isFolder bool) bool
	files   []*helm.File
	entries int
}

func (c *chartFolder) gather(dir place) error {
	var rules file
	_, typ, err := dir.join(".helmignore").resolve()
	if typ == inputs.File {
		rules, err = c.read(dir, "./.helmignore", fault.Pos{File: dir.String()})
	}
	if err != nil {
		return err
	}
	if c.ignored, err = helm.Ignored(rules.name, rules.content); err != nil {
		return err
	}
	return c.walk(dir, "")
}

func (c *chartFolder) walk(dir place, within string) error {
	names, err := dir.tree.List(dir.name)
	for _, name := range names {
		if err != nil {
			break
		}
		err = c.entry(dir, name, path.Join(within, name))
	}
	return err
}

func (c *chartFolder) entry(dir place, name, inChart string) error {
	pos := fault.Pos{File: dir.join(name).String()}
	found, typ, err := dir.join(name).resolve()
	switch c.entries++; {
	case c.ignored(inChart, typ == inputs.Folder):
		return nil
	case err != nil:
		return pos.Wrap(err)
	case c.entries > maxChartEntries || len(inChart) > 1024:
		return pos.Fault("look for a link that leads round in a loop", "with this, the chart passes the limit of %d files, or of a path's length", maxChartEntries)
	case typ == inputs.Folder:
		return c.walk(found, inChart)
	}
	f, err := c.read(dir, "./"+name, pos)
	if err == nil && inChart == "values.yaml" {
		var doc document
		doc, err = c.parse(f, fill.Object)
		f = doc.file
	}
	c.files = append(c.files, &helm.File{Name: inChart, Data: bytes.TrimPrefix(f.content, []byte("\ufeff"))})
	return err
}
