package dataset

import (
	"context"
	"os"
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

// filesIn lists those of the part's files that a folder has, with images ahead of labels.
func (p part) filesIn(folder string) []string {
	paths := []string{findIDX(folder, p.images()), findIDX(folder, p.labels())}
	if cifar := findCIFAR(folder); cifar != "" {
		paths = p.batches(cifar)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isFile(path) })
}

// in reports whether the folder has any of the part's files, so that half a pair is an error and not a silent split.
func (p part) in(folder string) bool { return len(p.filesIn(folder)) > 0 }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// read returns the part's first limit rows, or all if limit is 0.
func (p part) read(ctx context.Context, from source, limit int) (*samples, error) {
	if cifar := findCIFAR(from.path); cifar != "" {
		return p.readCIFAR(ctx, from.key, cifar, limit)
	}
	return p.readIDX(ctx, from, limit)
}

// imageSamples pairs images with the first of a file's labels. Without names, the classes are 0 up to its highest.
func imageSamples(shape []int, pixels, labels []byte, classes []string) *samples {
	width := (&Encoding{Image: &Image{Shape: shape}}).Width()
	y := block{node: Output, target: true, names: []string{"label"}, classes: classes, labels: make([]int32, len(pixels)/width)}
	for r := range y.labels {
		y.labels[r] = int32(labels[r])
	}
	if classes == nil {
		for class := range int(slices.Max(labels)) + 1 {
			y.classes = append(y.classes, strconv.Itoa(class))
		}
	}
	return &samples{rows: len(y.labels), blocks: []block{{node: Input, width: width, shape: shape, pixels: pixels}, y}}
}

func readFolders(ctx context.Context, spec Spec, trainFrom, testFrom source) (train, test *samples, err error) {
	switch named := slices.IndexFunc(spec.Bindings, func(b Binding) bool { return len(b.Columns) > 0 }); {
	case len(spec.Target) > 0:
		return nil, nil, refuse(keyTarget, "images have no columns, and their labels are the target; remove it")
	case len(spec.Ignore) > 0:
		return nil, nil, refuse(keyIgnore, "images have no columns; remove it")
	case len(spec.Keep)+len(spec.Categories) > 0 || spec.Form != (Form{}):
		return nil, nil, refuse(keyTrain, "images are no table; remove data.keep, categories, separator, decimal and header")
	case named >= 0:
		return nil, nil, refuse(spec.Bindings[named].Key, "images have no columns; remove it, and name the input x and the output y")
	case spec.Task == Regression || spec.Task == Density:
		return nil, nil, refuse(keyTask, "the labels of images are classes; remove it, or choose classification")
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		train, err = trainPart.read(ctx, trainFrom, spec.Limit)
		return err
	})
	if testFrom.path != "" {
		group.Go(func() (err error) {
			test, err = testPart.read(ctx, testFrom, 0)
			return err
		})
	}
	if err := group.Wait(); err != nil || test == nil {
		return train, nil, err
	}
	files := testPart.filesIn(testFrom.path)
	x, y, testX, testY := &train.blocks[0], &train.blocks[1], &test.blocks[0], &test.blocks[1]
	if !slices.Equal(x.shape, testX.shape) {
		return nil, nil, refuse(testFrom.key, "%s has images of shape %v, but the training images have %v; use files of one data set",
			files[0], testX.shape, x.shape)
	}
	if highest := int(slices.Max(testY.labels)); highest >= len(y.classes) {
		return nil, nil, refuse(testFrom.key, "%s has the label %d, but the training labels end at %d; use files of one data set",
			files[len(files)-1], highest, len(y.classes)-1)
	}
	testY.classes = y.classes
	return train, test, nil
}
