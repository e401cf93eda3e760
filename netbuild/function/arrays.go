package function

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// appendTiles cuts an array of that length into tiles, in order.
func appendTiles(tiles []Tile, array, length int) []Tile {
	for from := 0; from < length; from += tensor.TileSize {
		tiles = append(tiles, Tile{Array: array, From: from, To: min(from+tensor.TileSize, length)})
	}
	return tiles
}

// export copies an array that is already in the order that users know.
func export[T tensor.Float](name string, array []T, shape ...int) messages.Parameter {
	data := make([]float64, len(array))
	tensor.Convert(data, array)
	return messages.Parameter{Name: name, Shape: shape, Data: data}
}

func dataByName(parameters []messages.Parameter) map[string][]float64 {
	data := make(map[string][]float64, len(parameters))
	for _, p := range parameters {
		data[p.Name] = p.Data
	}
	return data
}
