#include "runtimes/jvm/code.h"

#include "base/containers.h"
#include "base/search.h"

enum {
	FREE_SEGMENT = 0xff,
	MAX_SEGMENT_HOPS = 4096,
	MAX_FRAME_WORDS = 1 << 16,
};

/* Each byte of the map says how many segments to go back, until a block's first has 0. */
static uint64_t find_block(const struct vm *vm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->shift;
	for (int hop = 0; hop < MAX_SEGMENT_HOPS; hop++) {
		uint8_t back;
		if (!session_recall(vm->session, &back, 1, heap->map + segment) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->shift);
		segment -= back;
	}
	return 0;
}

/* Java 25 has offsets from the blob where the others have addresses. */
static uint64_t address_in(const struct vm *vm, uint64_t blob, uint64_t field)
{
	return vm->version >= 25 ? blob + vm_int(vm, blob + field) : vm_word(vm, blob + field);
}

struct blob blob_at(const struct vm *vm, uint64_t pc)
{
	if (pc - vm->interpreter_start < vm->interpreter_size)
		return (struct blob){ .kind = BLOB_INTERPRETER };
	uint64_t block = 0;
	for (size_t i = 0; i < vm->heap_count; i++)
		if (pc >= vm->heaps[i].start && pc < vm->heaps[i].end)
			block = find_block(vm, &vm->heaps[i], pc);
	if (!block || !vm_number(vm, block + vm->at.block_used, 1))
		return (struct blob){ 0 };
	struct blob blob = { .address = block + vm->at.block_bytes };
	blob.code = address_in(vm, blob.address, vm->at.blob_code);
	if (pc < blob.code ||
	    pc - blob.address > (uint32_t)vm_int(vm, blob.address + vm->at.blob_size))
		return (struct blob){ 0 };
	int32_t words = vm_int(vm, blob.address + vm->at.blob_frame_words);
	blob.frame_bytes = words > 0 && words < MAX_FRAME_WORDS ? words * sizeof pc : 0;
	vm_text(vm, vm_word(vm, blob.address + vm->at.blob_name), blob.name, sizeof blob.name);
	blob.kind = strcmp(blob.name, "nmethod") == 0	       ? BLOB_COMPILED
		    : strcmp(blob.name, "native nmethod") == 0 ? BLOB_NATIVE_WRAPPER
		    : *blob.name			       ? BLOB_STUB
							       : BLOB_NONE;
	return blob;
}

bool is_deoptimizing(const struct vm *vm, const struct blob *blob, uint64_t pc)
{
	return pc == address_in(vm, blob->address, vm->at.code_deopt) ||
	       pc == address_in(vm, blob->address, vm->at.code_handle_deopt);
}

/* What the compiler wrote for the debugger and the deoptimizer. Places are sorted by their pc. */
struct description {
	uint64_t places, place_count, scopes, methods;
};

static struct description description_of(const struct vm *vm, uint64_t blob)
{
	const struct jvm_facts *at = &vm->at;
	struct description found;
	uint64_t places_end;
	if (vm->version >= 25) {
		uint64_t data = vm_word(vm, blob + at->code_immutable_data);
		found.places = data + vm_int(vm, blob + at->code_places);
		found.scopes = places_end = data + vm_int(vm, blob + at->code_scopes);
		found.methods = vm_word(vm, blob + at->blob_mutable_data) +
				vm_int(vm, blob + at->blob_relocation_size);
	} else {
		found.places = blob + vm_int(vm, blob + at->code_places);
		places_end = blob + vm_int(vm, blob + at->code_dependencies);
		found.scopes = vm_word(vm, blob + at->code_scopes);
		found.methods = blob + vm_int(vm, blob + at->code_metadata);
	}
	found.place_count = (uint32_t)(places_end - found.places) / (at->place_bytes ?: 1);
	return found;
}

static uint64_t pc_of_place(const struct vm *vm, const struct blob *blob,
			    const struct description *description, uint64_t place)
{
	return blob->code +
	       vm_int(vm, description->places + place * vm->at.place_bytes + vm->at.place_pc);
}

static uint64_t first_place_from(const struct vm *vm, const struct blob *blob,
				 const struct description *description, uint64_t pc)
{
	return search_first(i, description->place_count,
			    pc_of_place(vm, blob, description, i) >= pc);
}

bool is_described(const struct vm *vm, const struct blob *blob, uint64_t pc)
{
	struct description description = description_of(vm, blob->address);
	uint64_t place = first_place_from(vm, blob, &description, pc);
	return place < description.place_count && pc_of_place(vm, blob, &description, place) == pc;
}

/* Returns 0 if there is no such place, or if its scopes are not those of that method. */
static size_t read_scopes(const struct vm *vm, const struct description *description,
			  uint64_t place, uint64_t method, struct scope scopes[MAX_SCOPES])
{
	if (place >= description->place_count)
		return 0;
	uint32_t next =
		vm_int(vm, description->places + place * vm->at.place_bytes + vm->at.place_scope);
	size_t first = MAX_SCOPES;
	while (next && first) {
		uint64_t at = description->scopes + next;
		next = vm_packed(vm, &at);
		uint64_t number = vm_packed(vm, &at);
		int64_t index = (int64_t)vm_packed(vm, &at) - 1; /* -1 is the method's entry */
		scopes[--first] = (struct scope){ vm_word(vm, description->methods +
								      (number - 1) * sizeof method),
						  MAX(index, 0) };
	}
	size_t count = MAX_SCOPES - first;
	memmove(scopes, scopes + first, count * sizeof *scopes);
	return count && !next && scopes[0].method == method ? count : 0;
}

/* Leaves what both have. A method that is at two bytecodes has no known one, and no callee. */
static size_t keep_common(struct scope *scopes, size_t count, const struct scope *others,
			  size_t other_count)
{
	size_t common = 0;
	for (; common < MIN(count, other_count) && scopes[common].method == others[common].method;
	     common++) {
		if (scopes[common].index != others[common].index) {
			scopes[common].index = -1;
			return common + 1;
		}
	}
	return common;
}

/* "test eax, [register]", which loops have at their ends. Compilers describe where it begins. */
static bool is_poll(const struct vm *vm, uint64_t pc)
{
	pc += vm_number(vm, pc, 1) == 0x41;
	return (vm_short(vm, pc) & 0x38ff) == 0x85 && vm_number(vm, pc + 1, 1) < 0x80;
}

size_t find_scopes(const struct vm *vm, const struct blob *blob, uint64_t pc, bool is_caller,
		   struct scope scopes[MAX_SCOPES])
{
	uint64_t method = vm_word(vm, blob->address + vm->at.code_method);
	struct description description = description_of(vm, blob->address);
	/* A dense place describes the instructions that end at it. */
	uint64_t next =
		first_place_from(vm, blob, &description, pc + (vm->has_dense_places && !is_caller));
	uint64_t next_pc = pc_of_place(vm, blob, &description, next);
	size_t count = read_scopes(vm, &description, next, method, scopes);
	bool is_exact =
		vm->has_dense_places || (next_pc == pc && is_caller) ||
		/* the call itself */ (next_pc > pc && next_pc - pc <= 5 && !is_poll(vm, next_pc));
	if (count && !is_exact) {
		struct scope before[MAX_SCOPES];
		if (is_poll(vm, next_pc))
			scopes[count - 1].index = next_pc == pc ? scopes[count - 1].index : -1;
		else
			count = keep_common(
				scopes, count, before,
				read_scopes(vm, &description, next - 1, method, before));
	}
	if (!count)
		scopes[count++] = (struct scope){ method, -1 };
	return count;
}
