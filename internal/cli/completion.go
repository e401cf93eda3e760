package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/experiments"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/runner"
)

// addCompletion adds the completion command, and completes each command's arguments by the words of its usage line.
func addCompletion(root *cobra.Command) {
	for _, command := range root.Commands() {
		switch usage := command.Use; {
		case command.ValidArgsFunction != nil || command.ValidArgs != nil:
		case strings.Contains(usage, "FILE|NAME"):
			command.ValidArgsFunction = completeExperiment
		case strings.Contains(usage, "key="):
			command.ValidArgsFunction = completeFileThenOverrides
		case strings.Contains(usage, "FORMULA"):
			command.ValidArgsFunction = completeLoss
		case !strings.Contains(usage, "DIR"):
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
		for _, flag := range []string{"out", "resume", "credentials"} {
			_ = command.MarkFlagDirname(flag) // fails where the command has no such flag
		}
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a script that completes commands, names and keys in your shell"
	completion.Example = "  source <(settle completion bash)\n  source <(settle completion zsh)\n  settle completion fish | source\n" +
		"  settle completion powershell | Out-String | Invoke-Expression"
}

func completeFileThenOverrides(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return completions(overrides(typed), typed)
}

func completeExperiment(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || strings.Contains(typed, "=") || command.Flags().Changed("resume") {
		return completions(overrides(typed), typed)
	}
	words := paths(typed, ".yaml", ".yml", ".json")
	for _, name := range experiments.Names() {
		words = append(words, cobra.CompletionWithDesc(name, experiments.Summary(name)))
	}
	if typed != "" {
		words = append(words, overrides(typed)...)
	}
	return completions(words, typed)
}

// completions keeps the words that fit, and leaves the cursor on one that is only the start of an argument.
func completions(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	directive := cobra.ShellCompDirectiveNoFileComp
	for _, word := range words {
		if word, _, _ = strings.Cut(word, "\t"); strings.ContainsAny(word[len(word)-1:], `.=/\`) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return words, directive
}

// overrides lists the keys at the level that has been typed, or after "=" the key's values.
func overrides(typed string) (words []string) {
	name, value, complete := strings.Cut(typed, "=")
	section := name[:strings.LastIndexByte(name, '.')+1]
	node := "NAME"
	if steps := strings.Split(name, "."); len(steps) > 3 {
		node = steps[2]
	}
	for _, key := range runner.Keys() {
		key.Name = strings.Replace(key.Name, "NAME", node, 1)
		rest, inside := strings.CutPrefix(key.Name, section)
		switch {
		case complete && key.Name == name:
			earlier := value[:strings.LastIndexByte(value, ',')+1] // a sweep's other values
			if key.Files {
				key.Choices = append(key.Choices, paths(value[len(earlier):])...)
			}
			for _, choice := range key.Choices {
				words = append(words, name+"="+earlier+choice)
			}
		case !complete && inside && !strings.Contains(rest, "."):
			end := "="
			if key.Section {
				end = "."
			}
			sentence, _, _ := strings.Cut(strings.ReplaceAll(key.Meaning, "`", ""), ". ")
			words = append(words, cobra.CompletionWithDesc(key.Name+end, strings.TrimSuffix(sentence, ".")))
		}
	}
	return words
}

// paths lists the folders and files where typed points; with extensions, only files that have one of them.
func paths(typed string, extensions ...string) (found []string) {
	dir, start := filepath.Split(typed)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // what cannot be read offers nothing
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !strings.HasPrefix(name, start), name[0] == '.' && start == "":
		case !isFile(dir + name):
			found = append(found, dir+name+string(filepath.Separator))
		case extensions == nil || slices.Contains(extensions, filepath.Ext(name)):
			found = append(found, dir+name)
		}
	}
	return found
}

func completeLoss(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completions(loss.Names(), typed)
}
