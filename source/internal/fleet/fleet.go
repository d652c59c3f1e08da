// Package fleet reads what a repository asks for: upkeep.yaml, the files in
// clusters/ and each component.yaml.
//
// Start at [Load]. A cluster is decoded only when it is asked for, and a fault
// in its files is its own alone. [Fleet.Bump] drafts edits to them.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/upkeep-sh/upkeep/source/format"
	gitfiles "github.com/upkeep-sh/upkeep/source/internal/files"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// largestFile is far above any file written by hand.
const largestFile = 1 << 20

// A Fleet is the clusters of one snapshot. It is safe for concurrent use.
type Fleet struct {
	files    fs.FS
	root     string
	settings fleetFile
	pausedAt string
	faults   []strict.Fault
	clusters map[string][]string // name → its files; more than one is a fault
	parsed   sync.Map            // file → func() parsedFile
	lost     atomic.Pointer[error]
}

// Lost returns the error, if Git's own data could not be read. That is no fault
// of anyone's files, and nothing that this Fleet has said is then to be believed.
func (f *Fleet) Lost() error {
	if err := f.lost.Load(); err != nil {
		return *err
	}
	return nil
}

func (f *Fleet) noteLoss(err error) {
	if gitfiles.Lost(err) {
		f.lost.Store(&err)
	}
}

// Load reads upkeep.yaml and lists the clusters in the folder root of files.
func Load(files fs.FS, root string) *Fleet {
	f := &Fleet{files: files, root: root, clusters: map[string][]string{}}
	d := new(strict.Decoder)
	strict.Decode(d, f.readEither(d, "upkeep"), "", &f.settings)
	checkAPIVersion(d, "", f.settings.APIVersion)
	if f.settings.Paused {
		f.pausedAt = d.At("paused").String()
	}
	f.checkVersions(d)
	f.checkWaves(d)
	f.checkDefaults(d)
	f.list(d)
	f.faults = d.Faults
	return f
}

// Names returns the clusters' names in order.
func (f *Fleet) Names() []string { return slices.Sorted(maps.Keys(f.clusters)) }

// File returns a cluster's file, from the top of the repository.
func (f *Fleet) File(cluster string) string { return path.Join(f.root, f.clusters[cluster][0]) }

// StatusBranch returns the branch that upkeep.yaml names for status, or "". With
// [Fleet.Faults], "" may only mean that the key could not be read.
func (f *Fleet) StatusBranch() string { return string(f.settings.StatusBranch) }

// Faults returns what is wrong for the whole fleet.
func (f *Fleet) Faults() []format.Finding { return f.findings(f.faults) }

// Inputs returns the files that describe a cluster and some of its components,
// whether or not they exist, as paths from the top of the repository.
func (f *Fleet) Inputs(cluster string, components ...string) []string {
	inputs := append([]string{"upkeep.yaml", "upkeep.yml"}, f.clusters[cluster]...)
	for _, name := range components {
		inputs = append(inputs, "components/"+name+"/component.yaml", "components/"+name+"/component.yml")
	}
	for i, input := range inputs {
		inputs[i] = path.Join(f.root, input)
	}
	return inputs
}

func (f *Fleet) list(d *strict.Decoder) {
	dir := path.Join(f.root, "clusters")
	err := fs.WalkDir(f.files, dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		extension := path.Ext(file)
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && (strings.EqualFold(extension, ".yaml") || strings.EqualFold(extension, ".yml")) {
			name := strings.TrimSuffix(entry.Name(), extension)
			f.clusters[name] = append(f.clusters[name], "clusters"+strings.TrimPrefix(file, dir))
		}
		return nil
	})
	if f.noteLoss(err); err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Fail(strict.Position{File: "clusters"}, err.Error(), "make the folder readable")
	}
}

type parsedFile struct {
	value strict.Value
	found bool
	fault *strict.Fault
}

// read parses a file once, however many clusters use it.
func (f *Fleet) read(d *strict.Decoder, file string) (strict.Value, bool) {
	parse, _ := f.parsed.LoadOrStore(file, sync.OnceValue(func() parsedFile { return f.parse(file) }))
	p := parse.(func() parsedFile)()
	if p.fault != nil {
		d.Fail(p.fault.At, p.fault.Cause, p.fault.Remedy)
	}
	return p.value, p.found
}

func (f *Fleet) parse(file string) parsedFile {
	refuse := func(cause, remedy string) parsedFile {
		return parsedFile{found: true, fault: &strict.Fault{At: strict.Position{File: file}, Cause: cause, Remedy: remedy}}
	}
	name := path.Join(f.root, file)
	if info, err := fs.Stat(f.files, name); err == nil && info.Size() > largestFile {
		return refuse("the file is larger than 1 MiB", "keep manifests and data under components/")
	}
	data, err := fs.ReadFile(f.files, name)
	if f.noteLoss(err); errors.Is(err, fs.ErrNotExist) {
		// Taken for an absent file, a broken link would drop the defaults, and their components with them.
		if _, err := fs.ReadLink(f.files, name); err == nil {
			return refuse("the file is a symbolic link that leads nowhere", "correct the link, or delete it")
		}
		return parsedFile{}
	}
	if err != nil {
		return refuse(err.Error(), "make it a readable file inside the repository")
	}
	value, fault := strict.Parse(file, data)
	if newer := newerFormat(file, value); newer != nil {
		return parsedFile{found: true, fault: newer}
	}
	return parsedFile{value, true, fault}
}

// readEither reads an optional file under either of YAML's extensions.
func (f *Fleet) readEither(d *strict.Decoder, stem string) strict.Value {
	long, hasLong := f.read(d, stem+".yaml")
	short, hasShort := f.read(d, stem+".yml")
	if hasLong && hasShort {
		d.Fail(strict.Position{File: stem + ".yml"}, fmt.Sprintf("%s.yaml exists too", stem), "keep one of them")
	}
	if hasShort {
		return short
	}
	return long
}

func (f *Fleet) findings(faults []strict.Fault) []format.Finding {
	var all []format.Finding
	for _, fault := range slices.SortedStableFunc(slices.Values(faults), func(a, b strict.Fault) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	}) {
		all = append(all, format.Finding{
			Subject: format.WholeCluster,
			Reason:  format.InvalidConfig,
			Message: format.OneLine(fault.At.String() + ": " + fault.Cause),
			Remedy:  format.OneLine(fault.Remedy),
			At:      format.Place{File: path.Join(f.root, fault.At.File), Line: fault.At.Line},
		})
	}
	return all
}
