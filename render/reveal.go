package render

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/helm"
	"github.com/upkeep-sh/upkeep/render/internal/inputs"
	"github.com/upkeep-sh/upkeep/render/internal/sops"
	"github.com/upkeep-sh/upkeep/render/internal/stage"
)

// Reveal returns an output's objects with their real values, in the same order and
// under the same names, and the random values that went into them. Errors are as Render's.
type Reveal func(context.Context, Memory) (objects []*unstructured.Unstructured, drawn map[string]string, err error)

// Memory is what a cluster knows of its charts' random values.
type Memory struct {
	// Drawn is what an earlier Reveal returned.
	Drawn map[string]string
	// Renew has the certificates that are past half their life made anew.
	Renew bool
	// Secret returns a live Secret's data, or nil if there is none.
	Secret func(namespace, name string) (map[string][]byte, error)
}

// concealed is a render that has stand-ins.
type concealed struct {
	renderer    *Renderer
	tree        fs.FS
	request     Request
	dir, source string
	objects     []*unstructured.Unstructured
}

func (c concealed) reveal(ctx context.Context, memory Memory) ([]*unstructured.Unstructured, map[string]string, error) {
	draws := &helm.Draws{Known: map[string]string{}, Used: map[string]string{}, Secret: memory.Secret}
	maps.Copy(draws.Known, memory.Drawn)
	maps.DeleteFunc(draws.Known, func(_, value string) bool { return memory.Renew && helm.Aged(value, time.Now()) })
	objects, err := c.build(ctx, &stage.Secrets{Keys: sync.OnceValue(c.renderer.keys), Draws: draws})
	if err == nil {
		objects, err = c.align(objects)
	}
	if f, ok := errors.AsType[*fault.Fault](err); ok && !f.Discreet {
		at := fault.Pos(f.At)
		if at.File == "" {
			at.File = c.dir
		}
		err = at.Fault("decrypt the files and build them by hand to see it", "this fails only with the real values; the message is withheld, as it may quote one")
	}
	if err != nil {
		return nil, nil, exported(c.request, err)
	}
	return objects, draws.Used, nil
}

func (r *Renderer) keys() sops.Keys {
	if r.ageKeyFile != "" {
		return sops.ReadKeys(r.ageKeyFile, "")
	}
	return sops.ReadKeys(os.Getenv("SOPS_AGE_KEY_FILE"), os.Getenv("SOPS_AGE_KEY"))
}

func (c concealed) build(ctx context.Context, secrets *stage.Secrets) (objects []*unstructured.Unstructured, _ error) {
	tree := inputs.NewTree(c.tree)
	job, err := c.renderer.stage(ctx, tree, c.dir, fill.Values(c.request.Values), secrets)
	if err != nil {
		return nil, err
	}
	if tree.Facts.Source() != c.source {
		return nil, fault.Pos{File: c.dir}.Fault("pin its remote bases, and keep templates out of encrypted values", "its inputs differ from those that were planned").Vouched()
	}
	built, failure := c.renderer.builder.Build(job.Job)
	if failure != nil {
		return nil, failure
	}
	for _, object := range built {
		objects = append(objects, &unstructured.Unstructured{Object: object})
	}
	return objects, nil
}

// align pairs the real objects with those that were planned. A name that ends in a
// digest or a random text keeps its planned form, which says nothing of the values.
func (c concealed) align(real []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	aligned := make([]*unstructured.Unstructured, len(c.objects))
	var renames []string
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, sameStem} {
		for i, planned := range c.objects {
			if aligned[i] != nil {
				continue
			}
			j := slices.IndexFunc(real, func(o *unstructured.Unstructured) bool {
				return same(o.GetName(), planned.GetName()) && o.GroupVersionKind() == planned.GroupVersionKind() && o.GetNamespace() == planned.GetNamespace()
			})
			if j < 0 {
				continue
			}
			if aligned[i] = real[j]; real[j].GetName() != planned.GetName() {
				renames = append(renames, real[j].GetName(), planned.GetName())
			}
			real = slices.Delete(real, j, j+1)
		}
	}
	if len(real) > 0 || slices.Contains(aligned, nil) {
		return nil, fault.Pos{File: c.dir}.Fault("keep that value in the clear", "an encrypted or random value decides which objects there are").Vouched()
	}
	if len(renames) > 0 {
		replacer := strings.NewReplacer(renames...)
		for _, o := range aligned {
			rename(o.Object, replacer)
		}
	}
	return aligned, nil
}

// sameStem reports whether two names could differ only in a digest or a random text.
func sameStem(a, b string) bool {
	stem, _, ok := strings.Cut(a, "-")
	// Kustomize's digest has ten characters, and nothing before it may differ.
	if digest := len(a) - 10; digest > 0 && a[digest-1] == '-' {
		stem = a[:digest-1]
	}
	return ok && len(a) == len(b) && strings.HasPrefix(b, stem+"-")
}

func rename(value any, replacer *strings.Replacer) any {
	switch value := value.(type) {
	case string:
		return replacer.Replace(value)
	case map[string]any:
		for key, inner := range value {
			value[key] = rename(inner, replacer)
		}
	case []any:
		for i, inner := range value {
			value[i] = rename(inner, replacer)
		}
	}
	return value
}

// misplaced finds an encrypted value where status files would show it, or where a plan has to know it.
func misplaced(objects []map[string]any) *fault.Fault {
	for _, object := range objects {
		o := unstructured.Unstructured{Object: object}
		if sops.StandIn.MatchString(o.GetName()+" "+o.GetNamespace()) || hidesImage(object["spec"]) {
			return fault.New("keep that value in the clear", "the name, the namespace or an image of %s/%s comes from an encrypted value", o.GetKind(), o.GetName())
		}
	}
	return nil
}

func hidesImage(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		image, _ := value["image"].(string)
		return sops.StandIn.MatchString(image) || slices.ContainsFunc(slices.Collect(maps.Values(value)), hidesImage)
	case []any:
		return slices.ContainsFunc(value, hidesImage)
	}
	return false
}
