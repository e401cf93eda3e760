package runner_test

import (
	"context"
	"fmt"
	"log"

	"github.com/settle-sim/settle/runner"
)

func ExampleRun() {
	e := runner.NewExperiment()
	e.Data.Train = "wine"
	e.Network.Hidden = []int{16}
	e.Learning.Rate, e.Learning.Batch = 0.01, 16

	result, err := runner.Run(context.Background(), e, runner.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, *result.Learned, result.Test.Accuracy > 0.85)
	// Output: finished true true
}

// The thesis's worked example, one phase at a time.
func ExampleNetwork_Step() {
	e := runner.NewExperiment()
	e.Precision = "float64"
	e.Data.Inline = map[string]runner.Rows{"x": {{2}}, "y": {{4}}}
	none := runner.Bias{Off: true}
	e.Network.Nodes = []runner.Node{
		{Name: "x"},
		{Name: "h", Size: 1, Parents: []string{"x"}, Weights: map[string]runner.Rows{"x": {{1}}}, Bias: none},
		{Name: "y", Parents: []string{"h"}, Weights: map[string]runner.Rows{"h": {{1}}}, Bias: none},
	}
	e.Inference.Tolerance = 1e-9
	e.Learning.Optimizer, e.Learning.Rate = "sgd", 0.1

	ctx := context.Background()
	network, err := runner.Build(ctx, e)
	if err != nil {
		log.Fatal(err)
	}
	defer network.Close()
	phase, err := network.Step(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := network.Learn(); err != nil {
		log.Fatal(err)
	}
	h, err := network.Parameters("h")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %.4f %.4f\n", phase.Status, phase.Nodes["h"].Value, h.Weights["x"])
	// Output: equilibrium [[3.0000]] [[1.2000]]
}

func ExampleNetwork_Predict() {
	e := runner.NewExperiment()
	e.Data.Inline = map[string]runner.Rows{"x": {{0}, {1}, {2}}, "y": {{1}, {3}, {5}}}
	if err := e.Override("network.hidden=[]", "learning={optimizer: sgd, rate: 0.3, epochs: 200}"); err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	network, err := runner.Build(ctx, e)
	if err != nil {
		log.Fatal(err)
	}
	defer network.Close()
	if _, err := network.Train(ctx, runner.Options{}); err != nil {
		log.Fatal(err)
	}
	outputs, err := network.Predict(ctx, map[string]runner.Rows{"x": {{10}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", outputs["y"])
	// Output: [[21.00]]
}

func ExampleParse() {
	_, err := runner.Parse([]byte("learning:\n  epocs: 5\n"), "mine.yaml")
	fmt.Println(err)
	// Output: mine.yaml:2: learning.epocs: unknown key; did you mean "epochs"?
}
