#include "symbols/worker/arch.h"

#include <string.h>

#include "base/containers.h"

enum {
	RAX = 0,
	RBX = 3,
	R12 = 12,
};

const register_set arch_callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(REGISTER_FP) | 0xf << R12;
const uint32_t arch_indirect_relocation = R_X86_64_IRELATIVE;
const int arch_call_alignment = 16;
const int arch_signal_context[REGISTER_COUNT] = { 144, 136, 152, 128, 112, 104, 120, 160, 40,
						  48,  56,  64,	 72,  80,  88,	96,  168 };
const struct frame_record arch_frame_record = { 0, 8, 16 };

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define SYSCALL "\x0f\x05"
#define MATCHES(code, distance, literal) matches(code, distance, literal, sizeof(literal) - 1)

static bool matches(struct code code, int64_t distance, const char *bytes, size_t size)
{
	return distance >= -(int64_t)code.before &&
	       distance + (int64_t)size <= (int64_t)code.after &&
	       memcmp(code.at + distance, bytes, size) == 0;
}

bool arch_is_native(const GElf_Ehdr *header)
{
	return header->e_machine == EM_X86_64 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

bool arch_is_foreign_vdso(uint64_t address)
{
	return address <= UINT32_MAX;
}

/* Of `call r/m64`, from its opcode on. */
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
	int mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool has_sib = base == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
	return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool arch_follows_call(struct code return_address)
{
	if (MATCHES(return_address, -5, "\xe8"))
		return true;
	for (size_t length = 2; length <= MIN(return_address.before, 7U); length++) {
		const uint8_t *call = return_address.at - length;
		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
			return true;
	}
	return false;
}

static size_t landing_pad_length(struct code function)
{
	return MATCHES(function, 0, ENDBR64) ? strlen(ENDBR64) : 0;
}

bool arch_is_coroutine_root(struct code return_address)
{
	int64_t at = landing_pad_length(return_address);
	/* glibc: mov %rbx,%rsp. Boost: xor %rdi,%rdi; call _exit; hlt */
	return MATCHES(return_address, 0, "\x48\x89\xdc") ||
	       (MATCHES(return_address, at, "\x48\x31\xff\xe8") &&
		MATCHES(return_address, at + 8, "\xf4"));
}

/*
 * Finds the "jmp *slot(%rip)" of the entry that holds this code, and gives the distance to it.
 * Before it may come endbr64, mold's "mov $index,%r11d" and a bnd prefix.
 */
static bool find_stub_jump(struct code code, uint64_t distance, int64_t *jump)
{
	/* GNU ld's entries have 8 bytes where they are only the jump and a nop. */
	*jump = -(int64_t)(distance % 8);
	if (MATCHES(code, *jump, "\xff\x25") && MATCHES(code, *jump + 6, "\x66\x90"))
		return true;
	*jump = -(int64_t)(distance % 16);
	*jump += MATCHES(code, *jump, ENDBR64) ? 4 : 0;
	*jump += MATCHES(code, *jump, "\x41\xbb") ? 6 : 0;
	*jump += MATCHES(code, *jump, "\xf2");
	return MATCHES(code, *jump, "\xff\x25") && *jump + 6 <= (int64_t)code.after;
}

bool arch_starts_plt_entry(struct code code, uint64_t distance)
{
	int64_t jump;
	return find_stub_jump(code, distance, &jump) && jump >= 0;
}

bool arch_plt_slot(const struct elf_file *file, const GElf_Shdr *table, uint64_t address,
		   uint64_t *slot)
{
	uint64_t distance = address - table->sh_addr;
	struct code code = elf_file_code(file, table->sh_offset + distance);
	int64_t jump;
	int32_t displacement;
	if (!find_stub_jump(code, distance, &jump))
		return false;
	memcpy(&displacement, code.at + jump + 2, sizeof displacement);
	*slot = address + jump + 6 + displacement;
	return true;
}

int64_t arch_jump_distance(struct code code)
{
	size_t jump = landing_pad_length(code);
	int32_t displacement;
	if (!MATCHES(code, jump, "\xe9") || code.after < jump + 5)
		return 0;
	memcpy(&displacement, code.at + jump + 1, sizeof displacement);
	return (int64_t)jump + 5 + displacement;
}

bool arch_follows_system_call(struct code code)
{
	return MATCHES(code, -2, SYSCALL);
}

/* xor %ebp,%ebp; pop %rdi; call *%r9 */
bool arch_is_thread_root(struct code return_address)
{
	return MATCHES(return_address, -6, "\x31\xed\x5f\x41\xff\xd1");
}

/* mov $SYS_rt_sigreturn,%rax; syscall */
bool arch_is_signal_return(struct code code)
{
	static const int distances[] = { 0, -7, -9 };
	for (size_t i = 0; i < COUNT_OF(distances); i++)
		if (MATCHES(code, distances[i], "\x48\xc7\xc0\x0f\0\0\0" SYSCALL))
			return true;
	return false;
}

static bool is_clone_call(struct code code, int distance)
{
	/* glibc: test %rax,%rax; jl error; je child; ret */
	if (MATCHES(code, distance, SYSCALL "\x48\x85\xc0\x7c"))
		return MATCHES(code, distance + 7, "\x74\x01\xc3");
	/* musl: test %eax,%eax; jne parent; xor %ebp,%ebp */
	return MATCHES(code, distance, SYSCALL "\x85\xc0\x75") &&
	       MATCHES(code, distance + 6, "\x31\xed");
}

bool arch_is_in_clone(struct code pc)
{
	for (int distance = -9; distance <= 0; distance++)
		if (is_clone_call(pc, distance))
			return true;
	return false;
}

enum clone_side arch_clone_side(struct code pc, const struct stack_copy *stack)
{
	if (!arch_is_in_clone(pc))
		return CLONE_NOT_HERE;
	/* An engine with no rax sees only blocked threads, and a new one has not blocked. */
	bool returned_zero = stack->known_registers & REGISTER_BIT(RAX) && !stack->registers[RAX];
	return returned_zero && !is_clone_call(pc, 0) ? CLONE_NEW_THREAD : CLONE_CALLER;
}

bool arch_cfi_misleads(struct code pc __attribute__((unused)))
{
	return false;
}

bool arch_is_trap(uint8_t byte)
{
	return byte == 0xcc;
}

bool arch_builds_callers_frame(struct code entry)
{
	/* pop %r15; push %rbp; mov %rsp,%rbp */
	static const uint8_t opening[] = { 0x41, 0x5f, 0x55, 0x48, 0x89, 0xe5 };
	return memmem(entry.at, MIN(entry.after, 64), opening, sizeof opening);
}
