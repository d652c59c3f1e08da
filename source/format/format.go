// Package format holds upkeep's plain data: versions, what a repository asks
// for, and the statuses, findings and events that upkeep writes back.
//
// Start at [Cluster] for what goes in and [Status] for what comes out. Nothing
// here does I/O, and every other package may import it.
//
// A yaml or json tag here names a key that users have stored or that a stored
// digest covers. See docs/compatibility.md before changing or adding one.
package format

import (
	"fmt"
	"strings"
)

// APIVersion names the format of all that upkeep stores: the repository's files,
// status files, commits' trailers, journals and inventories.
const APIVersion = "upkeep/v1"

// RefuseNewer returns a finding if apiVersion is that of a later format. The data
// at that place must then be neither interpreted nor written over.
func RefuseNewer(place, apiVersion string) (Finding, bool) {
	if apiVersion == APIVersion || !strings.HasPrefix(apiVersion, "upkeep/v") {
		return Finding{}, false
	}
	return Finding{
		Subject: WholeCluster, Reason: InvalidConfig,
		Message: OneLine(fmt.Sprintf("%s: it has format %.40s, and this upkeep reads %s", place, apiVersion, APIVersion)),
		Remedy:  "use a newer upkeep; this one leaves it as it is",
	}, true
}
