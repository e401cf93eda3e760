package algorithm

// epc is error-based predictive coding, which is pc in waves: its variables are the errors e = v − μ.
var epc = Algorithm{
	Name: "epc", Parts32: pcParts[float32], Parts64: pcParts[float64],
	Traits: Traits{Descends: true, Acyclic: true, ForwardStart: true, LockStep: true, Waves: true, AlwaysWaves: true, AdaptsWeight: true, Additive: true},
}
