package runner_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// BenchmarkTrain times whole epochs of a fixed number of steps on random images, as docs/performance.md describes.
func BenchmarkTrain(b *testing.B) {
	deep := make([]int, 32)
	for i := range deep {
		deep[i] = 64
	}
	for _, w := range []struct {
		name, activation   string
		inputs, outputs    int
		hidden             []int
		batch, steps, rows int
	}{
		{"mlp", "tanh", 784, 10, []int{128, 128, 128}, 128, 8, 32768},
		{"online", "tanh", 784, 10, []int{128, 128, 128}, 1, 20, 4096},
		{"deep", "tanh", 784, 10, deep, 64, 64, 2048},
		{"tiny", "tanh", 4, 3, []int{16, 16}, 1, 50, 8192},
		{"wide", "relu", 784, 10, []int{1024, 1024}, 256, 20, 2048},
	} {
		for _, schedule := range []string{"sync", "async"} {
			b.Run(w.name+"/"+schedule, func(b *testing.B) {
				e := runner.NewExperiment()
				e.Data.Train, e.Data.Normalize = randomImages(b, w.rows, w.inputs, w.outputs), "symmetric"
				e.Network.Hidden, e.Network.Activation, e.Network.Loss, e.Network.HiddenLossWeight = w.hidden, w.activation, "squared", 1
				e.Inference.Schedule, e.Inference.Rate, e.Inference.Tolerance, e.Inference.Steps = schedule, 0.1, 0, w.steps
				e.Learning.Rate, e.Learning.Batch, e.Learning.Epochs = 1e-4, w.batch, 1
				benchmarkEpochs(b, e)
			})
		}
	}
}

// BenchmarkSettle times epochs in which every batch settles, with the default settings.
func BenchmarkSettle(b *testing.B) {
	e := runner.NewExperiment()
	e.Data.Train, e.Learning.Epochs = "digits", 1
	benchmarkEpochs(b, e)
}

// BenchmarkSparse times phases of 50 steps in a recurrent population of 10,000 neurons of degree 100, at batch 32.
func BenchmarkSparse(b *testing.B) {
	e := runner.NewExperiment()
	e.Data.Train = randomImages(b, 32*4, 16, 2)
	e.Network.Nodes = []runner.Node{{Name: "x"}, {
		Name: "h", Size: 10_000, Parents: []string{"x", "h"}, Activation: "tanh", Connect: map[string]runner.Connection{"h": {Rule: "random", Degree: 100}},
	}, {Name: "y", Parents: []string{"h"}}}
	e.Inference.Schedule, e.Inference.Rate, e.Inference.Tolerance, e.Inference.Steps = "sync", 0.1, 0, 50
	e.Network.HiddenLossWeight, e.Learning.Batch, e.Learning.Epochs = 1, 32, 1
	benchmarkEpochs(b, e)
}

// BenchmarkEnergy times epochs of equilibrium propagation in the shape of mnist-eqprop.
func BenchmarkEnergy(b *testing.B) {
	e := runner.NewExperiment()
	e.Data.Train = randomImages(b, 8000, 784, 10)
	e.Network.Kind, e.Network.Hidden = "energy", []int{500}
	e.Inference.Schedule, e.Inference.Rate, e.Inference.Tolerance, e.Inference.Steps = "sync", 0.5, 0, 20
	e.Inference.NudgedSteps = new(4)
	e.Learning.Optimizer, e.Learning.Rate, e.Learning.Batch, e.Learning.Epochs = "sgd", 1e-4, 20, 1
	benchmarkEpochs(b, e)
}

func benchmarkEpochs(b *testing.B, e *runner.Experiment) {
	network, err := runner.Build(b.Context(), e)
	if err != nil {
		b.Fatal(err)
	}
	defer network.Close()
	var samples, messages int64
	b.ReportAllocs()
	for b.Loop() {
		result, err := network.Train(b.Context(), runner.Options{})
		if err != nil || result.Status != runner.Finished {
			b.Fatal(result, err)
		}
		samples, messages = samples+result.Samples, messages+result.Messages
	}
	b.ReportMetric(float64(samples)/b.Elapsed().Seconds(), "samples/s")
	b.ReportMetric(float64(messages)/b.Elapsed().Seconds(), "messages/s")
}

// randomImages writes an IDX folder.
func randomImages(b *testing.B, rows, pixels, classes int) string {
	folder, random := b.TempDir(), rand.NewChaCha8([32]byte{})
	write := func(name string, data []byte, header ...int) {
		var file []byte
		for _, number := range header {
			file = binary.BigEndian.AppendUint32(file, uint32(number))
		}
		if err := os.WriteFile(filepath.Join(folder, name), append(file, data...), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	for prefix, count := range map[string]int{"train": rows, "t10k": classes} {
		images, labels := make([]byte, count*pixels), make([]byte, count)
		_, _ = random.Read(images)
		for i := range labels {
			labels[i] = byte(i % classes)
		}
		write(fmt.Sprint(prefix, "-images-idx3-ubyte"), images, 0x803, count, 1, pixels)
		write(fmt.Sprint(prefix, "-labels-idx1-ubyte"), labels, 0x801, count)
	}
	return folder
}
