package vector

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		dot32, squaredDistance32 = dotAVX2, squaredDistanceAVX2
	}
}

//go:noescape
func dotAVX2(a, b []float32) float32

//go:noescape
func squaredDistanceAVX2(a, b []float32) float32
