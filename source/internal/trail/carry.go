package trail

import "strings"

const carried = "Carry status over to this branch\n"

const formerTrailer = carried + "\nUpkeep-Former-Branch: "

// CarryMessage is that of the commit which brings status files from elsewhere.
// It names the status branch that has their earlier events, if any has.
func CarryMessage(former string) string {
	if former == "" {
		return carried
	}
	return formerTrailer + former + "\n"
}

// FormerBranch returns the branch that a [CarryMessage] names.
func FormerBranch(message string) (string, bool) {
	rest, ok := strings.CutPrefix(message, formerTrailer)
	name, _, _ := strings.Cut(rest, "\n")
	return name, ok
}
