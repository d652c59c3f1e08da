package format

import (
	"fmt"
	"strings"
)

// A Bump asks for another version in a cluster's file.
type Bump struct {
	// Subject is a component, a pool, or ControlPlane for the key "kubernetes".
	Subject Subject
	// To is a version, "latest", or another word that the key takes, such as a channel.
	To string
}

// ParseBump reads NAME=VERSION, where NAME is a component, "kubernetes" or pool/NAME.
func ParseBump(text string) (Bump, error) {
	name, to, _ := strings.Cut(text, "=")
	name, to = strings.TrimSpace(name), strings.TrimSpace(to)
	b := Bump{Subject(name), to}
	if name == "kubernetes" {
		b.Subject = ControlPlane
	} else if !strings.Contains(name, "/") && b.Subject != ControlPlane {
		b.Subject = ComponentSubject(name)
	}
	if !b.Subject.Valid() || to == "" {
		return Bump{}, fmt.Errorf("%q is not NAME=VERSION; write one such as web=1.2.0, kubernetes=latest or pool/workers=1.33.4", text)
	}
	return b, nil
}

// Name is the subject as it is typed.
func (b Bump) Name() string {
	if b.Subject == ControlPlane {
		return "kubernetes"
	}
	return b.Subject.Short()
}

// Bumped is what became of a [Bump] in one cluster. Its To is never "latest".
type Bumped struct {
	Bump
	Cluster string
	// From is what the files said before, if anything.
	From string
	// At is the edited line, in the fleet's folder. It is zero if nothing had to change.
	At Place
	// Skipped means that the bump is not for this cluster, and Note says why.
	Skipped bool
	// Note is what else the user should know.
	Note string
}
