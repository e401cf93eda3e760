package tensor

// Activation is an element-wise function σ.
type Activation uint8

// The activations. ReLU and LeakyReLU take the left slope at 0; HardSigmoid and HardTanh have slope 1 on their closed
// interval.
const (
	Identity Activation = iota
	Tanh
	Sigmoid
	ReLU
	LeakyReLU // slope 0.01 below 0
	GELU      // the tanh form
	SiLU
	Softplus
	HardSigmoid     // clips to [0, 1]
	HardTanh        // clips to [−1, 1]
	GELUErf         // the exact form
	HardSigmoidWide // clips x/6 + ½ to [0, 1], and has slope 0 at ±3
)

// Activate sets out = σ(in) and slope = σ'(in). Subnormal results become 0.
func Activate[T Float](f Activation, rows Rows, out, slope, in *Matrix[T]) {
	switch f {
	case Identity:
		activateIdentity(rows, out, slope, in)
	case Tanh:
		activateTanh(rows, out, slope, in)
	case Sigmoid:
		activateSigmoid(rows, out, slope, in)
	case ReLU:
		activateReLU(rows, out, slope, in)
	case LeakyReLU:
		activateLeakyReLU(rows, out, slope, in)
	case GELU:
		activateGELU(rows, out, slope, in)
	case SiLU:
		activateSiLU(rows, out, slope, in)
	case Softplus:
		activateSoftplus(rows, out, slope, in)
	case HardSigmoid:
		activateHardSigmoid(rows, out, slope, in)
	case HardTanh:
		activateHardTanh(rows, out, slope, in)
	case GELUErf:
		activateGELUErf(rows, out, slope, in)
	case HardSigmoidWide:
		activateHardSigmoidWide(rows, out, slope, in)
	default:
		panic("tensor: unknown activation")
	}
}
