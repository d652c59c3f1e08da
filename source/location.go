package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/upkeep-sh/upkeep/source/internal/local"
	"github.com/upkeep-sh/upkeep/source/internal/remote"
)

// A location is what --repo and --path come to.
type location struct {
	address     *remote.Address   // a server, or else
	repository  *local.Repository // a repository here, or else
	problem     error             // why a folder is no use as a repository
	workingTree string            // its top, if a folder was named by its path
	root        string            // the fleet's folder
}

var (
	urlScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	scpLike   = regexp.MustCompile(`^[^/\\]{2,}:`) // one letter would be a drive
)

func locate(o Options) (location, error) {
	root := path.Clean(filepath.ToSlash(o.Path))
	if !fs.ValidPath(root) {
		return location{}, fmt.Errorf("invalid --path %q; name a folder inside the repository, like fleet/prod", o.Path)
	}
	return locateFrom("", cmp.Or(o.Location, "."), root)
}

// locateFrom takes a relative path to start at base.
func locateFrom(base, text, root string) (location, error) {
	match := urlScheme.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		dir := text
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(base, dir)
		}
		if _, err := os.Stat(dir); err != nil && scpLike.MatchString(text) {
			address, err := remote.ParseSCP(strings.TrimSpace(text))
			return location{address: &address, root: root}, err
		}
		return locateFolder(dir, root)
	}
	text = strings.TrimSpace(text) // a URL from a Secret often ends in a newline
	switch scheme := strings.ToLower(match[1]); scheme {
	case "http", "https":
		address, err := remote.ParseHTTP(text)
		return location{address: &address, root: root}, err
	case "file":
		u, err := url.Parse(text)
		if err != nil || u.Host != "" && u.Host != "localhost" || u.Path == "" {
			return location{}, errors.New("invalid repository URL; a file URL has three slashes, as in file:///srv/fleet.git")
		}
		at, err := locateFolder(filepath.FromSlash(u.Path), root)
		at.workingTree = "" // a URL means that very repository's commits
		return at, err
	case "ssh", "git+ssh", "ssh+git":
		address, err := remote.ParseSSH(text)
		return location{address: &address, root: root}, err
	default:
		return location{}, fmt.Errorf("%s:// is not supported; use the repository's https:// or SSH address, or a local path", scheme)
	}
}

func locateFolder(name, root string) (location, error) {
	dir, err := realFolder(name)
	if errors.Is(err, fs.ErrNotExist) {
		if dir, err = realFolder(name + ".git"); err != nil { // git tries this too
			if at := strings.LastIndex(name, "@"); at >= 0 { // a URL that has lost its scheme
				name = "***" + name[at:]
			}
			return location{}, fmt.Errorf("no such repository: %s does not exist; correct --repo", name)
		}
	}
	if err != nil {
		return location{}, fmt.Errorf("no such repository: %w; give --repo a folder or a URL", err)
	}
	at := location{root: root}
	if at.repository, at.problem = local.Find(dir); at.repository == nil {
		at.workingTree = dir
		at.problem = fmt.Errorf("no such repository: %s is not in a Git repository; run git init and commit the files, or correct --repo", dir)
	} else if at.workingTree = at.repository.Top; at.workingTree != "" {
		prefix, err := filepath.Rel(at.workingTree, dir)
		if err != nil {
			return location{}, err
		}
		at.root = path.Join(filepath.ToSlash(prefix), root)
	}
	return at, nil
}

func realFolder(name string) (string, error) {
	info, err := os.Stat(name)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", name)
	}
	if name, err = filepath.Abs(name); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// upstream returns where the commits are: for a checkout with an origin, there.
func (at location) upstream() (location, error) {
	if at.problem != nil || at.workingTree == "" {
		return at, at.problem
	}
	origin, err := at.repository.Origin()
	if err != nil || origin == "" {
		return at, err
	}
	up, err := locateFrom(at.workingTree, origin, at.root)
	if err == nil && up.problem == nil && up.root != at.root {
		// Not a subfolder: the origin has gone, and some other checkout lies around its place.
		err = errors.New("no such repository: it is not the top of one; correct it with git remote set-url")
	}
	if err := cmp.Or(err, up.problem); err != nil {
		return up, fmt.Errorf("the origin of %s: %w", at.workingTree, err)
	}
	return up, nil
}
