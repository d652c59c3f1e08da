package source

import (
	"time"

	"github.com/upkeep-sh/upkeep/source/internal/remote"
)

// patience is how long a server may be silent. Tests shorten it.
var patience = 30 * time.Second

// Access says how to authenticate to a Git server, and how to recognise it.
type Access struct{}

// open returns a branch of the repository at address, with its copy kept in dir.
func (a Access) open(address remote.Address, name, dir string) (*remote.Branch, error) {
	return remote.Open(address, name, dir, patience), nil
}
