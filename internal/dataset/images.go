package dataset

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// part is the training or the test set in a folder of images, by the prefix of its IDX files.
type part string

const (
	trainPart part = "train"
	testPart  part = "t10k"
)

// folderFormat is the kind of files in a folder of images.
type folderFormat int

const (
	idxFormat folderFormat = iota + 1
	cifarFormat
	pictureFormat
)

// findImages tells what a folder holds. Its files may lie deeper, where torchvision or an archive has put them.
func findImages(key, folder string) (source, error) {
	for _, inner := range []string{"", "raw", "*MNIST/raw", cifarFolder} {
		found, _ := fs.Glob(os.DirFS(folder), cmp.Or(inner, ".")) // The patterns are well formed.
		if len(found) > 1 {
			return source{}, refuse(key, "%s holds the data sets %s; give one of them", folder, list(found))
		}
		if len(found) == 0 {
			continue
		}
		from := source{key: key, path: filepath.Join(folder, found[0]), format: idxFormat}
		prefixes := idxPrefixes(from.path)
		hasBatches := slices.ContainsFunc(append(trainPart.batches(from.path), testPart.batches(from.path)...), isFile)
		switch {
		case hasBatches && findIDX(from.path, trainPart.images()) == "":
			from.format = cifarFormat
			return from, nil
		case slices.Contains(prefixes, ""):
			return from, nil
		case len(prefixes) == 1:
			from.prefix = prefixes[0]
			return from, nil
		case len(prefixes) > 1:
			return from, from.refuse("holds the data sets %s; give the file of one's training images, such as %s", list(prefixes), prefixes[0]+trainPart.images())
		}
	}
	return source{key: key, path: folder, format: pictureFormat}, nil
}

// filesIn lists those of the part's files that a folder has, with images ahead of labels.
func (p part) filesIn(from source) []string {
	var paths []string
	switch from.format {
	case idxFormat:
		paths = []string{from.findIDX(p.images()), from.findIDX(p.labels())}
	case cifarFormat:
		paths = p.batches(from.path)
	case pictureFormat:
		if folder := p.pictureFolder(from.path); folder != "" {
			paths, _ = listPictures(folder) // Reading them reports the error.
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isFile(path) })
}

// in reports whether the folder has any of the part's files, so that half a pair is an error and not a silent split.
func (p part) in(from source) bool { return len(p.filesIn(from)) > 0 }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// read returns the part's first limit rows, or all if limit is 0. Pictures are given the colours of a shape that is not nil.
func (p part) read(ctx context.Context, from source, limit int, shape []int) (*samples, error) {
	switch from.format {
	case cifarFormat:
		return p.readCIFAR(ctx, from.key, from.path, limit)
	case idxFormat:
		return p.readIDX(ctx, from, limit)
	}
	return readPictures(ctx, from, cmp.Or(p.pictureFolder(from.path), from.path), limit, shape)
}

// PaddedShape returns an image's channels, height and width, or nil for any other shape.
func PaddedShape(shape []int) []int {
	switch len(shape) {
	case 2:
		return append([]int{1}, shape...)
	case 3:
		return shape
	}
	return nil
}

func sameShape(a, b []int) bool {
	return slices.Equal(a, b) || PaddedShape(a) != nil && slices.Equal(PaddedShape(a), PaddedShape(b))
}

// labelsAmong returns each row's place among other classes, by name, or -1.
func (b *block) labelsAmong(classes []string) []int32 {
	known, labels := indexNames(classes), make([]int32, len(b.labels))
	for r, label := range b.labels {
		labels[r] = int32(known.find(b.classes[label]))
	}
	return labels
}

// imageSamples pairs so many images with the first of a file's labels. Without names, the classes are 0 up to its highest.
func imageSamples(shape []int, images *pixels, rows int, labels []byte, classes []string) *samples {
	y := block{node: Output, target: true, names: []string{"label"}, classes: classes, labels: make([]int32, rows)}
	for r := range y.labels {
		y.labels[r] = int32(labels[r])
	}
	if classes == nil {
		for class := range int(slices.Max(labels)) + 1 {
			y.classes = append(y.classes, strconv.Itoa(class))
		}
	}
	return &samples{rows: rows, blocks: []block{{node: Input, shape: shape, pixels: images}, y}}
}

func readFolders(ctx context.Context, spec Spec, trainFrom, testFrom source) (train, test *samples, err error) {
	switch named := slices.IndexFunc(spec.Bindings, func(b Binding) bool { return len(b.Columns) > 0 }); {
	case len(spec.Target) > 0:
		return nil, nil, refuse(keyTarget, "images have no columns, and their labels are the target; remove it")
	case len(spec.Ignore) > 0:
		return nil, nil, refuse(keyIgnore, "images have no columns; remove it")
	case len(spec.Keep)+len(spec.Categories)+len(spec.Missing) > 0 || spec.Form != (Form{}):
		return nil, nil, refuse(keyTrain, "images are no table; remove data.keep, categories, missing, sheet, separator, decimal and header")
	case named >= 0:
		return nil, nil, refuse(spec.Bindings[named].Key, "images have no columns; remove it, and name the input x and the output y")
	case spec.Task == Regression || spec.Task == Density:
		return nil, nil, refuse(keyTask, "the labels of images are classes; remove it, or choose classification")
	}
	train, test, err = readParts(ctx, trainFrom, testFrom, spec.Limit)
	if err != nil || test == nil {
		return train, nil, err
	}
	files := testPart.filesIn(testFrom)
	if testFrom.format == pictureFormat {
		files = []string{testFrom.path}
	}
	x, y, testX, testY := &train.blocks[0], &train.blocks[1], &test.blocks[0], &test.blocks[1]
	if !sameShape(x.shape, testX.shape) {
		return nil, nil, refuse(testFrom.key, "%s has images of shape %v, but the training images have %v; use files of one data set",
			files[0], testX.shape, x.shape)
	}
	if testFrom.format == pictureFormat {
		labels := testY.labelsAmong(y.classes)
		if r := slices.Index(labels, -1); r >= 0 {
			return nil, nil, testFrom.refuse("the training images have no class %.60q; name the folders alike: %s", testY.classes[testY.labels[r]], list(y.classes))
		}
		testY.labels = labels
	}
	if highest := int(slices.Max(testY.labels)); highest >= len(y.classes) {
		return nil, nil, refuse(testFrom.key, "%s has the label %d, but the training labels end at %d; use files of one data set",
			files[len(files)-1], highest, len(y.classes)-1)
	}
	testY.classes = y.classes
	return train, test, nil
}

// readParts reads both sets at once, unless the test images are pictures, which take the colours of the others.
func readParts(ctx context.Context, trainFrom, testFrom source, limit int) (train, test *samples, err error) {
	group, inGroup := errgroup.WithContext(ctx)
	if testFrom.isFolder() && testFrom.format != pictureFormat {
		group.Go(func() (err error) {
			test, err = testPart.read(inGroup, testFrom, 0, nil)
			return err
		})
	}
	group.Go(func() (err error) {
		train, err = trainPart.read(inGroup, trainFrom, limit, nil)
		return err
	})
	err = group.Wait()
	if err == nil && testFrom.format == pictureFormat {
		test, err = testPart.read(ctx, testFrom, 0, train.blocks[0].shape)
	}
	return train, test, err
}
