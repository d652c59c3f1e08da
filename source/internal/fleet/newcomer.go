package fleet

import (
	"errors"
	"io/fs"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

// CheckClusterName says why a name cannot be a cluster's, if it cannot.
func CheckClusterName(name string) error {
	if d := new(strict.Decoder); !checkName(d, strict.Position{}, "cluster", name) {
		return errors.New(d.Faults[0].Cause + "; " + d.Faults[0].Remedy)
	}
	return nil
}

// Newcomer resolves a cluster as if clusters/NAME.yaml existed, with this text.
func Newcomer(files fs.FS, root, name string, text []byte) format.Cluster {
	f, file := Load(files, root), "clusters/"+name+".yaml"
	value, fault := strict.Parse(file, text)
	f.clusters[name] = []string{file}
	f.parsed.Store(file, func() parsedFile { return parsedFile{value, true, fault} })
	cluster, _ := f.Cluster(name)
	return cluster
}
