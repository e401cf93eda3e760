package dataset

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// builtin/README.md credits these files.
//
//go:embed builtin/*.csv
var embedded embed.FS

var embeddedNames = []string{"digits", "iris", "wine", "breast-cancer"}

// Names lists the built-in data sets.
func Names() []string { return append(slices.Clone(embeddedNames), "mnist", "fashion-mnist") }

// Builtin reports whether name is a built-in data set, and so not a path.
func Builtin(name string) bool { return slices.Contains(Names(), name) }

// Embedded reports whether name is a data set inside the program, which takes no file and no download.
func Embedded(name string) bool { return slices.Contains(embeddedNames, name) }

// source is where the value of data.train or data.test leads.
type source struct {
	key, path        string
	embedded, folder bool
}

func (s source) refuse(format string, args ...any) error {
	return refuse(s.key, "%s: %s", s.path, fmt.Sprintf(format, args...))
}

func sourceChoices() string {
	return "a CSV or NumPy file, a folder of IDX or CIFAR-10 binary files, or one of " + strings.Join(Names(), ", ")
}

func locate(ctx context.Context, key, name string, notify func(string)) (source, error) {
	if Embedded(name) {
		return source{key: key, path: name, embedded: true}, nil
	}
	if remote, ok := remotes[name]; ok {
		folder, err := remote.fetch(ctx, name, notify)
		if err != nil {
			return source{}, refuse(key, "cannot download %s: %v; put its four IDX files (%s and the others) in a folder, and pass %s=FOLDER",
				name, err, trainPart.images()+".gz", key)
		}
		return source{key: key, path: folder, folder: true}, nil
	}
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, refuse(key, "%s does not exist; give %s", name, sourceChoices())
	}
	if err != nil {
		return source{}, refuse(key, "%v", err)
	}
	return source{key: key, path: name, folder: info.IsDir()}, nil
}

// FilesOf lists the files that loading name reads, and says whether they are a folder's. An embedded set has none.
func FilesOf(ctx context.Context, name string) (files []string, folder bool, err error) {
	if Embedded(name) {
		return nil, false, nil
	}
	if remote, ok := remotes[name]; ok {
		if name, err = remote.fetch(ctx, name, func(string) {}); err != nil {
			return nil, false, err
		}
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return []string{name}, false, err
	}
	files = append(trainPart.filesIn(name), testPart.filesIn(name)...)
	if cifar := findCIFAR(name); cifar != "" && isFile(filepath.Join(cifar, cifarNames)) {
		files = append(files, filepath.Join(cifar, cifarNames))
	}
	return files, true, nil
}
