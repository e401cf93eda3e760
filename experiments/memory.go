package experiments

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/runner"
	"github.com/settle-sim/settle/tensor"
)

func init() {
	register("memory",
		"Recall stored digits from damaged ones, and let one network generate, classify and complete",
		pictureMemory)
}

func pictureMemory(ctx context.Context, r *study.Report) {
	data := must(dataset.Load(ctx, dataset.Spec{Train: "digits", Normalize: dataset.Unit}, nil))
	train, test := picturesOf(data.Train), picturesOf(data.Test)
	recall(ctx, r, train.images[:storedPictures], test.images[:storedPictures])
	generate(ctx, r, train, test)
}

const pictureSide, digitClasses, storedPictures = 8, 10, 20

type pictures struct{ images, labels runner.Rows }

func picturesOf(s *dataset.Set) pictures {
	all := make([]int, s.Len())
	for i := range all {
		all[i] = i
	}
	read := func(node, width int) runner.Rows {
		m := tensor.New[float64](len(all), width)
		dataset.Fill(s, node, all, &m)
		return slices.Collect(slices.Chunk(m.Data, width))
	}
	return pictures{read(0, pictureSide*pictureSide), read(1, digitClasses)}
}

// trainGenerator trains a chain from causes to images.
func trainGenerator(ctx context.Context, causes, images runner.Rows, overrides ...string) *runner.Network {
	e := runner.NewExperiment()
	e.Data.Inline, e.Data.Task = map[string]runner.Rows{"x": causes, "y": images}, dataset.Regression
	e.Network.Activation, e.Learning.Schedule = "tanh", "cosine"
	check(e.Override(overrides...))
	n := must(runner.Build(ctx, e))
	if _, err := finished(n.Train(ctx, runner.Options{})); err != nil {
		n.Close()
		check(err)
	}
	return n
}

func lowerHalf(pixel int) bool { return pixel >= pictureSide*pictureSide/2 }

func erased(images runner.Rows, lost func(pixel int) bool) (damaged runner.Rows) {
	for _, image := range images {
		image = slices.Clone(image)
		for p := range image {
			if lost(p) {
				image[p] = math.NaN()
			}
		}
		damaged = append(damaged, image)
	}
	return damaged
}

// erasedError is the RMSE of the guesses over the erased pixels.
func erasedError(images, damaged, guesses runner.Rows) float64 {
	var squares, count float64
	for i, image := range images {
		for p, v := range image {
			if miss := guesses[i][p] - v; math.IsNaN(damaged[i][p]) {
				squares, count = squares+miss*miss, count+1
			}
		}
	}
	return math.Sqrt(squares / count)
}

func meanPicture(images runner.Rows) []float64 {
	mean := make([]float64, len(images[0]))
	for _, image := range images {
		floats.AddScaled(mean, 1/float64(len(images)), image)
	}
	return mean
}

// nearestOwn counts the images that are strictly nearer to the original at their own position than to any other. Only
// the erased pixels count, since those that were given would identify the original without any recall.
func nearestOwn(images, damaged, originals runner.Rows) (count int) {
	for i := range images {
		distance := func(j int) float64 { return erasedError(originals[j:j+1], damaged[i:i+1], images[i:i+1]) }
		farther := 0
		for j := range originals {
			farther += oneIf(distance(j) > distance(i))
		}
		count += oneIf(farther == len(originals)-1)
	}
	return count
}

// gallery draws the first ten images of each named row.
func gallery(title string, names []string, rows ...runner.Rows) *study.Panel {
	const pitch = pictureSide + 1
	labels := make([]string, pitch*len(rows)-1)
	for i, name := range names {
		labels[len(labels)-i*pitch-pictureSide/2] = name
	}
	panel := study.NewPanel(title, "", "").Heat(make([]string, pitch*digitClasses-1), labels, 0, 1, "", func(x, y int) float64 {
		if y = len(labels) - 1 - y; x%pitch == pictureSide || y%pitch == pictureSide {
			return math.NaN()
		}
		return rows[y/pitch][x/pitch][y%pitch*pictureSide+x%pitch]
	})
	panel.Plot.HideX()
	panel.Plot.Y.Tick.Length, panel.Plot.Y.Width = 0, 0
	return panel
}

