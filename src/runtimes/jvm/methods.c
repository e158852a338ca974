#include "runtimes/jvm/methods.h"

#include <fnmatch.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/containers.h"

enum {
	MAX_METHODS_BYTES = 32 << 20,
	MAX_LINES = 1 << 16,
	HAS_LINE_TABLE = 1,
	LONG_LINE_ENTRY = 0xff,
};

/* The JDK, and what often starts a program that is not its own. */
static bool is_well_known(const char *name)
{
	return fnmatch("@(java|javax|jakarta|jdk|sun|com/sun|kotlin|kotlinx|scala|groovy|clojure|"
		       "akka|reactor|okhttp3|okio|junit|ch/qos|"
		       "com/@(google|fasterxml|zaxxer|mysql)|"
		       "io/@(netty|grpc|vertx|quarkus|micronaut|undertow|micrometer|opentelemetry)|"
		       "org/@(apache|eclipse|springframework|codehaus|gradle|hibernate|jboss|junit|"
		       "glassfish|slf4j|postgresql|xml|w3c))/*",
		       name, FNM_EXTMATCH) == 0;
}

static void replace_all(char *text, char old, char new)
{
	for (; (text = strchr(text, old)); text++)
		*text = new;
}

char *java_main_package(const char *command)
{
	char *name = xstrndup(command, strcspn(command, " "));
	const char *module_end = strrchr(name, '/');
	if (module_end)
		memmove(name, module_end + 1, strlen(module_end));
	if (fnmatch("*.[jwe]ar", name, 0) == 0)
		*name = 0;
	replace_all(name, '.', '/');
	char *end = strrchr(name, '/'), *first = strchr(name, '/');
	/* A vendor's first two words cover its program's other packages too. */
	if (end != first && !is_well_known(name))
		end = strchr(first + 1, '/');
	*(end ? end + 1 : name) = 0;
	return name;
}

bool is_users_class(const char *name, const char *main_package)
{
	if (strstr(name, "$$Lambda"))
		return false;
	if (*main_package && strncmp(name, main_package, strlen(main_package)) == 0)
		return true;
	bool is_launched_by_other = !*main_package || is_well_known(main_package);
	return !strchr(name, '/') || (is_launched_by_other && !is_well_known(name));
}

static bool read_symbol(const struct vm *vm, uint64_t symbol, char text[MAX_JAVA_NAME_BYTES])
{
	size_t size = vm_short(vm, symbol + vm->at.symbol_length);
	size = MIN(size, (size_t)MAX_JAVA_NAME_BYTES - 1);
	text[size] = 0;
	if (!size || !session_recall(vm->session, text, size, symbol + vm->at.symbol_text))
		return false;
	for (size_t i = 0; i < size; i++)
		if ((uint8_t)text[i] < ' ')
			return false;
	return true;
}

/* A hidden class's name ends in its address, and a lambda's in a count, which differ by run. */
static void make_readable(char *class_name)
{
	char *address = strstr(class_name, "+0x"), *lambda = strstr(class_name, "$$Lambda$");
	if (address)
		*address = 0;
	if (lambda)
		lambda[strlen("$$Lambda")] = 0;
	replace_all(class_name, '/', '.');
}

bool java_class_name(const struct vm *vm, uint64_t address, char name[MAX_JAVA_NAME_BYTES])
{
	if (!read_symbol(vm, vm_word(vm, address + vm->at.class_name), name))
		return false;
	make_readable(name);
	return true;
}

static const char *keep_text(struct java_methods *methods, const char *text)
{
	if (!methods->texts)
		sh_new_arena(methods->texts);
	if (shgeti(methods->texts, text) < 0) {
		typeof(*methods->texts) entry = { (char *)text };
		shputs(methods->texts, entry);
		methods->bytes += strlen(text) + sizeof entry;
	}
	return shgetp(methods->texts, text)->key;
}

static struct runtime_call make_call(struct java_methods *methods, const char *function,
				     const char *file, unsigned roles)
{
	uint64_t code =
		XXH3_64bits_withSeed(function, strlen(function), XXH3_64bits(file, strlen(file)));
	return (struct runtime_call){ .code = code | 1,
				      .function = keep_text(methods, function),
				      .file = keep_text(methods, file),
				      .roles = roles };
}

struct runtime_call java_stub_call(struct java_methods *methods, const char *name, unsigned roles)
{
	AUTO_FREE char *function = xasprintf("[%s]", name);
	return make_call(methods, function, "", roles);
}

