# The least that passes for a Go program: its version, its table of functions, and its types.
.macro slice start, end
	.quad \start, \end - \start, \end - \start
.endm
.macro function name
	.long 0, \name - names, 0, 0, values + 1 - values, 1, 1, 3, 0, 0, 4 << 24, 0, 0, 4, 0, 0, 0, 0
.endm

	.section .go.buildinfo, "aw"
	.ascii "\377 Go buildinf:\10\2"
	.fill 16
	.ascii "\10go1.26.0\12\nmod\tshop\t"

	.text
allgadd:
	.irp offset, 0, 8, 16
	.byte 0x48, 0x8b, 5
	.long type + \offset - . - 4
	.endr
malg:	.byte 0x48, 0x8d, 5
	.long type - . - 4
systemstack:
	.byte 0x64, 0x48, 0x8b, 4, 0x25
	.long -8, 0
end:

	.section .go.module, "aw"
	.quad table
	slice names, units
	slice units, files
	slice files, values
	slice values, index
	slice index, inlined
	slice index, inlined
	.quad 0, 0, 0, allgadd
	.fill 17, 8
	.quad inlined

table:	.long 0xfffffff1, 0x08010000
	.quad 3, 1, 0, names - table, units - table, files - table, values - table, index - table
names:	.asciz "runtime.allgadd"
second:	.asciz "runtime.malg"
third:	.asciz "runtime.systemstack"
units:	.long 0
files:	.asciz "/go/src/runtime/proc.go"
values:	.byte 0, 2, 64, 0, 2, 4, 1, 60, 0
index:	.long 0, 1f - index, malg - allgadd, 2f - index, systemstack - allgadd, 3f - index
	.long end - allgadd
1:	function names
2:	function second
3:	function third
inlined:
	.long 0, second - names, 8, 0

# One struct stands for g, m and gobuf, and for a pointer to itself.
type:	.quad 128, 0, 25 << 56, 0, 0, 0, type, fields, 14, 14
fields:
	.irp name, m, sched, sp, pc, atomicstatus, goid, startpc, waitreason, trackingSeq, g0, curg, vdsoSP, vdsoPC, stack
	.quad 1f, type, 16
	.pushsection .rodata
1:	.byte 0, 3f - 2f
2:	.ascii "\name"
3:
	.popsection
	.endr
