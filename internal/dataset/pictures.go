package dataset

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/jpeg" // for image.Decode
	_ "image/png"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/internal/mapped"
)

const (
	maxPicturePixels = 1 << 22   // bounds what decoding one file takes
	maxPictureBytes  = 1<<31 - 1 // of a folder, decoded
)

var (
	partFolders = map[part][]*regexp.Regexp{
		trainPart: {regexp.MustCompile(`(?i)(^|_)train(ing)?(_set)?$`)},
		testPart:  {regexp.MustCompile(`(?i)(^|_)test(ing)?(_set)?$`), regexp.MustCompile(`(?i)(^|_)val(id|idation)?(_set)?$`)},
	}
	pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|heic|avif|p[bgp]m)$`)
)

// isPicture also takes the kinds that cannot be decoded, so that they are refused and not passed over.
func isPicture(path string) bool { return pictureName.MatchString(path) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// subfolders lists a folder's folders, and its links to such.
func subfolders(folder string) (names []string) {
	entries, _ := os.ReadDir(folder) // Listing the pictures reports the error.
	for _, entry := range entries {
		if entry.Type().IsRegular() || isHidden(entry.Name()) {
			continue
		}
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil && info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// pictureFolder returns the folder with the part's classes. That is "" for the test part if there is none. A folder
// named train that has no folders in it is a class.
func (p part) pictureFolder(root string) string {
	names := subfolders(root)
	for _, pattern := range partFolders[p] {
		for _, name := range names {
			if folder := filepath.Join(root, name); pattern.MatchString(name) && subfolders(folder) != nil {
				return folder
			}
		}
	}
	if p == trainPart {
		return root
	}
	return ""
}

// listPictures returns the images in the folder's folders, at any depth, or if it has none, its own. They are sorted by
// name.
func listPictures(folder string) (paths []string, _ error) {
	if isFile(folder) {
		return []string{folder}, nil
	}
	classes := subfolders(folder)
	if classes == nil {
		classes = []string{"."}
	}
	for _, class := range classes {
		root := filepath.Join(folder, class)
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return fmt.Errorf("in %s: %w", root, err)
			case path != "." && isHidden(entry.Name()) && entry.IsDir():
				return fs.SkipDir
			case !entry.IsDir() && !isHidden(entry.Name()) && isPicture(path):
				paths = append(paths, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// readPictures reads PNG and JPEG files, whose classes are the names of their folders. Without a shape to follow, they
// are grey if every file is.
func readPictures(ctx context.Context, from source, folder string, limit int, like []int) (*samples, error) {
	paths, err := listPictures(folder)
	if err != nil {
		return nil, refuse(from.key, "%v", err)
	}
	if len(paths) == 0 {
		return nil, refuse(from.key, "the folder %s has no PNG or JPEG images, no %s and no data_batch_1.bin; give %s", folder, trainPart.images(), sourceChoices())
	}
	y := labelPictures(folder, paths)
	switch {
	case len(y.classes) < 2 && like == nil:
		return nil, refuse(from.key, "the images in %s make one class; give a folder that has a folder of images for each class", folder)
	case len(y.classes) > maxClasses:
		return nil, refuse(from.key, "%s has more than %d classes; use a part of it", folder, maxClasses)
	}
	rows := min(len(paths), cmp.Or(limit, len(paths)))
	paths, y.labels = paths[:rows], y.labels[:rows]
	shape, err := pictureShape(ctx, paths, like)
	if err != nil {
		return nil, refuse(from.key, "%v", err)
	}
	decoded, err := mapped.Make(rows * pixelsOf(shape))
	if err != nil {
		return nil, refuse(from.key, "%s %v", folder, err)
	}
	x := block{node: Input, shape: shape, pixels: &pixels{files: []*mapped.Bytes{decoded}, size: pixelsOf(shape)}}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for r := 0; r < rows && ctx.Err() == nil; r++ {
		group.Go(func() error { return decodePicture(paths[r], x.pixels.packed(r), PaddedShape(shape)) })
	}
	if err := group.Wait(); err != nil {
		return nil, refuse(from.key, "%v", err)
	}
	return &samples{rows: rows, blocks: []block{x, y}}, nil
}

func labelPictures(folder string, paths []string) block {
	y := block{node: Output, target: true, names: []string{"label"}}
	for _, path := range paths { // Those of a class are adjacent.
		inside, _ := filepath.Rel(folder, filepath.Dir(path)) // It was joined to the folder.
		class, _, _ := strings.Cut(filepath.ToSlash(inside), "/")
		if len(y.classes) == 0 || y.classes[len(y.classes)-1] != class {
			y.classes = append(y.classes, class)
		}
		y.labels = append(y.labels, int32(len(y.classes)-1))
	}
	sorted := slices.SortedFunc(slices.Values(y.classes), compareClasses)
	y.labels, y.classes = y.labelsAmong(sorted), sorted
	return y
}

// pictureShape reads only headers, so that files that differ or are too many are refused before any is decoded.
func pictureShape(ctx context.Context, paths []string, like []int) ([]int, error) {
	var first image.Config
	colour := len(like) == 3 && like[0] > 1
	for i, path := range paths {
		config, err := withPicture(path, image.DecodeConfig)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if i == 0 {
			first = config
		}
		colour = colour || like == nil && !isGrey(config.ColorModel)
		pixels := config.Width * config.Height
		switch {
		case config.Width != first.Width || config.Height != first.Height:
			return nil, fmt.Errorf("%s is %d pixels wide and %d high, but %s is %d and %d; resize the images to one size",
				path, config.Width, config.Height, paths[0], first.Width, first.Height)
		case pixels > maxPicturePixels || pixels*len(paths) > maxPictureBytes || colour && 3*pixels*len(paths) > maxPictureBytes:
			return nil, fmt.Errorf("%s is %d pixels wide and %d high, but an image may have %d pixels, and all %d may take 2 GiB; shrink them, or use fewer",
				path, config.Width, config.Height, maxPicturePixels, len(paths))
		}
	}
	if colour {
		return []int{3, first.Height, first.Width}, nil
	}
	return []int{first.Height, first.Width}, nil
}

func isGrey(model color.Model) bool {
	palette, ok := model.(color.Palette)
	if !ok {
		return model == color.GrayModel || model == color.Gray16Model
	}
	return !slices.ContainsFunc(palette, func(c color.Color) bool {
		r, g, b, _ := c.RGBA()
		return r != g || g != b
	})
}

func withPicture[T any](path string, decode func(io.Reader) (T, string, error)) (decoded T, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return decoded, err
	}
	defer file.Close()
	decoded, format, err := decode(file)
	if err == nil && format != "png" && format != "jpeg" { // Other packages register their formats too.
		err = image.ErrFormat
	}
	if err != nil {
		return decoded, fmt.Errorf("%s is damaged, or neither PNG nor JPEG (%w); convert or remove it", path, err)
	}
	return decoded, nil
}

// decodePicture writes a file's planes. What is transparent is white, as on a page.
func decodePicture(path string, planes []byte, shape []int) error {
	picture, err := withPicture(path, image.Decode)
	if err != nil {
		return err
	}
	bounds := image.Rect(0, 0, shape[2], shape[1])
	if grey, ok := picture.(*image.Gray); ok && shape[0] == 1 {
		for y := range min(shape[1], grey.Rect.Dy()) {
			copy(planes[y*shape[2]:][:shape[2]], grey.Pix[y*grey.Stride:])
		}
		return nil
	}
	page := image.NewRGBA(bounds)
	draw.Draw(page, bounds, image.White, image.Point{}, draw.Src)
	draw.Draw(page, bounds, picture, picture.Bounds().Min, draw.Over)
	if shape[0] == 1 {
		draw.Draw(&image.Gray{Pix: planes, Stride: shape[2], Rect: bounds}, bounds, page, image.Point{}, draw.Src)
		return nil
	}
	plane := shape[1] * shape[2]
	for i := range planes {
		planes[i] = page.Pix[i%plane*4+i/plane]
	}
	return nil
}
