#include "runtimes/jvm/objects.h"

#include "base/containers.h"

/* With compressed class pointers, and no compact headers. Otherwise, no class is ever found. */
enum {
	FIRST_FIELD = 12,
	ARRAY_LENGTH = 12,
	ARRAY_DATA = 16,
	STRING_CODER = 16,
	STRING_BYTES = 32,
	THREAD_BYTES = 104,
	MARK_OF_MONITOR = 2,
};

static bool read_class_name(const struct vm *vm, uint64_t object, char name[MAX_JAVA_NAME_BYTES])
{
	uint64_t narrow = (uint32_t)vm_int(vm, object + vm->at.object_class);
	return narrow && java_class_name(vm,
					 vm_word(vm, vm->at.class_base) +
						 (narrow << (vm_int(vm, vm->at.class_shift) & 31)),
					 name);
}

/* A monitor has a handle of its object, whose first word points back. */
bool find_monitor(const struct vm *vm, uint64_t address, char class_name[MAX_JAVA_NAME_BYTES])
{
	uint64_t handle =
		address % sizeof address ? 0 : vm_word(vm, address + vm->at.monitor_object);
	uint64_t object = handle ? vm_word(vm, handle) : 0;
	return object && vm_word(vm, object) == (address | MARK_OF_MONITOR) &&
	       read_class_name(vm, object, class_name);
}

static uint64_t read_reference(const struct vm *vm, uint64_t address)
{
	if (!vm->has_narrow_references)
		return address % sizeof address ? 0 : vm_word(vm, address);
	uint64_t narrow = (uint32_t)vm_int(vm, address);
	return narrow ? vm_word(vm, vm->at.reference_base) +
				(narrow << (vm_int(vm, vm->at.reference_shift) & 31))
		      : 0;
}

/* The first object of that class to which a field refers; or 0. */
static uint64_t find_field(const struct vm *vm, uint64_t object, size_t size, const char *wanted)
{
	for (size_t offset = FIRST_FIELD; object && offset < size; offset += sizeof(uint32_t)) {
		uint64_t value = read_reference(vm, object + offset);
		char name[MAX_JAVA_NAME_BYTES];
		if (value && read_class_name(vm, value, name) && strcmp(name, wanted) == 0)
			return value;
	}
	return 0;
}

bool read_thread_name(const struct vm *vm, uint64_t thread, char name[MAX_SESSION_TEXT_BYTES])
{
	uint64_t object = vm_word(vm, vm_word(vm, thread + vm->at.thread_object));
	uint64_t string = find_field(vm, object, THREAD_BYTES, "java.lang.String");
	uint64_t bytes = find_field(vm, string, STRING_BYTES, "[B");
	if (!bytes || vm_number(vm, string + STRING_CODER, 1))
		return false;
	size_t length = MIN((uint32_t)vm_int(vm, bytes + ARRAY_LENGTH), 100U);
	for (size_t i = 0; i < length; i++) {
		uint8_t letter = vm_number(vm, bytes + ARRAY_DATA + i, 1);
		if (!letter)
			return false;
		if (letter >= 0x80)
			*name++ = (char)(0xc0 | letter >> 6);
		*name++ = (char)(letter < 0x80 ? letter : 0x80 | (letter & 0x3f));
	}
	*name = 0;
	return length;
}
