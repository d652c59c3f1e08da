// Package kustomize runs Kustomize on files held in memory, and contains what
// it does to a process: a global schema, panics, logging and exits.
//
// Start at [Builder.Build]. The files must name no URL, because Kustomize
// fetches those behind its file system's back.
package kustomize

import (
	"fmt"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/hush"
)

// A Job is a kustomization, ready to build.
type Job struct {
	Files     Files
	Dir       string
	OwnSchema bool // some kustomization in it has openapi
	Merges    bool // it has a strategic merge patch, the one thing that loads the schema
	Clues     Clues
}

// HomeAnnotation holds the namespace that an object gets if it has none at the end of
// the build. Given earlier, that would keep patches without one from matching.
const HomeAnnotation = "internal.upkeep.sh/namespace"

// A Builder runs a bounded number of builds at once.
type Builder struct{ slots chan struct{} }

// NewBuilder returns a Builder that runs up to parallel builds.
func NewBuilder(parallel int) *Builder { return &Builder{make(chan struct{}, parallel)} }

// Build returns the objects in the order of `kustomize build`. It cannot be
// interrupted.
func (b *Builder) Build(job Job) ([]map[string]any, *fault.Fault) {
	b.slots <- struct{}{}
	defer func() { <-b.slots }()
	defer holdSchema(job)()
	hush.Libraries()
	objects, err := run(job)
	if err != nil {
		return nil, job.Clues.explain(job.Dir, err.Error())
	}
	return objects, nil
}

func run(job Job) (objects []map[string]any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("crashed: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified     // the program's default
	options.LoadRestrictions = types.LoadRestrictionsNone // Files is the restriction
	built, err := krusty.MakeKustomizer(options).Run(fileSystem{filesys.MakeFsInMemory(), job.Files}, job.Dir)
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		object, err := objectOf(&resource.RNode)
		if err != nil {
			return nil, err
		}
		settle(object, resource.GetGvk().IsClusterScoped())
		objects = append(objects, object)
	}
	return objects, nil
}

// settle acts on HomeAnnotation, and removes it.
func settle(object map[string]any, clusterScoped bool) {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	home, ok := annotations[HomeAnnotation]
	if !ok {
		return
	}
	if delete(annotations, HomeAnnotation); len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	if own, _ := metadata["namespace"].(string); own == "" && !clusterScoped {
		metadata["namespace"] = home
	}
}

// schema guards Kustomize's OpenAPI schema, which is one for the whole process.
var schema struct {
	sync.RWMutex
	loaded bool // it is the built-in one, which takes too long to load for builds that have no use for it
}

// holdSchema gives a build with its own schema the process to itself, and
// leaves nothing of it behind. Other builds share the built-in one.
func holdSchema(job Job) (release func()) {
	if job.OwnSchema {
		schema.Lock()
		openapi.ResetOpenAPI()
		return func() {
			openapi.ResetOpenAPI()
			schema.loaded = false
			schema.Unlock()
		}
	}
	for {
		schema.RLock()
		if schema.loaded || !job.Merges {
			return schema.RUnlock
		}
		schema.RUnlock()
		// Left to itself, this build would load it while another reads it unlocked.
		schema.Lock()
		openapi.Schema()
		schema.loaded = true
		schema.Unlock()
	}
}
