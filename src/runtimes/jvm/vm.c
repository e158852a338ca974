#include "runtimes/jvm/vm.h"

#include <fnmatch.h>
#include <stddef.h>
#include <stdio.h>

#include "base/containers.h"

enum {
	MAX_TABLE_ROWS = 4096,
	MAX_NAME_BYTES = 64,
};

/* These two have been laid out so since Java 6. */
struct stated_field {
	uint64_t type, name, type_of_field;
	int32_t is_static;
	uint64_t offset, address;
};

struct stated_type {
	uint64_t name, superclass;
	int32_t traits[3];
	uint64_t size;
};

static const struct fact {
	size_t member;
	const char *type, *field;
	unsigned since, until;
} facts[] = {
#define AS_ROW(name, ...) { offsetof(struct jvm_facts, name), __VA_ARGS__ },
	JVM_FACTS(AS_ROW)
};

char *vm_text(const struct vm *vm, uint64_t address, char *to, size_t room)
{
	size_t size = MIN(room - 1, 4096 - address % 4096);
	if (!session_recall(vm->session, to, size, address))
		size = 0;
	else if (!memchr(to, 0, size) &&
		 session_recall(vm->session, to + size, room - 1 - size, address + size))
		size = room - 1;
	to[size] = 0;
	return to;
}

/* This is Pack200's UNSIGNED5. From Java 20, no byte of it is zero. */
uint32_t vm_packed(const struct vm *vm, uint64_t *address)
{
	uint32_t sum = 0, excluded = vm->version >= 20;
	for (int i = 0; i < 5; i++) {
		uint32_t byte = vm_number(vm, (*address)++, 1);
		sum += (byte - MIN(byte, excluded)) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

static void learn(struct vm *vm, bool *known, const char *type, const char *field, uint64_t value)
{
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		if (fnmatch(facts[i].field, field, FNM_EXTMATCH) == 0 &&
		    fnmatch(facts[i].type, type, FNM_EXTMATCH) == 0) {
			memcpy((char *)&vm->at + facts[i].member, &value, sizeof value);
			known[i] = true;
		}
	}
}

static void read_tables(struct vm *vm, bool *known)
{
	const uint64_t *roots = vm->session->plan.roots;
	uint64_t fields = vm_word(vm, roots[JVM_FIELD_TABLE]);
	uint64_t types = vm_word(vm, roots[JVM_TYPE_TABLE]);
	char type_name[MAX_NAME_BYTES], name[MAX_NAME_BYTES];
	struct stated_field field;
	for (size_t i = 0;
	     i < MAX_TABLE_ROWS &&
	     session_recall(vm->session, &field, sizeof field, fields + i * sizeof field) &&
	     field.type;
	     i++)
		learn(vm, known, vm_text(vm, field.type, type_name, sizeof type_name),
		      vm_text(vm, field.name, name, sizeof name),
		      field.is_static ? field.address : field.offset);
	struct stated_type type;
	for (size_t i = 0;
	     i < MAX_TABLE_ROWS &&
	     session_recall(vm->session, &type, sizeof type, types + i * sizeof type) && type.name;
	     i++)
		learn(vm, known, vm_text(vm, type.name, type_name, sizeof type_name), "",
		      type.size);
}

static bool is_understood(struct vm *vm)
{
	bool known[COUNT_OF(facts)] = { 0 };
	read_tables(vm, known);
	vm->version = vm_int(vm, vm->at.major_version);
	bool has_all = vm->version == 17 || vm->version == 21 || vm->version == 25;
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		has_all &= known[i] || vm->version < facts[i].since || vm->version > facts[i].until;
	return has_all;
}

static void read_flags(struct vm *vm)
{
	uint64_t flags = vm_word(vm, vm->at.flags), count = vm_word(vm, vm->at.flag_count);
	for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_TABLE_ROWS); i++) {
		uint64_t flag = flags + i * vm->at.flag_bytes;
		char name[MAX_NAME_BYTES];
		vm_text(vm, vm_word(vm, flag + vm->at.flag_name), name, sizeof name);
		bool *setting = strcmp(name, "DebugNonSafepoints") == 0 ? &vm->has_dense_places
				: strcmp(name, "UseCompressedOops") == 0
					? &vm->has_narrow_references
					: NULL;
		if (setting)
			*setting = vm_number(vm, vm_word(vm, flag + vm->at.flag_address), 1);
	}
}

static void read_heaps(struct vm *vm)
{
	const struct jvm_facts *at = &vm->at;
	uint64_t array = vm_word(vm, at->heaps), data = vm_word(vm, array + at->array_data);
	vm->heap_count = MIN((uint32_t)vm_int(vm, array + at->array_length), COUNT_OF(vm->heaps));
	for (size_t i = 0; i < vm->heap_count; i++) {
		uint64_t heap = vm_word(vm, data + i * sizeof heap);
		vm->heaps[i] = (struct code_heap){
			.start = vm_word(vm, heap + at->heap_memory + at->space_start),
			.end = vm_word(vm, heap + at->heap_memory + at->space_end),
			.map = vm_word(vm, heap + at->heap_map + at->space_start),
			.shift = vm_int(vm, heap + at->heap_shift) & 31,
		};
	}
}

void vm_find_interpreter(struct vm *vm)
{
	uint64_t queue = vm_word(vm, vm->at.interpreter);
	uint32_t size = queue ? vm_int(vm, queue + vm->at.queue_size) : 0;
	if (!size)
		return;
	vm->interpreter_start = vm->interpreter_start ?: vm_word(vm, queue + vm->at.queue_start);
	vm->interpreter_size = size;
}

enum vm_readiness vm_load(struct vm *vm)
{
	struct runtime_session *session = vm->session;
	if (!vm->version && !is_understood(vm)) {
		if (!session->has_ended)
			snprintf(session->note, sizeof session->note, "%s%.0u " JVM_REFUSAL,
				 vm->version ? "HotSpot " : "This JVM", vm->version);
		return VM_REFUSED;
	}
	vm_find_interpreter(vm);
	vm->call_stub_return = vm_word(vm, vm->at.call_stub_return);
	if (!vm->interpreter_start || !vm->call_stub_return)
		return VM_STARTING;
	read_heaps(vm);
	read_flags(vm);
	return VM_READY;
}
