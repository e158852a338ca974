#include "runtimes/node/node.h"

#include <string.h>

#include "base/containers.h"

/*
 * V8 states some of its layout in constants named v8dbg_*, but fewer with each version. These are
 * the rest. They hold for a branch of V8, and each major version of Node stays on one.
 */
#define BEFORE_TRUSTED_SPACE .bytecode_positions = 32, .code_data = 16, .code_positions = 24
#define WITH_TRUSTED_SPACE .bytecode_positions = 24, .code_data = 8, .code_positions = 16
#define FIRST_DEOPT_DATA .deopt_literals = 2, .deopt_info = 6, .deopt_inlinings = 7
#define FIRST_INFO .info_scope = 16, .info_script = 32

static const struct {
	int major, minor;
	struct node_layout layout;
} versions[] = {
	{ 10,
	  2,
	  { BEFORE_TRUSTED_SPACE, FIRST_DEOPT_DATA, FIRST_INFO, .instructions_start = 128 } },
	{ 11,
	  3,
	  { BEFORE_TRUSTED_SPACE, FIRST_DEOPT_DATA, FIRST_INFO, .code_instructions = 32,
	    .code_flags = 48, .code_size = 56 } },
	{ 12, 4, { WITH_TRUSTED_SPACE, FIRST_DEOPT_DATA, FIRST_INFO, .code_instructions = 32 } },
	{ 13,
	  6,
	  { WITH_TRUSTED_SPACE, .deopt_literals = 3, .deopt_info = 7, .deopt_inlinings = 8,
	    .info_scope = 24, .info_script = 40, .code_instructions = 32 } },
};

/* Or `otherwise`. */
static int32_t read_constant(const struct exports *exports, const char *name, int32_t otherwise)
{
	uint64_t address = exports_find(exports, name);
	int32_t value;
	return address && exports_read(exports, address, &value, sizeof value) ? value : otherwise;
}

#define TYPE(class, constant) read_constant(exports, "v8dbg_type_" #class "__" #constant "_TYPE", 0)
#define TAKE_STATED(field, name)                                                                   \
	(layout->field = read_constant(exports, "v8dbg_" name, layout->field))

static bool take_stated_layout(const struct exports *exports, struct node_layout *layout)
{
	layout->types = (struct node_types){
		.function_info = TYPE(SharedFunctionInfo, SHARED_FUNCTION_INFO),
		.function_info_wrapper =
			TYPE(SharedFunctionInfoWrapper, SHARED_FUNCTION_INFO_WRAPPER),
		.scope = TYPE(ScopeInfo, SCOPE_INFO),
		.script = TYPE(Script, SCRIPT),
		.bytecode = TYPE(BytecodeArray, BYTECODE_ARRAY),
		.interpreter_data = TYPE(InterpreterData, INTERPRETER_DATA),
		.feedback = TYPE(FeedbackVector, FEEDBACK_VECTOR),
		.code = TYPE(Code, CODE),
		.instructions = TYPE(InstructionStream, INSTRUCTION_STREAM),
	};
	TAKE_STATED(closure_info, "class_JSFunction__shared__SharedFunctionInfo");
	TAKE_STATED(bytecode_start, "class_BytecodeArray__data__uintptr_t");
	TAKE_STATED(code_flags, "class_Code__flags__uint32_t");
	TAKE_STATED(code_size, "class_Code__instruction_size__int");
	TAKE_STATED(instructions_start, "class_InstructionStream__instruction_start__uintptr_t");
	TAKE_STATED(scope_locals, "scopeinfo_idx_first_vars");
	/* With compressed pointers, as in Electron, nothing is where it is here. */
	return read_constant(exports, "v8dbg_TaggedSize", 0) == sizeof(uint64_t) &&
	       layout->types.function_info && layout->types.code && layout->bytecode_start;
}

static void *read_section(int fd, const Elf64_Shdr *section)
{
	enum {
		MAX_SECTION_BYTES = 32 << 20
	};
	if (section->sh_size > MAX_SECTION_BYTES)
		return NULL;
	AUTO_FREE void *bytes = xrealloc(NULL, section->sh_size + 1);
	return pread(fd, bytes, section->sh_size, section->sh_offset) == (ssize_t)section->sh_size
		       ? TAKE(bytes)
		       : NULL;
}

