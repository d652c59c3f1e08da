package fleet

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/upkeep-sh/upkeep/source/format"
	"github.com/upkeep-sh/upkeep/source/internal/strict"
)

const defaultOverdueAfter = 7 * 24 * time.Hour

// driven is the keys that the control plane and the pools share.
type driven struct {
	Selector     selector       `yaml:"selector" doc:"A label selector for the nodes. A pool needs one; the control plane's default is its role."`
	Driver       format.Driver  `yaml:"driver" doc:"What changes the version. Default: external, which waits for someone else."`
	Action       format.Action  `yaml:",inline"`
	With         format.Kubeadm `yaml:"with" doc:"Settings of the kubeadm driver."`
	Timeout      time.Duration  `yaml:"timeout" doc:"How long the driver may take, for each node where it works by node. Default: 1h."`
	Drain        format.Drain   `yaml:"drain" doc:"How a node is emptied."`
	OverdueAfter time.Duration  `yaml:"overdueAfter" doc:"With driver external, how long it may lag before upkeep warns. Default: 7d."`
}

type controlPlane struct {
	Driven driven         `yaml:",inline"`
	Before *format.Action `yaml:"before" doc:"A command, or a path with one Job, that must succeed before each hop."`
	Soak   time.Duration  `yaml:"soak" doc:"The wait after each hop, before the next hop or any pool."`
}

type pool struct {
	Driven         driven         `yaml:",inline"`
	Enabled        *bool          `yaml:"enabled" doc:"false opts out of a default pool."`
	MaxUnavailable format.Budget  `yaml:"maxUnavailable" doc:"How many nodes may be out at once: a number, or a percentage, which rounds down to at least 1. Default: 1."`
	Version        format.Version `yaml:"version" doc:"Holds the pool at this version. Default: the cluster's."`
	Paused         bool           `yaml:"paused" doc:"Holds the pool where it is. A node in hand finishes."`
	Surge          int            `yaml:"surge" doc:"How many nodes to add before the first drain, and remove after the last. It needs resize."`
	Resize         *format.Action `yaml:"resize" doc:"A command or a path that sets the pool to ${upkeep.size} nodes."`
}

func (p pool) disabled() bool { return p.Enabled != nil && !*p.Enabled }

// poolOrder is the order in which the pools were first written.
func (file clusterFile) poolOrder(d *strict.Decoder) []string {
	return slices.SortedFunc(maps.Keys(file.Pools), func(a, b string) int { return d.Order("pools."+a) - d.Order("pools."+b) })
}

// pools returns the control plane, and the pools in order, ending with that of the nodes in no other.
func pools(d *strict.Decoder, file clusterFile) (format.Pool, []format.Pool) {
	masters := file.ControlPlane.Driven.resolve(d, "controlPlane")
	masters.Soak = file.ControlPlane.Soak
	if masters.Nodes.Any == nil {
		masters.Nodes.Any = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
	}
	if masters.Driver != format.External {
		masters.Before = sideAction(d, "controlPlane.before", file.ControlPlane.Before)
	} else if d.SetWithOrAfter("controlPlane.before", "controlPlane.driver") {
		d.Fail(d.At("controlPlane.before"), "upkeep cannot run anything before a hop that it does not start", "give the control plane a driver, or remove before")
	}
	checkDistribution(d, "controlPlane", masters, file.Distribution)

	var all []format.Pool
	taken := slices.Clip(masters.Nodes.Any)
	for _, name := range file.poolOrder(d) {
		written, path := file.Pools[name], "pools."+name
		if written.disabled() {
			continue
		}
		p := written.Driven.resolve(d, path)
		p.Name, p.Nodes.Except = name, taken
		p.MaxUnavailable, p.Version, p.Paused, p.Surge = written.MaxUnavailable, written.Version, written.Paused, written.Surge
		if p.Driver.ByNode() && p.Surge > 0 {
			p.Resize = sideAction(d, path+".resize", written.Resize)
		}
		checkPool(d, path, p, file.Distribution)
		all, taken = append(all, p), slices.Concat(taken, p.Nodes.Any)
	}
	return masters, append(all, format.Pool{Name: format.Unassigned, Driver: format.External, OverdueAfter: defaultOverdueAfter, Nodes: format.Selection{Any: []string{""}, Except: taken}})
}

func (w driven) resolve(d *strict.Decoder, path string) format.Pool {
	p := format.Pool{Driver: cmp.Or(w.Driver, format.External), Timeout: cmp.Or(w.Timeout, time.Hour), Drain: format.Drain{
		Timeout: cmp.Or(w.Drain.Timeout, 15*time.Minute), EmptyDir: cmp.Or(w.Drain.EmptyDir, format.DeletePods), UnmanagedPods: cmp.Or(w.Drain.UnmanagedPods, format.BlockPods),
	}}
	if w.Selector.Selector != nil {
		p.Nodes.Any = []string{w.Selector.String()}
	}
	// Defaults may hold another driver's keys, and a cluster cannot unset them.
	// Only those written beside this driver, or after it, are mistakes.
	stray := func(keys ...string) {
		for _, key := range keys {
			if d.SetWithOrAfter(path+"."+key, path+".driver") {
				d.Fail(d.At(path+"."+key), fmt.Sprintf("driver %s has no use for %s", p.Driver, key), "remove the key, or choose another driver")
			}
		}
	}
	need := func(key string, has bool) {
		if !has {
			d.Fail(d.At(path+".driver"), fmt.Sprintf("driver %s needs %s", p.Driver, key), "add it beside driver")
		}
	}
	switch p.Driver {
	case format.External:
		p.OverdueAfter = cmp.Or(w.OverdueAfter, defaultOverdueAfter)
		stray("command", "dir", "env", "path", "context", "with", "timeout", "maxUnavailable")
	case format.ManifestsDriver, format.NodeJobDriver:
		p.Action = format.Action{Path: w.Action.Path}
		need("path", p.Action.Path != "")
		if stray("command", "dir", "env", "with"); p.Driver == format.NodeJobDriver {
			stray("context")
		} else {
			p.Action.Context = w.Action.Context
		}
	case format.CommandDriver, format.NodeCommandDriver:
		p.Action = format.Action{Command: w.Action.Command, Dir: w.Action.Dir, Env: w.Action.Env}
		need("command", len(p.Action.Command) > 0)
		stray("path", "context", "with")
		checkCommand(d, path, p.Action)
	case format.KubeadmDriver:
		p.Kubeadm = resolveKubeadm(d, path+".with", w.With)
		stray("command", "dir", "env", "path", "context")
	}
	if p.Driver != format.External {
		stray("overdueAfter")
	}
	if !p.Driver.ByNode() {
		stray("drain", "surge", "resize")
	}
	return p
}

