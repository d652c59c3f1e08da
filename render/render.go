// Package render turns a component's folder into Kubernetes objects.
//
// Start at [Renderer.Render]. It picks the folder for the version, has
// internal/stage gather, fill and check every file that the folder needs, and
// runs Kustomize on those alone. All that was read on the way is the cache's
// key, so the same inputs are built once.
//
// What SOPS has encrypted, or a chart makes at random, is a stand-in in all of
// that. [Output.Reveal] builds once more with the real values, and keeps nothing.
//
// Without placeholders, the objects are those of `kustomize build`.
package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upkeep-sh/upkeep/render/internal/cache"
	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/helm"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
	"github.com/upkeep-sh/upkeep/render/internal/kustomize"
	"github.com/upkeep-sh/upkeep/render/internal/stage"
	"github.com/upkeep-sh/upkeep/source/format"
)

// Options configure a [Renderer].
type Options struct {
	// AllowRemoteBases lets kustomizations name URLs, which are then fetched on every render.
	AllowRemoteBases bool
	// EnableHelm lets kustomizations use helmCharts.
	EnableHelm bool
	// AgeKeyFile is read by [Output.Reveal] alone, each time anew. "" means $SOPS_AGE_KEY_FILE and $SOPS_AGE_KEY.
	AgeKeyFile string
	// CacheDir keeps results between processes, in a subfolder "render". "" means in memory only.
	CacheDir string
}

// A Request names what to render.
type Request struct {
	// Root is the fleet's folder in the tree: "." or a subfolder. Files outside it may be referred to.
	Root      string
	Component string
	// Path, relative to Root, replaces components/NAME[/VERSION]. It may hold placeholders.
	Path   string
	Values Values
}

// Values fill the placeholders. Versions come without "v"; "" means none or unknown.
type Values struct {
	Cluster, Version, Kubernetes string
	Vars                         map[string]string
	// Namespace is for the charts that are given no other.
	Namespace string
	// These are for drivers.
	Pool, Node, Size, Phase string
}

// Output is a rendered component.
type Output struct {
	// Objects are in Kustomize's order, with Lists expanded. Their content is
	// shared between renders: copy an object before changing it.
	Objects []*unstructured.Unstructured
	// Source is a hex digest of the files read and the values used. It is the
	// same for a commit and its checkout, on any machine and with any build.
	Source string
	// Inputs are the sorted paths that the result depends on: files read, links
	// followed, and a plain folder itself. After a failure they are those known
	// so far, with the paths that were looked for in vain.
	Inputs []string
	// Vars are the sorted names of the variables used.
	Vars []string
	// UsesKubernetes means that it will differ after a change of Kubernetes.
	UsesKubernetes bool
	// Reveal is set if Objects have stand-ins for encrypted or random values. They
	// may then be kept and shown, but only what Reveal returns may be applied.
	Reveal Reveal
	// used has the values that were looked up.
	used []inputs.Fact
}

// Serves reports whether other values would give the same output, from the same
// tree, component and path.
func (o Output) Serves(values Values) bool {
	return !slices.ContainsFunc(o.used, func(f inputs.Fact) bool {
		value, err := fill.Values(values).Lookup(f.Name)
		return err != nil || value != f.Answer
	})
}

// An Error is a fault in a component's files or values. Its text is one line,
// the same on every try, and never holds a Secret's value.
type Error struct {
	Message, Remedy string
	// NeedsKubernetes is set if ${upkeep.kubernetes} is used and Values.Kubernetes is "".
	NeedsKubernetes bool
	// At is the place that Message begins with; zero if it names no file of the repository.
	At format.Place
}

func (e *Error) Error() string { return e.Message + "; " + e.Remedy }

// A Renderer renders components and remembers the results. It is safe for
// concurrent use, and bounds its own parallelism.
type Renderer struct {
	allowRemote bool
	ageKeyFile  string
	charts      *helm.Depot // nil unless Helm is enabled
	builder     *kustomize.Builder
	staging     chan struct{} // bounds the jobs whose files are in memory
	results     *cache.Store[result]
	traces      *cache.Store[[]trace]

	mu       sync.Mutex
	building map[string]*pending
}

