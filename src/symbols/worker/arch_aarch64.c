#include "symbols/worker/arch.h"

#include "symbols/worker/instruction_aarch64.h"

const register_set arch_callee_saved = REGISTER_BIT(REGISTER_LINK) - REGISTER_BIT(19);
const uint32_t arch_indirect_relocation = R_AARCH64_IRELATIVE;
const int arch_call_alignment = 16;
const int arch_signal_context[REGISTER_COUNT] = { 312, 320, 328, 336, 344, 352, 360, 368, 376,
						  384, 392, 400, 408, 416, 424, 432, 440, 448,
						  456, 464, 472, 480, 488, 496, 504, 512, 520,
						  528, 536, 544, 552, 560, 568 };
const struct frame_record arch_frame_record = { 0, 8, 16 };

#define SVC 0xd4000001U
#define BTI_C 0xd503245fU
#define BR_X17 0xd61f0220U
#define PUSH_X16_X30 0xa9bf7bf0U
#define COMPARE_X0_TO_0 0xf100001fU
#define MOVE_TO_X8(number) (0xd2800008U | (number) << 5)

enum {
	RT_SIGRETURN = 139,
	CLONE = 220,
	CLONE3 = 435,
	PLT_HEADER_BYTES = 32,
	LONGEST_PLT_ENTRY_BYTES = 24,
};

bool arch_is_native(const GElf_Ehdr *header)
{
	return header->e_machine == EM_AARCH64 && header->e_ident[EI_CLASS] == ELFCLASS64;
}

bool arch_is_foreign_vdso(uint64_t address)
{
	return address <= UINT32_MAX;
}

bool arch_follows_call(struct code return_address)
{
	return is_call(instruction_at(return_address, -4));
}

bool arch_is_coroutine_root(struct code return_address __attribute__((unused)))
{
	return false;
}

/* No instruction of an entry touches sp or the link register, so any is as good as the first. */
bool arch_starts_plt_entry(struct code code, uint64_t distance)
{
	int64_t table = -(int64_t)distance;
	return distance >= PLT_HEADER_BYTES || (instruction_at(code, table) != PUSH_X16_X30 &&
						instruction_at(code, table + 4) != PUSH_X16_X30);
}

/* An entry is "adrp x16, page; ldr x17, [x16, offset]; ...; br x17", perhaps after a bti. */
bool arch_plt_slot(const struct elf_file *file, const GElf_Shdr *table, uint64_t address,
		   uint64_t *slot)
{
	address -= address % INSTRUCTION_BYTES;
	struct code code = elf_file_code(file, table->sh_offset + (address - table->sh_addr));
	for (int at = instruction_at(code, 0) == BTI_C ? 4 : 0; at > -LONGEST_PLT_ENTRY_BYTES;
	     at -= 4) {
		uint32_t first = instruction_at(code, at), second = instruction_at(code, at + 4);
		if (at < 0 && first == BR_X17)
			return false;
		if ((first & 0x9f00001f) == 0x90000010 && (second & 0xffc003ff) == 0xf9400211) {
			int64_t pages = signed_bits(first, 5, 19) * 4 + bits(first, 29, 2);
			*slot = ((address + at) / 4096 + pages) * 4096 +
				bits(second, 10, 12) * sizeof *slot;
			return true;
		}
	}
	return false;
}

int64_t arch_jump_distance(struct code code)
{
	int at = instruction_at(code, 0) == BTI_C ? 4 : 0;
	uint32_t word = instruction_at(code, at);
	return is_jump(word) ? at + signed_bits(word, 0, 26) * INSTRUCTION_BYTES : 0;
}

bool arch_follows_system_call(struct code code)
{
	return instruction_at(code, -4) == SVC;
}

bool arch_is_thread_root(struct code return_address __attribute__((unused)))
{
	return false;
}

static bool makes_call(struct code code, int distance, uint32_t number)
{
	return instruction_at(code, distance - 4) == MOVE_TO_X8(number) &&
	       instruction_at(code, distance) == SVC;
}

bool arch_is_signal_return(struct code code)
{
	return makes_call(code, 4, RT_SIGRETURN) || makes_call(code, 0, RT_SIGRETURN) ||
	       makes_call(code, -4, RT_SIGRETURN);
}

/* Up to the branch that parts the two threads: glibc's "cmp x0, #0; b.eq", or musl's "cbz x0". */
bool arch_is_in_clone(struct code pc)
{
	for (int call = -8; call < 0; call += 4) {
		uint32_t next = instruction_at(pc, call + 4);
		if ((makes_call(pc, call, CLONE) || makes_call(pc, call, CLONE3)) &&
		    (next == COMPARE_X0_TO_0 || (call == -4 && (next & 0xff00001f) == 0xb4000000)))
			return true;
	}
	return false;
}

enum clone_side arch_clone_side(struct code pc, const struct stack_copy *stack)
{
	if (!arch_is_in_clone(pc))
		return CLONE_NOT_HERE;
	bool returned_zero = stack->known_registers & REGISTER_BIT(0) && !stack->registers[0];
	return returned_zero ? CLONE_NEW_THREAD : CLONE_CALLER;
}

bool arch_cfi_misleads(struct code pc)
{
	return arch_is_in_clone(pc) || arch_is_signal_return(pc);
}

bool arch_is_trap(uint8_t byte __attribute__((unused)))
{
	return false;
}

bool arch_builds_callers_frame(struct code entry __attribute__((unused)))
{
	return false;
}
