package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// A template cannot be stopped from outside, and a stack overflow ends the process.
// So a call of the guard is written into every loop, every definition and every tpl.

const (
	maxSteps    = 1_000_000 // turns of loops and calls of templates, and the length of a counted list
	maxFrames   = 4000      // about 300 templates inside one another
	maxGrowth   = 768 << 20 // of the heap
	maxText     = 32 << 20
	maxDuration = time.Minute

	step     = "{{- upkeepStep}}"
	wrapText = "(upkeepGuarded "
)

var stock = sprig.TxtFuncMap()

// A guard watches one run of a chart's templates.
type guard struct {
	ctx      context.Context
	deadline time.Time
	heap     uint64 // at the start
	steps    int
	tripped  error
}

func newGuard(ctx context.Context) *guard {
	return &guard{ctx: ctx, deadline: time.Now().Add(maxDuration), heap: heap()}
}

func heap() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (g *guard) step() error {
	switch g.steps++; {
	case g.steps > maxSteps:
		g.tripped = errors.New("take more than a million steps")
	case g.steps%32 == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0:
		g.tripped = errors.New("call one another without end")
	case heap() > g.heap+maxGrowth:
		g.tripped = fmt.Errorf("need more than %d MiB of memory", maxGrowth>>20)
	case time.Now().After(g.deadline):
		g.tripped = errors.New("take more than a minute")
	}
	return cmp.Or(g.tripped, g.ctx.Err())
}

// bound panics, which a template takes for an error, if one call would make too much.
func (g *guard) bound(size, limit float64) {
	if math.Abs(size) > limit {
		g.tripped = errors.New("ask for a list or a text of more than any manifest could hold")
		panic(g.tripped)
	}
}

func (g *guard) text(made string) string {
	g.bound(float64(len(made)), maxText)
	return made
}

func (g *guard) functions() template.FuncMap {
	functions := template.FuncMap{
		"upkeepStep":    func() (string, error) { return "", g.step() },
		"upkeepGuarded": func(text string) (string, error) { return guarded(text), g.step() },
		"repeat": func(n int, text string) string {
			g.bound(float64(n)*float64(len(text)), maxText)
			return strings.Repeat(text, n)
		},
		"until": func(n int) []int {
			g.bound(float64(n), maxSteps)
			return stock["until"].(func(int) []int)(n)
		},
		"untilStep": func(from, to, by int) []int {
			g.bound((float64(to)-float64(from))/float64(cmp.Or(by, 1)), maxSteps)
			return stock["untilStep"].(func(int, int, int) []int)(from, to, by)
		},
		"seq": func(n ...int) string {
			if len(n) > 0 {
				g.bound(float64(slices.Max(n))-float64(min(slices.Min(n), 0)), maxSteps)
			}
			return stock["seq"].(func(...int) string)(n...)
		},
	}
	// Without a loop, a few dozen of these can double a text past any memory.
	for name, join := range map[string]func(...any) string{"print": fmt.Sprint, "println": fmt.Sprintln, "cat": stock["cat"].(func(...any) string)} {
		functions[name] = func(parts ...any) string { return g.text(join(parts...)) }
	}
	functions["printf"] = func(format string, parts ...any) string { return g.text(fmt.Sprintf(format, parts...)) }
	functions["replace"] = func(old, with, text string) string {
		g.bound(float64(strings.Count(text, old))*float64(len(with)), maxText)
		return g.text(strings.ReplaceAll(text, old, with))
	}
	for _, name := range []string{"indent", "nindent"} {
		functions[name] = func(n int, text string) string {
			g.bound(float64(n)*float64(1+strings.Count(text, "\n")), maxText)
			return stock[name].(func(int, string) string)(n, text)
		}
	}
	return functions
}

// guarded writes the guard's calls into a template, and changes neither its
// output nor its lines. One that does not parse is left for Helm to complain of.
func guarded(text string) string {
	tree, trees := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return text
	}
	additions := map[int]string{}
	var visit func(nodes ...parse.Node)
	count := func(body *parse.ListNode) { additions[int(body.Pos)] += step }
	visit = func(nodes ...parse.Node) {
		for _, node := range nodes {
			switch n := node.(type) {
			case *parse.ListNode:
				if n != nil {
					visit(n.Nodes...)
				}
			case *parse.PipeNode:
				for i := 0; n != nil && i < len(n.Cmds); i++ {
					visit(n.Cmds[i])
				}
			case *parse.ActionNode:
				visit(n.Pipe)
			case *parse.TemplateNode:
				visit(n.Pipe)
			case *parse.ChainNode:
				visit(n.Node)
			case *parse.IfNode:
				visit(n.Pipe, n.List, n.ElseList)
			case *parse.WithNode:
				visit(n.Pipe, n.List, n.ElseList)
			case *parse.RangeNode:
				count(n.List)
				visit(n.Pipe, n.List, n.ElseList)
			case *parse.CommandNode:
				if name, ok := n.Args[0].(*parse.IdentifierNode); ok && name.Ident == "tpl" && len(n.Args) > 1 {
					from, to := operand(text, int(name.Pos)+len(name.Ident))
					additions[from] += wrapText
					additions[to] += ")"
				}
				visit(n.Args...)
			}
		}
	}
	for _, t := range trees {
		// An empty definition yields to another of its name, and must stay empty.
		if !parse.IsEmptyTree(t.Root) {
			count(t.Root)
			visit(t.Root)
		}
	}
	var out strings.Builder
	done := 0
	for _, at := range slices.Sorted(maps.Keys(additions)) {
		out.WriteString(text[done:at] + additions[at])
		done = at
	}
	return out.String() + text[done:]
}

// operand finds the next operand of an action that is known to parse.
func operand(text string, at int) (from, to int) {
	const space = " \t\r\n"
	from = len(text) - len(strings.TrimLeft(text[at:], space))
	var quote byte
	depth := 0
	for to = from; to < len(text); to++ {
		switch c := text[to]; {
		case quote != 0 && quote != '`' && c == '\\':
			to++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case depth == 0 && strings.IndexByte(space+")|}", c) >= 0:
			return from, to
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return from, len(text)
}
