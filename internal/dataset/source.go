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
	key, path string
	embedded  bool
	format    folderFormat // 0 for a table
	prefix    string       // of the names of IDX files, such as emnist-letters-
}

func (s source) isFolder() bool { return s.format != 0 }

func (s source) open() (fs.File, error) {
	if s.embedded {
		return embedded.Open("builtin/" + s.path + ".csv")
	}
	return os.Open(s.path)
}

func (s source) refuse(format string, args ...any) error {
	return refuse(s.key, "%s: %s", s.path, fmt.Sprintf(format, args...))
}

func sourceChoices() string {
	return "a table (CSV, .xlsx, Parquet, JSON Lines, ARFF, LIBSVM or NumPy), a folder of images (PNG or JPEG by class, IDX or CIFAR-10), or one of " + strings.Join(Names(), ", ")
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
		return source{key: key, path: folder, format: idxFormat}, nil
	}
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, refuse(key, "%s does not exist; give %s", name, sourceChoices())
	}
	if err != nil {
		return source{}, refuse(key, "%v", err)
	}
	if info.IsDir() {
		return findImages(key, name)
	}
	if match := idxName.FindStringSubmatch(filepath.Base(name)); match != nil { // One file stands for its set.
		return source{key: key, path: filepath.Dir(name), format: idxFormat, prefix: match[1]}, nil
	}
	return source{key: key, path: name}, nil
}

// FilesOf lists the files that loading name reads, and the folder that they make up, if any. An embedded set has none.
func FilesOf(ctx context.Context, name string) (files []string, folder string, err error) {
	from, err := locate(ctx, keyData, name, func(string) {})
	switch {
	case err != nil || from.embedded:
		return nil, "", err
	case !from.isFolder():
		return []string{name}, "", nil
	}
	files = append(trainPart.filesIn(from), testPart.filesIn(from)...)
	if names := filepath.Join(from.path, cifarNames); from.format == cifarFormat && isFile(names) {
		files = append(files, names)
	}
	return files, from.path, nil
}
