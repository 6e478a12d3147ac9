#include "textflag.h"

// SUM adds up WIDE over groups of 8 elements, in four chains while 32 are left,
// and NARROW over the rest. SI and DI point at the vectors, CX is their length,
// and X0 is the result.
#define SUM(WIDE, NARROW) \
	VXORPS Y0, Y0, Y0; \
	VXORPS Y1, Y1, Y1; \
	VXORPS Y2, Y2, Y2; \
	VXORPS Y3, Y3, Y3; \
by32: \
	CMPQ CX, $32; \
	JLT  by8; \
	WIDE(0, Y0); \
	WIDE(32, Y1); \
	WIDE(64, Y2); \
	WIDE(96, Y3); \
	ADDQ $128, SI; \
	ADDQ $128, DI; \
	SUBQ $32, CX; \
	JMP  by32; \
by8: \
	CMPQ CX, $8; \
	JLT  fold; \
	WIDE(0, Y0); \
	ADDQ $32, SI; \
	ADDQ $32, DI; \
	SUBQ $8, CX; \
	JMP  by8; \
fold: \
	VADDPS       Y1, Y0, Y0; \
	VADDPS       Y3, Y2, Y2; \
	VADDPS       Y2, Y0, Y0; \
	VEXTRACTF128 $1, Y0, X1; \
	VADDPS       X1, X0, X0; \
	VHADDPS      X0, X0, X0; \
	VHADDPS      X0, X0, X0; \
by1: \
	TESTQ CX, CX; \
	JEQ   done; \
	NARROW; \
	ADDQ  $4, SI; \
	ADDQ  $4, DI; \
	DECQ  CX; \
	JMP   by1; \
done: \
	VZEROUPPER

#define PRODUCTS(at, sum) VMOVUPS at(SI), Y4; VFMADD231PS at(DI), Y4, sum
#define PRODUCT VMOVSS (SI), X4; VFMADD231SS (DI), X4, X0

#define SQUARES(at, sum) VMOVUPS at(SI), Y4; VSUBPS at(DI), Y4, Y4; VFMADD231PS Y4, Y4, sum
#define SQUARE VMOVSS (SI), X4; VSUBSS (DI), X4, X4; VFMADD231SS X4, X4, X0

// func dotAVX2(a, b []float32) float32
TEXT ·dotAVX2(SB), NOSPLIT, $0-52
	MOVQ  a_base+0(FP), SI
	MOVQ  a_len+8(FP), CX
	MOVQ  b_base+24(FP), DI
	SUM(PRODUCTS, PRODUCT)
	MOVSS X0, ret+48(FP)
	RET

// func squaredDistanceAVX2(a, b []float32) float32
TEXT ·squaredDistanceAVX2(SB), NOSPLIT, $0-52
	MOVQ  a_base+0(FP), SI
	MOVQ  a_len+8(FP), CX
	MOVQ  b_base+24(FP), DI
	SUM(SQUARES, SQUARE)
	MOVSS X0, ret+48(FP)
	RET

// func prefetch(start unsafe.Pointer, size int)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), SI
	MOVQ size+8(FP), CX

line:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	SUBQ       $64, CX
	JGT        line
	RET
