package fleet

import (
	"fmt"
	"io/fs"
	"path"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// checkOptOuts refuses an opt-out that names nothing, if it is a slip away from a name that
// the cluster runs: that would then be installed or upgraded against its writer's wish.
// Any other may stay, so that an opt-out can come before its default, or outlive it.
func (f *Fleet) checkOptOuts(d *strict.Decoder, cluster format.Cluster, file clusterFile) {
	refuseSlip := func(key, name string, running []string) {
		if nearest, ok := format.Nearest(name, running); ok {
			d.Fail(d.At(key+"."+name), fmt.Sprintf("there is no %s to opt out of", name), fmt.Sprintf("did you mean %q? If not, remove the entry", nearest))
		}
	}
	var components, pools []string
	for _, c := range cluster.Components {
		components = append(components, c.Name)
	}
	for _, c := range cluster.Disabled {
		if c.Prune && c.Version.IsZero() && c.Path == "" && c.Observe == nil && !f.hasFolder(c.Name) {
			refuseSlip("components", c.Name, components)
		}
	}
	for _, p := range cluster.Pools {
		if p.Name != format.Unassigned {
			pools = append(pools, p.Name)
		}
	}
	for _, name := range file.poolOrder(d) {
		if p := file.Pools[name]; p.disabled() && p.Driven.Selector.Selector == nil && p.Driven.Driver == "" {
			refuseSlip("pools", name, pools)
		}
	}
}

func (f *Fleet) hasFolder(component string) bool {
	_, err := fs.Stat(f.files, path.Join(f.root, "components", component))
	f.noteLoss(err)
	return err == nil
}
