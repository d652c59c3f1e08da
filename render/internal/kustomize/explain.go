package kustomize

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
)

// Kustomize's errors have no types, nest a phrase per folder, and quote whole
// objects. This file alone reads their text, and only to word a message.

// Mount is where Files holds the repository.
const Mount = "/repo"

// Clues is what was noticed about a Job's files, to explain a failure with.
type Clues struct {
	Kustomizations map[string]fault.Pos   // by folder in Files
	Objects        map[string][]fault.Pos // by Kind/name
	Patches        map[string][]fault.Pos // by Kind/name, or by a JSON patch's path
	// Suspect is the first flaw seen that Kustomize tolerates in some places.
	Suspect *fault.Fault
	// Confidential is any text that is, or may become, a Secret's value.
	Confidential []string
	HasSecrets   bool
}

// id matches Kind.version.group/name.namespace, capturing the kind and the rest after the slash.
const id = `([A-Za-z0-9]+)\.[^\s/"]*/([^\s"';]+)`

var (
	folder    = regexp.MustCompile(`(?:recursed accumulation of|recursed merging from|couldn't make target for) path '(.*?)': `)
	inFile    = regexp.MustCompile(`(?s)accumulation err='(?:accumulating|merging) resources from '[^']*': (.*)': must build at directory`)
	notAFile  = regexp.MustCompile(`^.*accumulation err='accumulating resources from '[^']*': file does not exist': `)
	configure = regexp.MustCompile("(?s)^trouble configuring builtin \\w+ with config: `.*`: ")
	address   = regexp.MustCompile(`0x[0-9a-f]{6,}`)
	unset     = strings.NewReplacer(".[noVer]", "", ".[noGrp]", "", ".[noNs]", "", "[noKind]", "*", "[noName]", "*")
	word      = regexp.MustCompile(`[\pL\pN]+`)

	duplicate    = regexp.MustCompile(`^may not add resource with an already registered id: ` + id)
	unmatched    = regexp.MustCompile(`^(?:no resource matches strategic merge patch "|no matches for Id )` + id)
	missingPath  = regexp.MustCompile(`^(\w+) operation does not apply: doc is missing (?:\w+ )?(?:path|key): "?(/[^\s"]*?)"?: `)
	failedTest   = regexp.MustCompile(`^testing value (/\S*) failed`)
	noBase       = regexp.MustCompile(`^merging from generator (?s:.*): id resid\.ResId\{.*Kind:"(\w+)".*Name:"([^"]*)".*\} (does not exist|exists);`)
	noSource     = regexp.MustCompile(`^nothing selected by (\S+)$`)
	noWorkload   = regexp.MustCompile(`^resource with name (\S+) does not match a config with the following GVK`)
	missingField = regexp.MustCompile("^(?:unable to find(?: or create)? field \"([^\"]*)\" in replacement target|fieldPath `([^`]*)` is missing for replacement source)")
)

func (c Clues) explain(dir, message string) *fault.Fault {
	if c.Suspect != nil {
		return c.Suspect
	}
	dir, cause := innermost(dir, message)
	at := c.Kustomizations[dir]
	if f := c.known(at, cause); f != nil {
		return f
	}
	cause = address.ReplaceAllString(strings.ReplaceAll(unset.Replace(cause), Mount+"/", ""), "…")
	if safe := c.withoutSecrets(cause); safe != cause {
		return at.Fault("run kustomize build on that folder to see the whole message",
			"kustomize: %s … (the rest may quote a Secret)", safe)
	}
	return at.Fault("correct the kustomization, or the files that it lists", "kustomize: %s", cause)
}