// defaultKubeadmImage has the sh and nsenter that the driver's script needs.
const defaultKubeadmImage = "docker.io/library/busybox:1.37.0"

func resolveKubeadm(d *strict.Decoder, path string, k format.Kubeadm) format.Kubeadm {
	k.Install = cmp.Or(k.Install, format.InstallApt)
	switch {
	case k.Install == format.InstallImage && k.Image == "":
		d.Fail(d.At(path+".install"), "install: image needs the image that holds the binaries", "add image, with ${upkeep.version} in its tag")
	case k.Install != format.InstallImage && k.Payload+k.BinDir != "":
		d.Fail(d.At(path), "payload and binDir are only for install: image", "remove them, or set install: image")
	}
	k.Image = cmp.Or(k.Image, defaultKubeadmImage)
	return k
}

func checkPool(d *strict.Decoder, path string, p format.Pool, distribution format.Distribution) {
	at := d.At(path)
	if checkName(d, at, "pool", p.Name); p.Name == format.Unassigned {
		d.Fail(at, "unassigned is the name for the nodes that are in no pool", "choose another name")
	}
	if p.Nodes.Any == nil {
		d.Lacks(path, fmt.Sprintf("pool %s has no selector", p.Name), "add one, such as selector: node-role.kubernetes.io/worker")
	}
	if len(p.Nodes.Any) > 0 && slices.Contains(p.Nodes.Except, p.Nodes.Any[0]) {
		d.Fail(d.At(path+".selector"), fmt.Sprintf("pool %s can have no node: the control plane or an earlier pool has the same selector", p.Name), "give it its own")
	}
	checkNumbering(d, d.At(path+".version"), p.Version, distribution)
	checkDistribution(d, path, p, distribution)
	switch {
	case !p.Driver.ByNode():
	case p.Surge > 0 && p.Resize == nil:
		d.Fail(d.At(path+".surge"), "surge needs resize", "add resize, with a command or a path that sets the pool to ${upkeep.size} nodes")
	case p.Surge == 0 && d.SetWithOrAfter(path+".resize", path+".surge"):
		d.Fail(d.At(path+".resize"), "resize is never used without surge", "add surge: 1, or remove resize")
	}
}

func checkDistribution(d *strict.Decoder, path string, p format.Pool, distribution format.Distribution) {
	if p.Driver == format.KubeadmDriver && distribution == format.OpenShift {
		d.Fail(d.At(path+".driver"), "kubeadm cannot upgrade OpenShift", "use driver manifests, or remove distribution")
	}
}

// sideAction resolves a before or a resize. A cluster cannot unset a default's
// keys, so its own command replaces an inherited path, and the other way round.
func sideAction(d *strict.Decoder, path string, written *format.Action) *format.Action {
	if written == nil {
		return nil
	}
	a := *written
	if len(a.Command) > 0 && a.Path != "" {
		if !d.SetWithOrAfter(path+".command", path+".path") {
			a = format.Action{Path: a.Path, Context: a.Context}
		} else if !d.SetWithOrAfter(path+".path", path+".command") {
			a.Path, a.Context = "", ""
		}
	}
	switch {
	case (len(a.Command) > 0) == (a.Path != ""):
		d.Fail(d.At(path), "it takes either command or path", "give exactly one of them")
	case a.Path != "" && (a.Dir != "" || len(a.Env) > 0), a.Path == "" && a.Context != "":
		d.Fail(d.At(path), "dir and env go with command, and context with path", "remove the key that does not belong")
	default:
		checkCommand(d, path, a)
	}
	return &a
}

func checkCommand(d *strict.Decoder, at string, a format.Action) {
	if len(a.Command) == 1 && strings.Contains(strings.TrimSpace(a.Command[0]), " ") {
		d.Fail(d.At(at+".command"), "the command is one long argument, and no shell will split it", "write each argument as an item: [aws, eks, update-cluster-version]")
	}
	if a.Dir != "" && !fs.ValidPath(path.Clean(a.Dir)) {
		d.Fail(d.At(at+".dir"), fmt.Sprintf("dir %q is outside the fleet's folder", a.Dir), "write a relative path without ..")
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		// These would turn an allowed command into any other.
		if name == "PATH" || name == "BASH_ENV" || name == "ENV" || strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_") || name == "" || strings.Contains(name, "=") {
			d.Fail(d.At(at+".env."+name), fmt.Sprintf("env cannot set %q", name), "set it in upkeep's own environment")
		}
	}
}
