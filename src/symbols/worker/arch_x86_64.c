#include "symbols/worker/arch.h"

#include <string.h>

#include "base/containers.h"

enum {
	RAX = 0,
	RBX = 3,
	R12 = 12,
};

const uint32_t arch_callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(REGISTER_FP) | 0xf << R12;
const struct frame_record arch_frame_record = { 0, 8, 16 };

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_FP "\x55"
#define POP_FP "\x5d"
#define SET_FP "\x48\x89\xe5"
#define LEAVE "\xc9"
#define RET "\xc3"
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

bool arch_is_coroutine_root(struct code return_address)
{
	return MATCHES(return_address, 0, "\x48\x89\xdc"); /* mov %rbx,%rsp */
}

static size_t landing_pad_length(struct code function)
{
	return MATCHES(function, 0, ENDBR64) ? strlen(ENDBR64) : 0;
}

/* The same jump in the table's header comes after a push, 6 bytes in. */
bool arch_starts_plt_entry(struct code code, uint64_t distance)
{
	return distance % 8 == 0 && MATCHES(code, 0, "\xff\x25"); /* jmp *disp(%rip) */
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

bool arch_has_frame_pointer(struct code function, uint64_t distance)
{
	size_t prologue = landing_pad_length(function);
	bool is_torn_down = MATCHES(function, distance, RET) ||
			    MATCHES(function, distance - 1, POP_FP) ||
			    MATCHES(function, distance - 1, LEAVE);
	return MATCHES(function, prologue, PUSH_FP SET_FP) &&
	       distance >= prologue + strlen(PUSH_FP SET_FP) && !is_torn_down;
}

/* What the C runtime's start-up and exit functions are made of. */
static const struct instruction {
	const char *start;
	size_t length;
	int pushed_bytes;
} simple_instructions[] = {
	{ ENDBR64, 4, 0 },
	{ PUSH_FP, 1, 8 },
	{ POP_FP, 1, -8 },
	{ SET_FP, 3, 0 },
	{ "\x48\x83\xec\x08", 4, 8 },  /* sub $8,%rsp */
	{ "\x48\x83\xc4\x08", 4, -8 }, /* add $8,%rsp */
	{ "\x48\x8b\x05", 7, 0 },      /* mov disp(%rip),%rax */
	{ "\x48\x8b\x3d", 7, 0 },      /* mov disp(%rip),%rdi */
	{ "\x48\x8d\x3d", 7, 0 },      /* lea disp(%rip),%rdi */
	{ "\xc6\x05", 7, 0 },	       /* movb $n,disp(%rip) */
	{ "\x48\x85\xc0", 3, 0 },      /* test %rax,%rax */
	{ "\x80\x3d", 7, 0 },	       /* cmpb $n,disp(%rip) */
	{ "\x48\x83\x3d", 8, 0 },      /* cmpq $n,disp(%rip) */
	{ "\x74", 2, 0 },	       /* je */
	{ "\x75", 2, 0 },	       /* jne */
	{ "\xe8", 5, 0 },	       /* call */
	{ "\xff\xd0", 2, 0 },	       /* call *%rax */
};

static const struct instruction *simple_instruction_at(struct code code, uint64_t distance)
{
	for (size_t i = 0; i < COUNT_OF(simple_instructions); i++) {
		const struct instruction *known = &simple_instructions[i];
		if (matches(code, distance, known->start, strlen(known->start)))
			return known;
	}
	return NULL;
}

bool arch_simple_frame(struct code function, uint64_t distance, struct simple_frame *frame)
{
	*frame = (struct simple_frame){ .size = sizeof(uint64_t) };
	uint64_t at = 0;
	while (at < distance) {
		const struct instruction *instruction = simple_instruction_at(function, at);
		if (!instruction || (MATCHES(function, at, SET_FP) && !frame->saved_fp))
			return false;
		if (MATCHES(function, at, POP_FP)) {
			if (frame->saved_fp != -frame->size)
				return false;
			frame->saved_fp = 0;
		}
		frame->size += instruction->pushed_bytes;
		if (MATCHES(function, at, PUSH_FP) && !frame->saved_fp)
			frame->saved_fp = -frame->size;
		at += instruction->length;
	}
	return at == distance && frame->size > 0;
}

/* syscall; test %rax,%rax; jl error; je child; ret */
static bool is_clone_call(struct code code, int distance)
{
	return MATCHES(code, distance, "\x0f\x05\x48\x85\xc0\x7c") &&
	       MATCHES(code, distance + 7, "\x74\x01\xc3");
}

enum clone_side arch_clone_side(struct code pc, const struct stack_copy *stack)
{
	if (is_clone_call(pc, 0))
		return CLONE_CALLER;
	for (int distance = -9; distance < 0; distance++) {
		if (!is_clone_call(pc, distance))
			continue;
		/* An engine with no rax sees only blocked threads, and a new one has not blocked.
		 */
		bool returned_zero =
			stack->known_registers & REGISTER_BIT(RAX) && !stack->registers[RAX];
		return returned_zero ? CLONE_NEW_THREAD : CLONE_CALLER;
	}
	return CLONE_NOT_HERE;
}
