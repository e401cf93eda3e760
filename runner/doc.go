// Package runner is settle's public API: an experiment in, a result out. The settle command is built on it.
//
//	e := runner.NewExperiment()
//	e.Data.Train, e.Data.Target = "flowers.csv", []string{"species"}
//	result, err := runner.Run(ctx, e, runner.Options{Out: "runs/flowers"})
//
// # Experiments
//
// An [Experiment] comes from [NewExperiment], [Load] or [Parse]. Change it by its fields, or by the command line's
// key=value with [Experiment.Override]. [Keys] and [Schema] describe its keys, and [Describe] says how its data file
// is understood.
//
// # Running
//
// [Run] trains an experiment, [Resume] goes on with a run, and [Step] shows one inference phase. For anything more,
// [Build] starts its actors as a [Network], which trains, settles, predicts, traces, and gives access to values and
// parameters. [OpenModel] predicts with a run that was saved. [ServeWorker] hosts the actors of other machines' runs.
//
// Package [github.com/settle-sim/settle/experiments] has the built-in experiments and studies,
// [github.com/settle-sim/settle/experiments/sweep] runs grids, and
// [github.com/settle-sim/settle/experiments/study] checks claims and draws figures.
//
// # Extending
//
// [RegisterLoss], [RegisterActivation] and [RegisterFunction] give names to your own code, and [CheckLoss],
// [CheckActivation] and [CheckFunction] test its gradients. [ExamineLoss] says which theorems apply to a loss.
//
// # Errors
//
// A mistake in an experiment or in data is an [*InputError]. A run that diverges or is interrupted is no error: see its
// [Status].
package runner

// To follow an experiment to a trained network, read network.go (Build), hosting.go (starting the actors, here or on
// workers) and train.go (the epochs). record.go, checkpoint.go and resume.go keep the run's folder.