// New returns a Renderer. A cache folder that cannot be used costs only time.
func New(o Options) *Renderer {
	var disk *cache.Disk
	if o.CacheDir != "" {
		disk = cache.NewDisk(filepath.Join(o.CacheDir, "render"), diskLimit)
	}
	var charts *helm.Depot
	if o.EnableHelm {
		charts = helm.NewDepot(disk)
	}
	cores := runtime.GOMAXPROCS(0)
	return &Renderer{
		allowRemote: o.AllowRemoteBases,
		ageKeyFile:  o.AgeKeyFile,
		charts:      charts,
		builder:     kustomize.NewBuilder(max(cores, 2)),
		staging:     make(chan struct{}, cores+8), // more than the cores, so that a slow remote holds up no other
		results:     cache.NewStore[result](disk, resultLimit),
		traces:      cache.NewStore[[]trace](disk, traceLimit),
		building:    map[string]*pending{},
	}
}

// Render builds one component from tree, the whole repository. The error is an
// [*Error] unless ctx ended or tree could not be read.
//
// The tree should implement [fs.ReadLinkFS]. If it also has a method
// BlobID(name string) (string, error) that gives a file's Git blob ID, a cached
// render reads no file.
func (r *Renderer) Render(ctx context.Context, tree fs.FS, req Request) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	values := fill.Values(req.Values)
	search := inputs.NewTree(tree)
	var built result
	var facts inputs.Facts
	dir, err := locate(search, req, recording(values, search.Facts))
	if err == nil {
		built, facts, err = r.resultOf(ctx, tree, dir, values)
	}
	if err == nil && built.Fault != nil {
		err = built.Fault
	} else if err == nil {
		err = straySettings(search, req, dir, facts)
	}

	out := Output{Inputs: union(search.Facts.Paths(), facts.Paths()), Vars: union(vars(search.Facts), vars(facts))}
	if err != nil {
		out.Inputs = union(out.Inputs, search.Facts.Missing(), facts.Missing())
		return out, exported(req, err)
	}
	out.Source = facts.Source()
	out.used = slices.DeleteFunc(slices.Concat(search.Facts.Sorted(), facts.Sorted()), func(f inputs.Fact) bool { return f.Kind != inputs.Value })
	out.UsesKubernetes = usesKubernetes(search.Facts, facts)
	for _, object := range built.Objects {
		out.Objects = append(out.Objects, &unstructured.Unstructured{Object: object})
	}
	if built.Concealed {
		out.Reveal = concealed{r, tree, req, dir, out.Source, out.Objects}.reveal
	}
	return out, nil
}

func exported(req Request, err error) error {
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		return &Error{Message: f.Message, Remedy: f.Remedy, NeedsKubernetes: f.NeedsKubernetes, At: f.At}
	}
	return fmt.Errorf("render %s: %w", req.Component, err)
}

// stage gathers dir with the real values if it is given secrets, and else with stand-ins.
func (r *Renderer) stage(ctx context.Context, t *inputs.Tree, dir string, values fill.Values, secrets *stage.Secrets) (stage.Job, error) {
	return stage.Folder(ctx, stage.Config{
		Tree: t, Lookup: recording(values, t.Facts), Builder: r.builder, AllowRemote: r.allowRemote, Charts: r.charts, Secrets: secrets,
	}, dir)
}

// Fill replaces the placeholders in a text, such as a command's argument. The
// error is an [*Error].
func Fill(text string, values Values) (string, error) {
	filled, err := fill.Word(strconv.Quote(text), text, fill.Values(values).Lookup)
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		return "", &Error{Message: f.Message, Remedy: f.Remedy, NeedsKubernetes: f.NeedsKubernetes}
	}
	return filled, err
}

// recording looks values up, and adds those that are used to facts.
func recording(values fill.Values, facts inputs.Facts) fill.Lookup {
	return func(name string) (string, error) {
		value, err := values.Lookup(name)
		if err == nil {
			facts[inputs.Question{Kind: inputs.Value, Name: name}] = value
		}
		return value, err
	}
}

func vars(facts inputs.Facts) []string {
	var names []string
	for _, placeholder := range facts.Names(inputs.Value) {
		if name, ok := strings.CutPrefix(placeholder, fill.VarPrefix); ok {
			names = append(names, name)
		}
	}
	return names
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// Write prints objects byte for byte as `kustomize build` does.
func Write(w io.Writer, objects []*unstructured.Unstructured) error {
	for i, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return fmt.Errorf("write %s/%s: %w", object.GetKind(), object.GetName(), err)
		}
		if i > 0 {
			text = append([]byte("---\n"), text...)
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}
