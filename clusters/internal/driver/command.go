package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/upkeep-sh/upkeep/clusters/internal/driver/internal/command"
	"github.com/upkeep-sh/upkeep/clusters/internal/kube"
	"github.com/upkeep-sh/upkeep/clusters/state"
	"github.com/upkeep-sh/upkeep/source/format"
)

// roles tell a command from the driver's own, by the key that it is written under.
var roles = map[state.Task]string{state.Before: "before", state.Grow: "resize", state.Shrink: "resize"}

// command runs the task's command, or follows the one that a predecessor started.
func (t *task) command(ctx context.Context) error {
	name := t.Run.Command[0] + t.where()
	if role := roles[t.Task]; role != "" {
		name = "the " + role + " command " + name
	}
	folder, err := command.Locate(t.ID, t.client.Address())
	switch {
	case err != nil:
	case !t.step.Resumed:
		err = folder.Start(command.Order{Args: t.Run.Command, Env: t.Run.Env, Dir: t.Run.Dir, Deadline: t.step.Deadline}, t.step.Files)
	case !folder.Exists():
		return t.watchElsewhere(ctx, name)
	}
	if err != nil {
		return unstarted(name, err)
	}

	t.report("running " + name)
	end, err := folder.Wait(ctx, t.step.Deadline, func(line string) { t.report(name + ": " + line) })
	if err != nil {
		return err
	}
	f := format.Finding{Output: end.Output}
	switch end.How {
	case command.Succeeded:
		return nil
	case command.Unstarted:
		return unstarted(name, errors.New(end.Detail))
	case command.Failed:
		f.Message, f.Remedy = fmt.Sprintf("%s failed (%s)", name, end.Detail), "read its output, and correct the command or what it complains of"
	case command.TimedOut:
		f.Message, f.Remedy = fmt.Sprintf("%s did not finish within %s, and was killed", name, kube.Duration(t.Timeout)), "find out what it waited for, or raise the driver's timeout"
	default:
		return t.unless(ctx, time.Now(), lostCommand(name, end.Output))
	}
	return f
}

// watchElsewhere waits out a command that may be running on another machine.
// Only its deadline makes sure that it is over.
func (t *task) watchElsewhere(ctx context.Context, name string) error {
	report := t.report
	t.report = func(text string) { report(name + " was started elsewhere; " + text) }
	t.report("watching the cluster instead")
	if t.Goal.IsZero() {
		select {
		case <-time.After(time.Until(t.step.Deadline)):
		case <-ctx.Done():
		}
	}
	return t.unless(ctx, t.step.Deadline, lostCommand(name, ""))
}

func lostCommand(name, output string) error {
	return lost{format.Finding{
		Message: name + " was interrupted, or its exit was never recorded, and the cluster does not show that it worked",
		Remedy:  "check what it has left half done, and what stops upkeep's process or machine", Output: output,
	}}
}

func unstarted(name string, err error) error {
	return format.Finding{
		Message: fmt.Sprintf("%s cannot be started: %s", name, err),
		Remedy:  "put the program on upkeep's PATH, or commit it as an executable and give its path from dir; upkeep also needs a temporary folder to write to",
	}
}