/* From Node 24, these are not exported, so the whole symbol table is searched if there is one. */
static void find_roots(int fd, struct runtime_plan *plan)
{
	static const char *const names[] = {
		[NODE_COLLECTOR] = "_ZN2v88internal4Heap14CollectGarbageENS0_15AllocationSpaceENS0_"
				   "23GarbageCollectionReasonENS_15GCCallbackFlagsE",
		[NODE_BYTECODE_SIZES] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
	};
	Elf64_Ehdr header;
	Elf64_Shdr sections[64] = { 0 }, table = { 0 };
	if (pread(fd, &header, sizeof header, 0) != sizeof header ||
	    pread(fd, sections, MIN(header.e_shnum * sizeof table, sizeof sections),
		  header.e_shoff) < 0)
		return;
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (sections[i].sh_type == SHT_SYMTAB ||
		    (sections[i].sh_type == SHT_DYNSYM && !table.sh_type))
			table = sections[i];
	const Elf64_Shdr *strings = &sections[table.sh_link % COUNT_OF(sections)];
	AUTO_FREE Elf64_Sym *symbols = read_section(fd, &table);
	AUTO_FREE char *text = read_section(fd, strings);
	if (!symbols || !text)
		return;
	text[strings->sh_size] = 0;
	for (size_t i = 0; i < table.sh_size / sizeof *symbols; i++) {
		for (size_t root = 0; root < COUNT_OF(names); root++) {
			if (symbols[i].st_name >= strings->sh_size ||
			    strcmp(text + symbols[i].st_name, names[root]) != 0)
				continue;
			plan->roots[root] = symbols[i].st_value;
			plan->node.root_sizes[root] = symbols[i].st_size;
		}
	}
}

static bool detect(const struct exports *exports, struct runtime_image *image)
{
	image->code_address = exports_find(exports, "node_module_register");
	if (!image->code_address)
		return false;
	int major = read_constant(exports, "_ZN2v88internal7Version6major_E", 0);
	int minor = read_constant(exports, "_ZN2v88internal7Version6minor_E", 0);
	for (size_t i = 0; READS_RUNTIMES && i < COUNT_OF(versions); i++) {
		struct node_layout layout = versions[i].layout;
		if (versions[i].major != major || versions[i].minor != minor ||
		    !take_stated_layout(exports, &layout))
			continue;
		image->plan = (struct runtime_plan){ .kind = RUNTIME_NODE, .node = layout };
		find_roots(exports->fd, &image->plan);
		return true;
	}
	snprintf(image->refusal, sizeof image->refusal,
		 "This Node, with V8 %d.%d, has only native frames: dwell reads Node 18, 20, 22 "
		 "and 24, on x86-64 and without pointer compression.",
		 major, minor);
	return true;
}

/* Debian keeps its packages in the last two. */
static unsigned roles_of_file(const char *file, const char *own_package)
{
	(void)own_package;
	return fits_pattern("@(node:*|*/node_modules/*|/usr/share/nodejs/*|/usr/lib/*/nodejs/*)",
			    file)
		       ? ROLE_LIBRARY
		       : 0;
}

/* V8 itself, and the way from main() to a callback. What a script calls in Node or libuv stays. */
static bool is_machinery(const char *binary_path, const char *function)
{
	static const char *const patterns[] = {
		"@(Builtins_|v8::|heap::|PushAllRegisters)*",
		"@(_start|main)",
		"node::@(Start|NodeMainInstance|LoadEnvironment|SpinEventLoop|Realm::Execute)*",
		"node::*@(MakeCallback|InternalCallbackScope|BuiltinLoader::CompileAndCall)*",
	};
	if (fits_pattern("v8::internal::Json*", function))
		return false; /* the script asked for that work */
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fits_pattern(patterns[i], function))
			return true;
	const char *file = basename(binary_path);
	return strncmp(function, file, strlen(file)) == 0 && function[strlen(file)] == '+';
}

const struct runtime_type node_runtime = {
	.detect = detect,
	.roles_of_file = roles_of_file,
	.is_machinery = is_machinery,
	.expand = node_expand,
	.step = node_step,
	.is_planted = node_is_planted,
	.end_session = node_end_session,
};
