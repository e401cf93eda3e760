// Package cli is the settle command.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/experiments"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/runner"
)

const exitFailed, exitBadInput = 1, 2

var errInterrupted = errors.New("interrupted")

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	launch.ServeIfWorker("worker") // Local workers are listed among the processes as "settle worker".
	machine.Limit()
	ctx := watchSignals()

	understood := false
	root := newRoot(os.Stdout)
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		understood = true
		outliveReaders(command)
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) {
		err = errInterrupted
	}
	fmt.Fprintln(os.Stderr, "settle:", strings.TrimSpace(err.Error()))
	if !understood {
		fmt.Fprintf(os.Stderr, "See %q.\n", command.CommandPath()+" --help")
	}
	if _, bad := errors.AsType[*runner.InputError](err); bad || !understood {
		return exitBadInput
	}
	return exitFailed
}

func newRoot(to io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "settle",
		Short: "Simulate learning without backpropagation, on a graph whose nodes are actors",
		Long: "Simulate learning without backpropagation, on a graph whose nodes are actors.\n\n" +
			"An experiment is a YAML file or a built-in name, and key=value changes any of its keys.\n" +
			"Exit status: 0 done, 1 the run failed, 2 bad input.",
		Example: "  settle run digits\n  settle step thesis\n" +
			"  settle run data.train=my.csv data.target=species\n  settle sweep iris learning.rate=1e-3,1e-2 --seeds 3",
		Version:       thisVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(to)
	root.SetVersionTemplate("settle {{.Version}}\n")
	out := &printer{to: to}
	root.PersistentFlags().BoolVar(&out.json, "json", false, "print one JSON document on standard output")
	root.AddCommand(dataCommand(out), listCommand(out), lossCommand(out), predictCommand(out), runCommand(out),
		schemaCommand(out), stepCommand(out), studyCommand(out), sweepCommand(out), versionCommand(out), workerCommand(out))
	addCompletion(root)
	return root
}

// printer writes a command's result in the form that was asked for.
type printer struct {
	to   io.Writer
	json bool
}

func (p *printer) print(result any, text func(io.Writer)) error {
	if p.json {
		return json.NewEncoder(p.to).Encode(result)
	}
	var page strings.Builder
	text(&page)
	_, err := io.WriteString(p.to, page.String())
	return err
}

// start builds a network, and tunes the garbage collector to its size.
func start(ctx context.Context, e *runner.Experiment) (*runner.Network, error) {
	network, err := runner.Build(ctx, e)
	if err == nil {
		machine.Expect(network.Bytes())
	}
	return network, err
}

// experimentOf reads an optional file or built-in name, and then overrides.
func experimentOf(args []string) (*runner.Experiment, string, error) {
	e, name, overrides, err := leadingExperiment(args)
	if err != nil {
		return nil, "", err
	}
	e.Data.Notify = printNote
	return e, cmp.Or(name, "run"), e.Override(overrides...)
}

// leadingExperiment loads the file or built-in name that the arguments start with. Without one, it gives the defaults.
func leadingExperiment(args []string) (e *runner.Experiment, name string, rest []string, err error) {
	if len(args) == 0 || !isFile(args[0]) && strings.Contains(args[0], "=") {
		return runner.NewExperiment(), "", args, nil
	}
	e, err = load(args[0])
	return e, strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])), args[1:], err
}

func printNote(note string) { fmt.Fprintln(os.Stderr, note) }

// load takes a built-in name before a file of that name, which ./NAME reaches.
func load(arg string) (*runner.Experiment, error) {
	switch {
	case strings.EqualFold(filepath.Ext(arg), ".csv"):
		return nil, &runner.InputError{Where: arg, Message: "this is data, not an experiment; write data.train=" + arg}
	case slices.Contains(experiments.Names(), arg), !isFile(arg) && !strings.ContainsAny(arg, `./\`):
		return experiments.Load(arg)
	}
	return runner.Load(arg)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
