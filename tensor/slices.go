package tensor

// Filled returns n copies of x, reusing s if it is large enough.
func Filled[E comparable](s []E, n int, x E) []E {
	if cap(s) < n {
		s = make([]E, n)
	}
	s = s[:n]
	for i := range s {
		s[i] = x
	}
	return s
}

// AllRows lists the rows 0 to n − 1, reusing buffer.
func AllRows(buffer Rows, n int) Rows {
	rows := Filled(buffer, n, 0)
	for r := range rows {
		rows[r] = int32(r)
	}
	return rows
}

// SetRows sets the listed elements of a slice that has one for each row.
func SetRows[T Float](rows Rows, byRow []T, x T) {
	for _, r := range rows {
		byRow[r] = x
	}
}

// ZerosLike returns zeros in the shape of like. It reuses arrays, which is nil or has that shape.
func ZerosLike[T Float](arrays, like [][]T) [][]T {
	if arrays == nil {
		arrays = make([][]T, len(like))
		for i := range like {
			arrays[i] = allocate[T](len(like[i]))
		}
		return arrays
	}
	for _, array := range arrays {
		clear(array)
	}
	return arrays
}
