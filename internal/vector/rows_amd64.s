#include "textflag.h"

// The numbers 0 to 15, a byte each.
DATA iota<>+0(SB)/8, $0x0706050403020100
DATA iota<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL iota<>(SB), RODATA|NOPTR, $16

// BROADCAST sets each 32-bit lane of Z to a constant.
#define BROADCAST(value, Z) \
	MOVL         value, R8; \
	VPBROADCASTD R8, Z

// WINDOW loads the group of rows at AX into V, as offsets from the start of their window, which
// it leaves in R8. It goes to done if there is no whole group, or if a row is outside the window.
// BX is the rows, CX their number, DX the last start, and LIMIT the window's size.
#define WINDOW(size, V, START, LIMIT) \
	LEAQ         size(AX), R9;    \
	CMPQ         R9, CX;          \
	JGT          done;            \
	MOVL         (BX)(AX*4), R8;  \
	CMPQ         R8, DX;          \
	CMOVQHI      DX, R8;          \
	VPBROADCASTD R8, START;       \
	VMOVDQU32    (BX)(AX*4), V;   \
	VPSUBD       START, V, V;     \
	VPCMPUD      $5, LIMIT, V, K1; \
	KORTESTW     K1, K1;          \
	JNE          done

// func gather8(dst, src unsafe.Pointer, rows []int32, last, window int) (done int)
TEXT ·gather8(SB), NOSPLIT, $0-64
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         rows_base+16(FP), BX
	MOVQ         rows_len+24(FP), CX
	MOVQ         last+40(FP), DX
	MOVQ         window+48(FP), R8
	VPBROADCASTD R8, Z7
	XORQ         AX, AX

loop:
	WINDOW(16, Z0, Z1, Z7)
	VPERMB  (SI)(R8*1), Z0, Z2
	VPMOVDB Z2, X2
	VMOVDQU X2, (DI)(AX*1)
	MOVQ    R9, AX
	JMP     loop

done:
	MOVQ AX, done+56(FP)
	VZEROUPPER
	RET

// func gather32(dst, src unsafe.Pointer, rows []int32, last, window int) (done int)
TEXT ·gather32(SB), NOSPLIT, $0-64
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         rows_base+16(FP), BX
	MOVQ         rows_len+24(FP), CX
	MOVQ         last+40(FP), DX
	MOVQ         window+48(FP), R8
	VPBROADCASTD R8, Z7
	BROADCAST($32, Z6)
	XORQ         AX, AX

loop:
	WINDOW(16, Z0, Z1, Z7)
	VMOVDQU32 (SI)(R8*4), Z2
	VPERMT2D  64(SI)(R8*4), Z0, Z2
	VMOVDQU32 128(SI)(R8*4), Z3
	VPERMT2D  192(SI)(R8*4), Z0, Z3
	VPTESTMD  Z6, Z0, K2            // the rows in the window's second half
	VMOVDQA32 Z3, K2, Z2
	VMOVDQU32 Z2, (DI)(AX*4)
	MOVQ      R9, AX
	JMP       loop

done:
	MOVQ AX, done+56(FP)
	VZEROUPPER
	RET

// func gather64(dst, src unsafe.Pointer, rows []int32, last, window int) (done int)
TEXT ·gather64(SB), NOSPLIT, $0-64
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         rows_base+16(FP), BX
	MOVQ         rows_len+24(FP), CX
	MOVQ         last+40(FP), DX
	MOVQ         window+48(FP), R8
	VPBROADCASTD R8, Z7
	BROADCAST($16, Z6)
	XORQ         AX, AX

loop:
	WINDOW(8, Y0, Y1, Y7)
	VPTESTMD  Y6, Y0, K2            // the rows in the window's second half
	VPMOVZXDQ Y0, Z0
	VMOVDQU64 (SI)(R8*8), Z2
	VPERMT2Q  64(SI)(R8*8), Z0, Z2
	VMOVDQU64 128(SI)(R8*8), Z3
	VPERMT2Q  192(SI)(R8*8), Z0, Z3
	VMOVDQA64 Z3, K2, Z2
	VMOVDQU64 Z2, (DI)(AX*8)
	MOVQ      R9, AX
	JMP       loop

done:
	MOVQ AX, done+56(FP)
	VZEROUPPER
	RET

// LIST stores at row AX of DI the lanes of Z0 that K1 and R8 mark, and moves on by Z1.
#define LIST \
	VPCOMPRESSD.Z Z0, K1, Z2;     \
	VMOVDQU32     Z2, (DI)(AX*4); \
	POPCNTL       R8, R8;         \
	ADDQ          R8, AX;         \
	VPADDD        Z1, Z0, Z0

// func trueRows(out []int32, flags []bool) (count int)
TEXT ·trueRows(SB), NOSPLIT, $0-56
	MOVQ      out_base+0(FP), DI
	MOVQ      flags_base+24(FP), SI
	MOVQ      flags_len+32(FP), CX
	VPMOVZXBD iota<>(SB), Z0
	BROADCAST($16, Z1)
	XORQ      AX, AX

loop:
	VMOVDQU  (SI), X3
	VPTESTMB X3, X3, K1
	KMOVW    K1, R8
	LIST
	ADDQ     $16, SI
	SUBQ     $16, CX
	JGT      loop
	MOVQ     AX, count+48(FP)
	VZEROUPPER
	RET

// func setRows(out []int32, words []uint64) (count int)
TEXT ·setRows(SB), NOSPLIT, $0-56
	MOVQ      out_base+0(FP), DI
	MOVQ      words_base+24(FP), SI
	MOVQ      words_len+32(FP), CX
	SHLQ      $2, CX
	VPMOVZXBD iota<>(SB), Z0
	BROADCAST($16, Z1)
	XORQ      AX, AX

loop:
	MOVWLZX (SI), R8
	KMOVW   R8, K1
	LIST
	ADDQ    $2, SI
	DECQ    CX
	JGT     loop
	MOVQ    AX, count+48(FP)
	VZEROUPPER
	RET

// func ranks(out []int32, flags []bool, most int32) (count int)
TEXT ·ranks(SB), NOSPLIT, $0-64
	MOVQ         out_base+0(FP), DI
	MOVQ         flags_base+24(FP), SI
	MOVQ         flags_len+32(FP), CX
	MOVL         most+48(FP), R8
	VPBROADCASTD R8, Z7
	XORQ         AX, AX

loop:
	// Sums of the flags before each, by doubling steps.
	VMOVDQU      (SI), X3
	VPSLLDQ      $1, X3, X0
	VPSLLDQ      $1, X0, X1
	VPADDB       X1, X0, X0
	VPSLLDQ      $2, X0, X1
	VPADDB       X1, X0, X0
	VPSLLDQ      $4, X0, X1
	VPADDB       X1, X0, X0
	VPSLLDQ      $8, X0, X1
	VPADDB       X1, X0, X0
	VPMOVZXBD    X0, Z0
	VPBROADCASTD AX, Z1
	VPADDD       Z1, Z0, Z0
	VPMINSD      Z7, Z0, Z0
	VMOVDQU32    Z0, (DI)
	VPTESTMB     X3, X3, K1
	KMOVW        K1, R8
	POPCNTL      R8, R8
	ADDQ         R8, AX
	ADDQ         $16, SI
	ADDQ         $64, DI
	SUBQ         $16, CX
	JGT          loop
	MOVQ         AX, count+56(FP)
	VZEROUPPER
	RET
