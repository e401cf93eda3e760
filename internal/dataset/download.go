package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	maxDownloadBytes = 64 << 20 // of one file, both packed and unpacked
	downloadTimeout  = 15 * time.Minute
)

// remote is a folder of gzipped IDX files on the web.
type remote struct {
	url, credit string
	files       []remoteFile
}

// remoteFile has the checksum of the unpacked file, since copies in circulation are compressed differently.
type remoteFile struct{ name, sha256 string }

var remotes = map[string]remote{
	"mnist": {
		url:    "https://ossci-datasets.s3.amazonaws.com/mnist/",
		credit: "Y. LeCun, C. Cortes, C. J. C. Burges; CC BY-SA 3.0",
		files: []remoteFile{
			{trainPart.labels(), "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
			{trainPart.images(), "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"},
			{testPart.labels(), "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"},
			{testPart.images(), "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"},
		},
	},
	"fashion-mnist": {
		url:    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
		credit: "H. Xiao, K. Rasul, R. Vollgraf, Zalando Research; MIT licence",
		files: []remoteFile{
			{trainPart.labels(), "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
			{trainPart.images(), "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"},
			{testPart.labels(), "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"},
			{testPart.images(), "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"},
		},
	},
}

// fetch returns the data set's folder in the user's cache, after downloading the files that it lacks. They are kept
// unpacked, which makes every later load several times faster.
func (r remote) fetch(ctx context.Context, name string, notify func(string)) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "settle", name)
	absent := slices.DeleteFunc(slices.Clone(r.files), func(f remoteFile) bool { return findIDX(folder, f.name) != "" })
	if len(absent) > 0 {
		notify(fmt.Sprintf("downloading %s (%s) from %s to %s", name, r.credit, r.url, folder))
	}
	for _, file := range absent {
		url := r.url + file.name + ".gz"
		if err := download(ctx, url, filepath.Join(folder, file.name), file.sha256); err != nil {
			return "", fmt.Errorf("%s.gz: %w", file.name, err)
		}
	}
	return folder, nil
}

// download unpacks url to path, which appears only when it is whole and has the checksum.
func download(ctx context.Context, url, path, checksum string) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Close = true // an idle connection's goroutines would outlive Load
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	contents, err := gzip.NewReader(io.LimitReader(response.Body, maxDownloadBytes))
	if err != nil {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	sum := sha256.New()
	n, err := io.Copy(io.MultiWriter(partial, sum), io.LimitReader(contents, maxDownloadBytes+1))
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if n > maxDownloadBytes {
		return fmt.Errorf("it is larger than %d MiB", maxDownloadBytes>>20)
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != checksum {
		return fmt.Errorf("its SHA-256 checksum is %s, not %s", got, checksum)
	}
	return os.Rename(partial.Name(), path)
}
