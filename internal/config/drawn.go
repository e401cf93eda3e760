package config

import (
	"reflect"

	"github.com/settle-sim/settle/actors/conditions"
)

// A key with the tag drawn is written as a number of ticks or as a distribution. In Go its field is the number, which is
// then the mean, and the tag names the field that holds the rest. Its slot shows the two as one value of type drawn.

// Distribution says how a time is drawn around its mean. The zero value keeps it constant.
type Distribution struct {
	Name  string  // exponential, log-normal or pareto
	Shape float64 // of the last two: the deviation of the logarithm, or the tail's exponent; 0 stands for 1, or 2
}

func (d Distribution) around(mean float64) conditions.Duration {
	return conditions.Duration{Mean: mean, Distribution: d.Name, Shape: d.Shape}
}

// drawn is such a key as it is written.
type drawn struct {
	// How the time is drawn.
	Distribution string `yaml:"distribution" choices:"constant exponential log-normal pareto"`
	// In ticks.
	Mean float64 `yaml:"mean" range:"(0, 1e6]"`
	// Of `log-normal`, the deviation of the logarithm. Of `pareto`, the exponent of the tail, above 1.
	// Default: `1` for `log-normal`, and `2` for `pareto`.
	Shape float64 `yaml:"shape" range:"(0, 20]"`
}

var drawnType = reflect.TypeFor[drawn]()

func drawnOf(mean float64, d Distribution) drawn { return drawn{d.Name, mean, d.Shape} }

func (d drawn) distribution() Distribution { return Distribution{d.Distribution, d.Shape} }

// joinDrawn returns the one value for a key's two fields.
func joinDrawn(number, rest reflect.Value) reflect.Value {
	switch mean := number.Interface().(type) {
	case *float64:
		var joined *drawn
		if mean != nil {
			joined = new(drawnOf(*mean, rest.Interface().(Distribution)))
		}
		return reflect.ValueOf(joined)
	case map[string]float64:
		var joined map[string]drawn
		if mean != nil {
			joined = make(map[string]drawn, len(mean))
		}
		distributions := rest.Interface().(map[string]Distribution)
		for name := range mean {
			joined[name] = drawnOf(mean[name], distributions[name])
		}
		return reflect.ValueOf(joined)
	}
	return reflect.ValueOf(drawnOf(number.Float(), rest.Interface().(Distribution)))
}

// splitDrawn is the inverse of joinDrawn.
func splitDrawn(v, number, rest reflect.Value) {
	number.SetZero()
	rest.SetZero()
	switch joined := v.Interface().(type) {
	case drawn:
		number.SetFloat(joined.Mean)
		rest.Set(reflect.ValueOf(joined.distribution()))
	case *drawn:
		if joined != nil {
			number.Set(reflect.ValueOf(new(joined.Mean)))
			rest.Set(reflect.ValueOf(joined.distribution()))
		}
	case map[string]drawn:
		means, distributions := map[string]float64{}, map[string]Distribution{}
		for name, d := range joined {
			means[name] = d.Mean
			if d.distribution() != (Distribution{}) {
				distributions[name] = d.distribution()
			}
		}
		if joined != nil {
			number.Set(reflect.ValueOf(means))
		}
		if len(distributions) > 0 {
			rest.Set(reflect.ValueOf(distributions))
		}
	}
}
