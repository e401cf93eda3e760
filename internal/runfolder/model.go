package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/settle-sim/settle/internal/modelfile"
)

// WriteModel replaces [ModelFile].
func (f *Folder) WriteModel(m modelfile.Model) error {
	return f.replaceWith(ModelFile, func(file *os.File) error { return m.Write(file) })
}

// OpenModel opens a safetensors file, or the model in a run's folder.
func OpenModel(path string) (*modelfile.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, ModelFile)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the folder %s has no %s; name the folder of a run that has saved its model", filepath.Dir(path), ModelFile)
		}
	}
	model, err := modelfile.Open(path)
	if err == nil && model.FirstFormat() && filepath.Base(path) == ModelFile {
		folder := Folder{dir: filepath.Dir(path)}
		model.Experiment = folder.settingsOfRun()
	}
	return model, err
}

// settingsOfRun prefers a checkpoint's copy of experiment.yaml, which nobody has edited. It is nil outside a run's folder.
func (f *Folder) settingsOfRun() (text []byte) {
	if f.has(metricsFile) {
		text, _ = os.ReadFile(f.path(experimentFile)) // A model can do without.
	}
	_ = f.UseCheckpoint(func(c *modelfile.Checkpoint) error { // It can do without a sound checkpoint too.
		if c != nil {
			text = c.Experiment
		}
		return nil
	})
	return text
}
