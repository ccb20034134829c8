#include "textflag.h"

// Sixteen independent sums keep every unit of a core busy.
#define FOUR(op, a, b, c, d) op Z16, Z16, a; op Z16, Z16, b; op Z16, Z16, c; op Z16, Z16, d
#define SIXTEEN(op) FOUR(op, Z0, Z1, Z2, Z3); FOUR(op, Z4, Z5, Z6, Z7); FOUR(op, Z8, Z9, Z10, Z11); FOUR(op, Z12, Z13, Z14, Z17)

#define SPIN(op) \
	MOVQ turns+0(FP), CX \
	VPXORQ Z16, Z16, Z16 \
	SIXTEEN(VPXORQ)      \
again:                       \
	SIXTEEN(op)          \
	DECQ CX              \
	JNZ again            \
	VZEROUPPER           \
	RET

TEXT ·spinInt8(SB), NOSPLIT, $0-8
	SPIN(VPDPBUSD)

TEXT ·spinFloat(SB), NOSPLIT, $0-8
	SPIN(VFMADD231PS)
