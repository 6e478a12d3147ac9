package vector

import "github.com/varodb/varo/sql/metric"

// The kernels for float32 vectors of equal length. A processor with wider
// instructions replaces them.
var (
	dot32             = metric.FastDot[float32]
	squaredDistance32 = metric.FastSquaredEuclidean[float32]
)
