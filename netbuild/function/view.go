package function

import "github.com/settle-sim/settle/tensor"

// View shows one array in the order that users know, which is PyTorch's: output, input, and then for a convolution the
// line and column of its window. It copies any stretch, so that a large array is never held twice.
type View[T tensor.Float] struct {
	Name  string
	Shape []int
	Data  []T // in the function's own layout

	packed  bool
	pattern *tensor.Pattern // of weights that are listed by synapse, and so have one dimension
}

// Units returns how many units, or channels of a convolution, the elements belong to.
func (v View[T]) Units() int {
	if v.pattern != nil {
		return v.pattern.Units()
	}
	return v.Shape[0]
}

// Start returns the position of a unit's first element, or after the last unit the length.
func (v View[T]) Start(unit int) int {
	if v.pattern != nil {
		return v.pattern.Start(unit)
	}
	return len(v.Data) / v.Shape[0] * unit
}

// Read copies the elements from position from on into dst.
func (v View[T]) Read(from int, dst []float64) {
	for len(dst) > 0 {
		data, stride, count := v.run(from, len(dst))
		for i := range count {
			dst[i] = float64(data[i*stride])
		}
		from, dst = from+count, dst[count:]
	}
}

// Write is the inverse of Read. After writing parameters, call [Parameters.Import], with none if need be.
func (v View[T]) Write(from int, src []float64) {
	for len(src) > 0 {
		data, stride, count := v.run(from, len(src))
		for i := range count {
			data[i*stride] = T(src[i])
		}
		from, src = from+count, src[count:]
	}
}

// run finds up to most elements, from position from on, that lie a fixed stride apart.
func (v View[T]) run(from, most int) (data []T, stride, count int) {
	if !v.packed {
		return v.Data[from:], 1, most
	}
	outputs, inputs, kernel := v.Shape[0], v.Shape[1], 1
	if len(v.Shape) > 2 {
		kernel = v.Shape[2]
	}
	cell, pair := from%(kernel*kernel), from/(kernel*kernel)
	output, input := pair/inputs, pair%inputs
	line := packedLine(v.Data, cell/kernel, kernel, outputs)
	data, stride = line.Column(cell%kernel*inputs+input, output)
	if kernel > 1 {
		return data, stride, 1
	}
	return data, stride, min(most, inputs-input)
}
