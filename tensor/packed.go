package tensor

const (
	panelBytes = 256 // a panel's row is four AVX-512 vectors
	tileRows   = 96  // a multiple of RowBlock and of every vector's length

	// TileSize is the largest number of elements in a tile.
	TileSize = tileRows * panelBytes / 4
)

// Packed is a K×N matrix laid out for [Mul]: panels of 64 float32 or 32 float64 columns, one after another, each
// row-major. The last panel is as narrow as what remains, so Data has exactly K·N elements.
//
// Panels are cut into tiles, which let learning form, apply and forget a gradient piece by piece, in the L1 cache.
type Packed[T Float] struct {
	Data []T
	K, N int
}

// NewPacked returns a k×n matrix of zeros.
func NewPacked[T Float](k, n int) Packed[T] { return Packed[T]{Data: allocate[T](k * n), K: k, N: n} }

// At returns the element in row k and column n.
func (p *Packed[T]) At(k, n int) T { return p.Data[p.index(k, n)] }

// Set sets the element in row k and column n.
func (p *Packed[T]) Set(k, n int, x T) { p.Data[p.index(k, n)] = x }

// Column returns column n from row k on: its elements are every stride-th of data.
func (p *Packed[T]) Column(k, n int) (data []T, stride int) {
	_, stride = p.panel(n)
	return p.Data[p.index(k, n):], stride
}

// Tiles returns the number of tiles, which depends on the shape alone.
func (p *Packed[T]) Tiles() int {
	return p.tilesPerPanel() * Panels[T](p.N)
}

// Panels returns the number of panels that n columns fill.
func Panels[T Float](n int) int { return (n + panelCols[T]() - 1) / panelCols[T]() }

// TileSpan returns the range of Data that tile i covers.
func (p *Packed[T]) TileSpan(i int) (lo, hi int) {
	t := p.tile(i)
	lo = p.start(t)
	return lo, lo + t.rows*t.cols
}

func panelCols[T Float]() int { return panelBytes / sizeOf[T]() }

// panel returns the first column and the width of the panel that holds column n.
func (p *Packed[T]) panel(n int) (first, cols int) {
	first = n &^ (panelCols[T]() - 1)
	return first, min(panelCols[T](), p.N-first)
}

func (p *Packed[T]) index(k, n int) int {
	if uint(k) >= uint(p.K) || uint(n) >= uint(p.N) {
		panic(badShape)
	}
	first, cols := p.panel(n)
	return first*p.K + k*cols + n - first
}

// tile is a row-major block whose first element is (k, n). With at most four fields, it stays in registers.
type tile struct{ k, n, rows, cols int }

// start returns the place of t in Data.
func (p *Packed[T]) start(t tile) int { return t.n*p.K + t.k*t.cols }

func (p *Packed[T]) tilesPerPanel() int { return (p.K + tileRows - 1) / tileRows }

func (p *Packed[T]) tile(i int) tile {
	k, n := 0, 0
	if i != 0 { // spares small matrices the division
		k, n = i%p.tilesPerPanel()*tileRows, i/p.tilesPerPanel()*panelCols[T]()
	}
	if i < 0 || n >= p.N {
		panic(badShape)
	}
	cols := min(panelCols[T](), p.N-n)
	return tile{k: k, n: n, rows: min(tileRows, p.K-k), cols: cols}
}

// whole reports whether Data holds every element.
func (p *Packed[T]) whole() bool { return len(p.Data) >= p.K*p.N }
