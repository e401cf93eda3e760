package function

import "github.com/settle-sim/settle/tensor"

// denseWeights is one of a dense function's matrices W. It is packed where all of the parent's units feed all, and otherwise
// holds only the synapses of a pattern.
type denseWeights[T tensor.Float] struct {
	parent int32
	back   int32 // the weights that carry the parent's feedback: these, unless it has separate ones
	// diagonal, unless it is negative, is where the part's own units start among the parent's. Those weights stay 0.
	diagonal   int32
	frozen     bool
	pattern    *tensor.Pattern
	forward    tensor.Packed[T] // Wᵀ; with a pattern, its Data are that's entries
	backward   tensor.Packed[T] // W, laid out once feedback is wanted; with a pattern, only if it is transposed
	transposed *tensor.TransposedPattern
}

// sparseCost is about how many multiplications of a packed product take as long as one synapse of a pattern.
const sparseCost = 4

// synapsesPerInput makes a pattern's tiles so large that laying out the parent's value for each costs little.
const synapsesPerInput = 16

// A pattern's transpose more than doubles its memory. It pays where its product is most of a step: from so many rows on,
// and so many synapses for each input.
const transposeRows, transposeFanOut = 16, 32

func newWeights[T tensor.Float](p int, parent Parent, from, size int) denseWeights[T] {
	w := denseWeights[T]{parent: int32(p), diagonal: -1, pattern: parent.Pattern}
	if w.pattern != nil {
		w.forward = tensor.Packed[T]{Data: make([]T, w.pattern.Len()), K: parent.Size, N: size}
		return w
	}
	w.forward = tensor.NewPacked[T](parent.Size, size)
	if parent.Itself {
		w.diagonal = int32(from)
	}
	return w
}

// prepareBack comes before a phase that calls mulBack.
func (w *denseWeights[T]) prepareBack(batch int) {
	switch {
	case w.backward.Data != nil:
	case w.pattern == nil:
		w.backward = tensor.NewPacked[T](w.forward.N, w.forward.K)
		w.forward.TransposeTo(&w.backward)
	case batch >= transposeRows && w.pattern.Len() >= transposeFanOut*w.forward.K:
		w.transposed, w.backward.Data = w.pattern.Transposed(), make([]T, w.pattern.Len())
		w.changed(Tile{To: w.pattern.Len()})
	}
}

// mul sets dst = init + in·Wᵀ.
func (w *denseWeights[T]) mul(product *tensor.SharedMul[T], spare tensor.Executor, rows tensor.Rows, dst, in, init *tensor.Matrix[T]) {
	if w.pattern != nil {
		tensor.SparseMul(rows, dst, in, w.pattern, w.forward.Data, init)
	} else {
		product.Mul(spare, rows, dst, in, &w.forward, init)
	}
}

// mulBack sets dst = delta·W.
func (w *denseWeights[T]) mulBack(product *tensor.SharedMul[T], spare tensor.Executor, rows tensor.Rows, dst, delta *tensor.Matrix[T]) {
	switch {
	case w.transposed != nil:
		tensor.SparseMul(rows, dst, delta, &w.transposed.Pattern, w.backward.Data, nil)
	case w.pattern != nil:
		tensor.SparseMulBack(rows, dst, delta, w.pattern, w.forward.Data)
	default:
		product.Mul(spare, rows, dst, delta, &w.backward, nil)
	}
}

func (w *denseWeights[T]) cost() int {
	if w.pattern != nil {
		return sparseCost * w.pattern.Len()
	}
	return len(w.forward.Data)
}

// appendTiles adds those of w, which is that array. A pattern's tile has whole units, from the one that is its Index.
func (w *denseWeights[T]) appendTiles(tiles []Tile, array int) []Tile {
	p := w.pattern
	if p == nil {
		for i := range w.forward.Tiles() {
			from, to := w.forward.TileSpan(i)
			tiles = append(tiles, Tile{array, i, from, to})
		}
		return tiles
	}
	for first := 0; p.Start(first) < p.Len(); {
		end := p.UnitFrom(p.Start(first) + max(tensor.TileSize, synapsesPerInput*w.forward.K))
		tiles = append(tiles, Tile{array, first, p.Start(first), p.Start(end)})
		first = end
	}
	return tiles
}

// gradient writes one tile of deltaᵀ·in.
func (w *denseWeights[T]) gradient(t Tile, dst []T, delta, in *tensor.Matrix[T]) {
	if w.pattern != nil {
		tensor.SparseOuter(dst, in, delta, w.pattern, t.Index, w.pattern.UnitFrom(t.To))
		return
	}
	w.forward.OuterTile(t.Index, dst, in, delta)
	if w.diagonal >= 0 {
		w.forward.ClearDiagonal(t.Index, dst, int(w.diagonal))
	}
}

// changed follows the writing of a tile.
func (w *denseWeights[T]) changed(t Tile) {
	if w.diagonal >= 0 {
		w.forward.ClearDiagonal(t.Index, w.forward.Data[t.From:t.To], int(w.diagonal))
	}
	if w.transposed != nil {
		for e := t.From; e < t.To; e++ {
			w.backward.Data[w.transposed.Places[e]] = w.forward.Data[e]
		}
	} else if w.backward.Data != nil {
		w.forward.TransposeTile(t.Index, &w.backward)
	}
}
