/* The names and lines of Java methods, and whose code they are. */
#pragma once
#include "runtimes/jvm/vm.h"

enum {
	MAX_JAVA_NAME_BYTES = 512
};

struct java_method {
	uint64_t key; /* the address of its Method */
	/* An unloaded class's memory is used again, so these are checked at each use. */
	uint64_t body, class_name, name;
	uint64_t code, code_size; /* of its bytecode */
	struct runtime_call call; /* with no line */
	struct java_line {
		uint32_t index, line;
	} * lines; /* an array */
};

/* A zeroed one is empty. */
struct java_methods {
	struct java_method *by_address;
	struct {
		char *key;
	} * texts;
	size_t bytes;
	char *main_package; /* with slashes, and a last one; NULL until it is needed */
};

void java_methods_deinit(struct java_methods *methods);
/* Call it between stacks. It ends the life of all strings, if they have grown too many. */
void java_methods_trim(struct java_methods *methods);

/* NULL if there is no method at that address. The result lasts until the next call. */
const struct java_method *java_method_at(struct java_methods *methods, const struct vm *vm,
					 uint64_t address);
/* `index` is that of a bytecode, or negative if that is not known. */
struct runtime_call java_call_of(const struct java_method *method, int64_t index);
/* A call that stands for code of the VM's own. */
struct runtime_call java_stub_call(struct java_methods *methods, const char *name, unsigned roles);

/* As in Java source: "java.util.Map$Entry". Returns false if there is no class at that address. */
bool java_class_name(const struct vm *vm, uint64_t address, char name[MAX_JAVA_NAME_BYTES]);

/* From the launcher's command; "" if that does not tell. Free it. */
char *java_main_package(const char *command);
/* Both have slashes. */
bool is_users_class(const char *name, const char *main_package);
