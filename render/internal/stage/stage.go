// Package stage gathers a folder and all that it refers to into a sealed
// [kustomize.Job]. Start at [Folder].
//
// It walks the kustomizations ahead of Kustomize, so it knows what each file is
// for: how to fill it, what to check, and which line asked for it. Every
// reference is rewritten to name a staged file. Kustomize thus never sees a
// URL, and reads nothing that the render's facts do not cover.
package stage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/helm"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
	"github.com/upkeep-sh/upkeep/render/internal/kustomize"
	"github.com/upkeep-sh/upkeep/render/internal/sops"
)

// Config is what staging needs beside the folder.
type Config struct {
	Tree        *inputs.Tree
	Lookup      fill.Lookup
	Builder     *kustomize.Builder // for plugin configurations that are themselves kustomized
	AllowRemote bool
	Charts      *helm.Depot // nil unless Helm is enabled
	// Secrets is nil for a job that may be kept and shown, which gets stand-ins.
	Secrets *Secrets
}

// Secrets are what it takes to stage the real values.
type Secrets struct {
	Keys  func() sops.Keys
	Draws *helm.Draws
}

// A Job is a staged folder.
type Job struct {
	kustomize.Job
	// Encrypted and Random say that it has values from SOPS, or that a chart makes up.
	Encrypted, Random bool
}

// Folder stages dir, a folder of c.Tree without links in its path. What it
// fetches is added to the tree's facts.
func Folder(ctx context.Context, c Config, dir string) (_ Job, err error) {
	defer func() {
		if recover() != nil { // its text could quote a Secret
			err = fault.Pos{File: dir}.Fault("report this as a bug in upkeep", "reading the component's files crashed")
		}
	}()
	s := &stager{
		Config: c, ctx: ctx, visits: map[string]visit{}, loads: map[string]load{}, homes: map[string]string{},
		clones: map[string]clone{}, downloads: map[string][]byte{},
		job: kustomize.Job{
			Files: kustomize.Files{Content: map[string][]byte{}, Folders: map[string]string{}},
			Clues: kustomize.Clues{
				Kustomizations: map[string]fault.Pos{}, Objects: map[string][]fault.Pos{}, Patches: map[string][]fault.Pos{},
			},
		},
	}
	s.Lookup = s.total.filling(c.Lookup)
	defer s.closeRemotes()
	top := place{repo{tree: c.Tree, mount: kustomize.Mount}, dir}
	file, err := top.kustomizationFile()
	switch {
	case err != nil:
	case file == "":
		s.job.Dir, err = s.plain(top)
	default:
		s.job.Dir, err = top.staged(), s.kustomization(top, file, fault.Pos{File: dir})
	}
	return Job{s.job, s.decryptions > 0, s.random}, err
}

type stager struct {
	Config
	ctx         context.Context
	job         kustomize.Job
	visits      map[string]visit  // by staged folder
	loads       map[string]load   // of each finished visit
	homes       map[string]string // the namespace that each visit inherited
	namespace   string            // of the innermost kustomization underway that sets one
	total       load
	clones      map[string]clone
	downloads   map[string][]byte
	decryptions int
	random      bool
	// asWritten is set once the output is to name the transformers that made it.
	asWritten bool
	// labelFields is set once a configuration sends labels where commonLabels do not go.
	labelFields bool
}

type visit int

const (
	underway visit = iota + 1
	finished
)

// A repo is the repository, or the clone of a remote base.
type repo struct {
	tree  *inputs.Tree
	mount string // its root among the staged files
	label string // what its paths begin with in messages
}

// A place is a path in a repo.
type place struct {
	repo
	name string
}

func (p place) staged() string { return path.Join(p.mount, p.name) }
func (p place) String() string { return p.label + p.name }

// join ignores links, as Kustomize does: link/.. is the link's own folder.
func (p place) join(ref string) place { return place{p.repo, path.Join(p.name, ref)} }

func (p place) resolve() (place, inputs.Type, error) {
	name, typ, err := p.tree.Resolve(p.name)
	return place{p.repo, name}, typ, err
}

// find resolves a reference that is written at pos in the folder p.
func (p place) find(ref string, pos fault.Pos) (place, inputs.Type, error) {
	if path.IsAbs(ref) {
		return p, inputs.Absent, pos.Fault("use a path relative to the kustomization", "%s is outside the repository", ref)
	}
	found, typ, err := p.join(ref).resolve()
	if err == nil && typ == inputs.Absent {
		return p, typ, pos.Fault("add it to the repository, or correct the path", "%s does not exist", p.join(ref))
	}
	return found, typ, pos.Wrap(err)
}

// A file is content that has been read but not yet staged.
type file struct {
	name    string // for messages
	staged  string // where it should go
	content []byte
}

// read loads a file, or a URL, that is named at pos in the folder dir.
func (s *stager) read(dir place, ref string, pos fault.Pos) (file, error) {
	if err := s.ctx.Err(); err != nil {
		return file{}, err
	}
	if hasScheme(ref) {
		f, err := s.download(ref, pos)
		return f, cmp.Or(err, s.total.add(load{bytes: len(f.content)}, pos))
	}
	found, typ, err := dir.find(ref, pos)
	if err != nil {
		return file{}, err
	}
	if typ != inputs.File {
		return file{}, pos.Fault("name a file in it", "%s is a folder, where a file is needed", found)
	}
	content, err := found.tree.Read(found.name)
	return file{found.String(), dir.join(ref).staged(), content}, cmp.Or(err, s.total.add(load{bytes: len(content)}, fault.Pos{File: found.String()}))
}

// put stages a file and returns its path. That is the one asked for unless it
// is taken, as when a file serves as both manifest and data, or would be
// mistaken for a kustomization.
func (s *stager) put(f file) string {
	name := f.staged
	for n := 2; ; n++ {
		held, taken := s.job.Files.Content[name]
		if (!taken || bytes.Equal(held, f.content)) && !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
			s.job.Files.Content[name] = f.content
			return name
		}
		name = fmt.Sprintf("%s#%d", f.staged, n)
	}
}

// relative leads from one staged folder to a staged path. It begins with a dot,
// so Kustomize cannot take it for a Git address.
func relative(from, to string) string {
	up := "./"
	for from != "/" && !strings.HasPrefix(to+"/", from+"/") {
		from, up = path.Dir(from), up+"../"
	}
	return up + strings.TrimPrefix(strings.TrimPrefix(to, from), "/")
}