// recall stores pictures under one constant cause, so that only their own pixels can tell them apart.
func recall(ctx context.Context, r *study.Report, stored, unseen runner.Rows) {
	cause := slices.Repeat(runner.Rows{{1}}, len(stored))
	n := trainGenerator(ctx, cause, stored, "network.hidden=[32]", "network.hidden_loss_weight=0.01", "learning.rate=0.01", "learning.epochs=1000")
	defer n.Close()
	random := rand.New(rand.NewPCG(1, 1))
	originals := []runner.Rows{stored, stored, unseen}
	damaged := []runner.Rows{erased(stored, lowerHalf), erased(stored, func(int) bool { return random.IntN(2) == 0 }), erased(unseen, lowerHalf)}
	var recalled []runner.Rows
	var misses []float64
	for i, images := range damaged {
		c := must(n.Complete(ctx, map[string]runner.Rows{"x": cause, "y": images}))
		recalled, misses = append(recalled, c.Values["y"]), append(misses, erasedError(originals[i], images, c.Values["y"]))
	}
	mean := slices.Repeat(runner.Rows{meanPicture(stored)}, len(stored))
	identified := nearestOwn(recalled[0], damaged[0], stored) + nearestOwn(recalled[1], damaged[1], stored)
	r.All("the recalled pixels are nearest to those of their own original", identified, 2*len(stored))
	r.AtMost("a lost lower half comes back (error over the mean picture's)", misses[0]/erasedError(stored, damaged[0], mean), 0.5)
	r.AtMost("a random half of the pixels comes back (error over the mean picture's)", misses[1]/erasedError(stored, damaged[1], mean), 0.5)
	r.AtLeast("it is memory: pictures that were never stored come back worse (factor)", misses[2]/misses[0], 2)
	r.Figure("recall", gallery("Recall of stored digits", []string{"stored", "top half", "recalled", "random half", "recalled"},
		stored, damaged[0], recalled[0], damaged[1], recalled[1]))
}

// generate trains from labels to pictures, and then clamps either end, or part of one.
func generate(ctx context.Context, r *study.Report, train, test pictures) {
	n := trainGenerator(ctx, train.labels, train.images, "network.hidden=[32]", "network.hidden_loss_weight=1", "learning.rate=0.01",
		"learning.epochs=10", "learning.batch=64")
	defer n.Close()
	byClass := make([]runner.Rows, digitClasses)
	for i, label := range train.labels {
		byClass[floats.MaxIdx(label)] = append(byClass[floats.MaxIdx(label)], train.images[i])
	}
	var labels, means runner.Rows
	for class, images := range byClass {
		labels, means = append(labels, make([]float64, digitClasses)), append(means, meanPicture(images))
		labels[class][class] = 1
	}
	damaged := erased(test.images, lowerHalf)
	var values []map[string]runner.Rows
	for _, given := range []map[string]runner.Rows{{"x": labels}, {"y": test.images}, {"x": test.labels, "y": damaged}} {
		values = append(values, must(n.Complete(ctx, given)).Values)
	}
	generated, guessed, completed := values[0]["y"], values[1]["x"], values[2]["y"]
	var right int
	var ownMeans runner.Rows
	for i, label := range test.labels {
		right += oneIf(floats.MaxIdx(guessed[i]) == floats.MaxIdx(label))
		ownMeans = append(ownMeans, means[floats.MaxIdx(label)])
	}
	blank := erased(means, func(int) bool { return true })
	r.All("the picture that a label generates is nearest to its class's mean", nearestOwn(generated, blank, means), digitClasses)
	r.AtLeast("with the label free, the same network classifies held-out pictures (accuracy)", float64(right)/float64(len(guessed)), 0.8)
	r.AtMost("given label and top half, it completes them better than the class's mean does (ratio of errors)",
		erasedError(test.images, damaged, completed)/erasedError(test.images, damaged, ownMeans), 0.98)
	r.Figure("generation", gallery("One network, clamped at either end", []string{"class mean", "from a label", "held out", "top half", "completed"},
		means, generated, test.images, damaged, completed))
}
