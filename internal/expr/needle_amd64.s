#include "go_asm.h"
#include "textflag.h"

// func searchBlocks(text *byte, places int, n *needle) bool
TEXT ·searchBlocks(SB), NOSPLIT, $0-25
	MOVQ text+0(FP), SI
	MOVQ places+8(FP), DI
	MOVQ n+16(FP), AX
	LEAQ -16(SI)(DI*1), DI // the last block, which may overlap the one before it
	MOVQ needle_length(AX), BX
	LEAQ -1(BX), CX
	SHRQ $1, BX

	// Spread the three bytes over X0 to X2, and fold, which follows them, over X3.
	MOVL      needle_bytes(AX), X3
	PUNPCKLBW X3, X3
	PUNPCKLWL X3, X3
	PSHUFD    $0x00, X3, X0
	PSHUFD    $0x55, X3, X1
	PSHUFD    $0xaa, X3, X2
	PSHUFD    $0xff, X3, X3

block:
	CMPQ     SI, DI
	CMOVQHI  DI, SI
	MOVOU    (SI), X4
	MOVOU    (SI)(BX*1), X5
	MOVOU    (SI)(CX*1), X6
	POR      X3, X4
	POR      X3, X5
	POR      X3, X6
	PCMPEQB  X0, X4
	PCMPEQB  X1, X5
	PCMPEQB  X2, X6
	PAND     X5, X4
	PAND     X6, X4
	PMOVMSKB X4, DX
	TESTL    DX, DX
	JNZ      done
	CMPQ     SI, DI
	LEAQ     16(SI), SI
	JNE      block

done:
	SETNE ret+24(FP)
	RET
