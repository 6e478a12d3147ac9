package vector

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		dot32, squaredDistance32 = dotAVX2, squaredDistanceAVX2
	}
}

// prefetch asks for memory that will soon be read.
//
//go:noescape
func prefetch(start unsafe.Pointer, size int)

//go:noescape
func dotAVX2(a, b []float32) float32

//go:noescape
func squaredDistanceAVX2(a, b []float32) float32
