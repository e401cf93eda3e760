package modelfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/settle-sim/settle/internal/dataset"
)

// File is an open model, ours or PyTorch's. Only its header is in memory.
type File struct {
	Path          string
	Preprocessing *dataset.Preprocessing // nil if the file has none
	// Experiment is YAML, with at least the settings that the model's predictions depend on. It is nil if they are unknown.
	Experiment []byte

	*tensors
	file     *os.File
	size     int64
	hash     string
	mismatch error // why the adopted data gives a node another size than the model's
}

// Open checks the header of a safetensors file, and its checksum if it has one.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a safetensors file or the folder of a run", err)
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; name a safetensors file or the folder of a run", path)
	}
	f := &File{Path: path, size: info.Size()}
	if f.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if err := f.describe(); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return f, nil
}

func (f *File) describe() (err error) {
	if f.tensors, err = readTensors(f.file, f.size, modelFormat, "F64", "F32", "F16", "BF16", indexType); err != nil {
		return err
	}
	if !f.ours() {
		return f.readPreprocessing()
	}
	if f.metadata.Experiment != "" {
		f.Experiment = []byte(f.metadata.Experiment)
	}
	if f.metadata.Checksum != "" {
		err = f.verify()
	}
	if errors.Is(err, wrongChecksum) {
		return fmt.Errorf("%w, or if you changed it on purpose, remove checksum from its metadata", err)
	} else if err != nil {
		return err
	}
	return f.readPreprocessing()
}

// ours reports whether settle wrote the metadata. Other programs may use the same keys for other things.
func (f *File) ours() bool { return f.metadata.Version != "" }

// FirstFormat reports whether the file is of our first format, which left the settings to the run's folder.
func (f *File) FirstFormat() bool { return f.metadata.Version == "1" }

// Hash returns the SHA-256 of the file, which it works out once.
func (f *File) Hash() (_ string, err error) {
	if f.hash == "" {
		f.hash, err = f.copyTo(io.Discard)
	}
	return f.hash, err
}

// CopyTo writes the file that has that [File.Hash]. It may have been deleted or replaced since it was opened.
func (f *File) CopyTo(w io.Writer) error {
	hash, err := f.copyTo(w)
	if err == nil && hash != f.hash {
		return fmt.Errorf("%s has been overwritten since it was loaded", f.Path)
	}
	return err
}

func (f *File) copyTo(w io.Writer) (hash string, err error) {
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(sum, w), io.NewSectionReader(f.file, 0, f.size)); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// Close closes the file, if there is one.
func (f *File) Close() {
	if f != nil {
		_ = f.file.Close() // It was only read.
	}
}
