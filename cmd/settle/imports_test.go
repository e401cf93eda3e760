package main

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/settle-sim/settle/"

// layers lists the folders from the top. A package imports only from its own folder and those after it.
var layers = []string{
	"docs", "cmd", "internal/cli", "experiments", "runner",
	"internal/trial", "internal/launch", "internal/report", "internal/trace", "internal/predictions", "internal/score", "internal/gradcheck", "internal/spectrum",
	"internal/config", "internal/runfolder", "internal/modelfile",
	"actors", "actors/cluster", "actors/mesh", "actors/live", "actors/dispatch", "actors/conditions", "actors/event", "actors/algorithm", "actors/stepper", "actors/node",
	"netbuild", "internal/formula", "messages", "internal/dataset", "internal/table", "tensor", "internal/random", "internal/setting", "internal/suggest",
	"internal/registry", "internal/xlsx", "internal/mapped", "internal/machine",
}

// layer returns the position of the innermost listed folder that holds a package, or −1.
func layer(name string) int {
	for folder := strings.TrimPrefix(name, module); folder != "."; folder = path.Dir(folder) {
		if i := slices.Index(layers, folder); i >= 0 {
			return i
		}
	}
	return -1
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

func TestNodesAndAlgorithmsKnowNoActorLibrary(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", module+"actors/algorithm").Output()
	if err != nil {
		t.Fatal(err)
	}
	if deps := string(listing); !strings.Contains(deps, module+"actors/node") || strings.Contains(deps, "protoactor") {
		t.Errorf("actors/algorithm depends on\n%s\nwant actors/node, and no protoactor", deps)
	}
}
