package stage

import (
	"bufio"
	"bytes"
	"errors"
	"path"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/upkeep-sh/upkeep/render/internal/fault"
	"github.com/upkeep-sh/upkeep/render/internal/fill"
	"github.com/upkeep-sh/upkeep/render/internal/sops"
)

// generator stages a generator's sources. It checks them first, because
// Kustomize's complaints quote them whole.
func (r *references) generator(sources *types.KvPairSources, secret bool) {
	note := func(value string) {
		if secret {
			r.job.Clues.Confidential = append(r.job.Clues.Confidential, value)
		}
	}
	r.job.Clues.HasSecrets = r.job.Clues.HasSecrets || secret
	for _, literal := range sources.LiteralSources {
		key, value, ok := strings.Cut(literal, "=")
		if (!ok || key == "") && r.err == nil {
			r.err = r.doc.at(r.doc.scalar(literal)).Fault("write it as KEY=VALUE", "a generator's literal lacks its key or its =")
		}
		note(value)
	}
	r.all(sources.EnvSources, func(ref string, pos fault.Pos) (string, error) {
		f, err := r.data(ref, pos, fill.Env)
		if secret && strings.Contains(ref, "=") && notFound(ref, f, err) {
			return "", pos.Fault("correct the path, or move the entry to literals", "this entry under envs is not a file in the repository")
		}
		if err != nil {
			return "", err
		}
		for i, line := range bytes.Split(f.content, []byte("\n")) {
			at := fault.Pos{File: f.name, Line: i + 1}
			if !utf8.Valid(line) {
				return "", at.Fault("save the file as UTF-8, or list it under files", "this line is not UTF-8")
			}
			if len(line) >= bufio.MaxScanTokenSize {
				return "", at.Fault("put the value in a file of its own, under files", "Kustomize would drop this line of over 64 KiB, and all after it")
			}
			_, value, _ := bytes.Cut(line, []byte("="))
			note(string(value))
		}
		return r.put(f), nil
	})
	r.all(sources.FileSources, func(source string, pos fault.Pos) (string, error) {
		key, ref, named := strings.Cut(source, "=")
		if !named {
			key, ref = path.Base(source), source
		}
		if key == "" || ref == "" || strings.Contains(ref, "=") {
			return "", pos.Fault("write it as PATH or KEY=PATH", "a generator's file is not named properly")
		}
		f, err := r.data(ref, pos, fill.Text)
		if secret && named && notFound(ref, f, err) {
			return "", pos.Fault("correct the path, or move the entry to literals", "the file for the key %s is not in the repository", key)
		}
		note(string(f.content))
		return key + "=" + r.put(f), err
	})
}

// notFound reports whether data could not find a local file. What was taken
// for its path may then be a literal in the wrong list, and must not be shown.
func notFound(ref string, f file, err error) bool {
	_, isFault := errors.AsType[*fault.Fault](err)
	return isFault && f.name == "" && !hasScheme(ref)
}

// data reads and fills a generator's file. The file has its name even if filling fails.
func (r *references) data(ref string, pos fault.Pos, filler func(string, []byte, fill.Lookup) ([]byte, error)) (file, error) {
	f, err := r.read(r.dir, ref, pos)
	if err != nil {
		return file{}, err
	}
	f.staged = "/data/" + strings.ReplaceAll(path.Base(f.staged), "=", "-")
	text, err := f.text()
	if err != nil || !sops.Ciphertext.Match(text) { // It need not be text.
		text = f.content
	} else if err := r.total.parsing(text, fault.Pos{File: f.name}); err != nil {
		return f, err
	}
	if f.content, err = filler(f.name, text, r.Lookup); err != nil {
		return f, err
	}
	if f.content, err = r.unseal(f.name, text, f.content); err != nil {
		return f, err
	}
	if m := sops.Ciphertext.FindIndex(f.content); m != nil {
		return f, stray(fault.Pos{File: f.name, Line: 1 + bytes.Count(f.content[:m[0]], []byte("\n"))})
	}
	return f, nil
}