// innermost returns the folder whose kustomization failed, and the cause.
func innermost(dir, message string) (string, string) {
	for {
		// A component's error is quoted whole.
		const component = "accumulating components: accumulateDirectory: "
		before, quoted, found := strings.Cut(message, component)
		inner, err := strconv.Unquote(quoted)
		if !found || err != nil {
			break
		}
		message = before + inner
	}
	if all := folder.FindAllStringSubmatchIndex(message, -1); all != nil {
		last := all[len(all)-1]
		dir, message = message[last[2]:last[3]], message[last[1]:]
	}
	if m := inFile.FindStringSubmatch(message); m != nil {
		message = m[1]
	}
	message = notAFile.ReplaceAllString(message, "")
	return dir, strings.TrimSpace(configure.ReplaceAllString(message, ""))
}

// known rewords the common failures. It repeats names and paths, never values.
func (c Clues) known(at fault.Pos, cause string) *fault.Fault {
	if m := duplicate.FindStringSubmatch(cause); m != nil {
		name, places := find(c.Objects, m[1], m[2])
		const remedy = "remove one of them, or turn it into a patch"
		if len(places) == 2 && places[0] != places[1] {
			return places[1].Fault(remedy, "%s is already defined at %s", name, places[0])
		}
		return at.Fault(remedy, "%s is included twice", name)
	}
	if m := unmatched.FindStringSubmatch(cause); m != nil {
		name, places := find(c.Patches, m[1], m[2])
		return only(places, at).Fault("give the patch the apiVersion, kind, name and namespace of one object",
			"the patch for %s matches no object", name)
	}
	if m := missingPath.FindStringSubmatch(cause); m != nil {
		return only(c.Patches[m[2]], at).Fault("correct the patch's path or its target",
			"the patch cannot %s %s: the object has no such path", m[1], m[2])
	}
	if m := failedTest.FindStringSubmatch(cause); m != nil {
		return only(c.Patches[m[1]], at).Fault("correct the patch or the object", "the patch's test of %s failed", m[1])
	}
	if m := noBase.FindStringSubmatch(cause); m != nil {
		if m[3] == "exists" {
			return at.Fault("set the generator's behavior to merge or replace", "the generated %s/%s already exists", m[1], m[2])
		}
		return at.Fault("correct the generator's name or namespace, or remove its behavior",
			"there is no %s/%s for the generator to merge into or replace", m[1], m[2])
	}
	if m := noSource.FindStringSubmatch(cause); m != nil {
		return at.Fault("correct the replacement's source", "no object matches the replacement source %s", unset.Replace(m[1]))
	}
	if m := noWorkload.FindStringSubmatch(cause); m != nil {
		return at.Fault("correct the name", "replicas names %s, and there is no such workload", m[1])
	}
	if m := missingField.FindStringSubmatch(cause); m != nil {
		return at.Fault("correct the field path, or set options.create on the target",
			"a replacement names the field %s, which the object lacks", cmp.Or(m[1], m[2]))
	}
	return nil
}

// find looks up an object by its kind and by name.namespace, where the name may have dots too.
func find(index map[string][]fault.Pos, kind, qualified string) (string, []fault.Pos) {
	name := kind + "/" + qualified[:max(strings.LastIndex(qualified, "."), 0)]
	return name, index[name]
}

func only(places []fault.Pos, otherwise fault.Pos) fault.Pos {
	if len(places) == 1 {
		return places[0]
	}
	return otherwise
}

// withoutSecrets ends a message before it quotes anything, since a quoted value
// may be escaped or cut short, and before the first word of a Secret's value.
func (c Clues) withoutSecrets(message string) string {
	if !c.HasSecrets {
		return message
	}
	secret := map[string]bool{}
	for _, text := range c.Confidential {
		decoded, _ := base64.StdEncoding.DecodeString(text)
		forms := text + " " + string(decoded) + " " + base64.StdEncoding.EncodeToString([]byte(text))
		for _, w := range word.FindAllString(forms, -1) {
			secret[w] = true
		}
	}
	message = fault.Unquoted(message)
	for _, w := range word.FindAllStringIndex(message, -1) {
		if secret[message[w[0]:w[1]]] {
			return message[:w[0]]
		}
	}
	return message
}
