package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/settle-sim/settle/"

// layers lists the folders from the top. A package imports only from its own folder and those after it.
var layers = []string{
	"docs", "cmd", "internal/cli", "experiments", "runner",
	"internal/trial", "internal/launch", "internal/report", "internal/trace", "internal/predictions", "internal/score", "internal/gradcheck",
	"internal/config", "internal/runfolder", "internal/modelfile",
	"actors", "netbuild", "internal/formula", "messages", "internal/dataset", "tensor", "internal/random", "internal/setting", "internal/suggest",
}

func layer(path string) int {
	return slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(path+"/", module+folder+"/") })
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		own := layer(paths[0])
		if own < 0 {
			t.Errorf("%s has no layer; add it to the list", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layer(imported) < own {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}