static void read_lines(const struct vm *vm, struct java_method *method)
{
	if (!(vm_short(vm, method->body + vm->at.body_flags) & HAS_LINE_TABLE))
		return;
	uint64_t at = method->code + method->code_size;
	uint64_t end = method->body + vm_int(vm, method->body + vm->at.body_words) * sizeof end;
	struct java_line entry = { 0 };
	for (uint8_t byte;
	     at < end && arrlen(method->lines) < MAX_LINES && (byte = vm_number(vm, at++, 1));) {
		bool is_long = byte == LONG_LINE_ENTRY;
		entry.index += is_long ? from_zigzag(vm_packed(vm, &at)) : byte >> 3;
		entry.line += is_long ? from_zigzag(vm_packed(vm, &at)) : byte & 7;
		arrput(method->lines, entry);
	}
}

static uint64_t pool_entry(const struct vm *vm, uint64_t pool, uint16_t index)
{
	return index ? vm_word(vm, pool + vm->at.pool_bytes + index * sizeof pool) : 0;
}

static bool describe(struct java_methods *methods, const struct vm *vm, uint64_t pool,
		     struct java_method *method)
{
	char class_name[MAX_JAVA_NAME_BYTES], name[MAX_JAVA_NAME_BYTES], text[MAX_JAVA_NAME_BYTES];
	if (!read_symbol(vm, method->class_name, class_name) ||
	    !read_symbol(vm, method->name, name))
		return false;
	if (!methods->main_package)
		methods->main_package = java_main_package(
			vm_text(vm, vm_word(vm, vm->at.command), text, sizeof text));
	unsigned roles = is_users_class(class_name, methods->main_package) ? 0 : ROLE_LIBRARY;
	int folder_length = basename(class_name) - class_name;
	AUTO_FREE char *file =
		read_symbol(vm, pool_entry(vm, pool, vm_short(vm, pool + vm->at.pool_file)), text)
			? xasprintf("%.*s%s", folder_length, class_name, text)
			: xstrdup("");
	make_readable(class_name);
	AUTO_FREE char *function = xasprintf("%s.%s", class_name, name);
	method->call = make_call(methods, function, file, roles);
	method->code = method->body + vm->at.body_bytes;
	method->code_size = vm_short(vm, method->body + vm->at.body_code_size);
	read_lines(vm, method);
	methods->bytes += sizeof *method + arrlenu(method->lines) * sizeof *method->lines;
	return true;
}

const struct java_method *java_method_at(struct java_methods *methods, const struct vm *vm,
					 uint64_t address)
{
	const struct jvm_facts *at = &vm->at;
	struct java_method now = { .key = address };
	now.body = address % sizeof address ? 0 : vm_word(vm, address + at->method_body);
	uint64_t pool = now.body ? vm_word(vm, now.body + at->body_pool) : 0;
	if (pool) {
		now.class_name = vm_word(vm, vm_word(vm, pool + at->pool_class) + at->class_name);
		now.name = pool_entry(vm, pool, vm_short(vm, now.body + at->body_name));
	}
	struct java_method *known = hmgetp_null(methods->by_address, address);
	bool is_same = known && known->body == now.body && known->class_name == now.class_name &&
		       known->name == now.name;
	if (is_same)
		return known;
	if (!pool || !describe(methods, vm, pool, &now))
		return NULL;
	if (known)
		arrfree(known->lines);
	hmputs(methods->by_address, now);
	return hmgetp(methods->by_address, address);
}

/* The table is in no order. As in the VM, the first entry for the very bytecode wins. */
struct runtime_call java_call_of(const struct java_method *method, int64_t index)
{
	struct runtime_call call = method->call;
	int64_t best = 0;
	for (size_t i = 0; index >= 0 && i < arrlenu(method->lines); i++) {
		const struct java_line *entry = &method->lines[i];
		if (entry->index > index || entry->index < best)
			continue;
		best = entry->index;
		call.line = entry->line;
		if (best == index)
			break;
	}
	return call;
}

void java_methods_deinit(struct java_methods *methods)
{
	map_each(method, methods->by_address)
		arrfree(method->lines);
	hmfree(methods->by_address);
	shfree(methods->texts);
	free(methods->main_package);
	*methods = (struct java_methods){ 0 };
}

void java_methods_trim(struct java_methods *methods)
{
	if (methods->bytes > MAX_METHODS_BYTES)
		java_methods_deinit(methods);
}
