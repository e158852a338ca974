/* A small library with each way of describing a frame, as a seed for the fuzzer of stacks. */
int table[64];
void outside(char *);

static inline int inlined(int n)
{
	return table[n % 64] + 1;
}

int with_cfi(int n)
{
	char realigned[64] __attribute__((aligned(64))), variable[n];
	outside(realigned);
	outside(variable);
	return inlined(n);
}

__attribute__((optimize("no-omit-frame-pointer"))) int with_frame_pointer(int n)
{
	char fixed[32];
	while (n--)
		outside(fixed);
	return *fixed;
}

#ifdef __x86_64__
__asm__(".text\n"
	".type without_cfi, @function\n"
	"without_cfi: push %rbp; mov %rsp, %rbp; push %rbx; sub $24, %rsp; call go_code\n"
	"  test %eax, %eax; je 1f; call *%rax\n"
	"1: add $24, %rsp; pop %rbx; pop %rbp; ret\n"
	".size without_cfi, . - without_cfi\n"
	"go_code: sub $16, %rsp; call without_cfi; add $16, %rsp; ret\n"
	"go_end:\n"
	".section .gopclntab, \"a\"\n"
	"go: .long 0xfffffff1, 0x08010000\n"
	"  .quad 1, 0, 0, go_name - go, 0, 0, go_values - go, go_index - go\n"
	"go_name: .asciz \"main.work\"\n"
	"go_values: .byte 0, 2, 4, 32, 9, 31, 127, 0\n"
	"go_index: .long 0, 12, 0x100, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0\n"
	".text");
#endif
