package messages

import "github.com/settle-sim/settle/tensor"

// Sum carries a slice of a gradient between two copies of one node in different replicas. Each copy adds up one slice:
// it gets the others' addends for it, and sends them the total. Sums may be delayed, but each arrives once.
type Sum[T tensor.Float] struct {
	Tag
	From    int // the sender's replica
	Total   bool
	Numbers []T

	Loan
}

// Slice returns where the k-th of n nearly equal slices of something begins and ends.
func Slice(length, k, n int) (from, to int) {
	return (length*k + n - 1) / n, (length*(k+1) + n - 1) / n
}
