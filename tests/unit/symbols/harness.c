#include "harness.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"

extern void *__libc_stack_end;

static uint32_t on_symbol(void *context, const struct symbol *symbol)
{
	struct harness *harness = context;
	struct symbol copy = *symbol;
	copy.function = xstrdup(symbol->function);
	copy.file = xstrdup(symbol->file);
	copy.module_path = xstrdup(symbol->module_path);
	copy.build_id = xstrdup(symbol->build_id);
	arrput(harness->symbols, copy);
	return arrlen(harness->symbols) - 1;
}

static char *join_names(struct harness *harness, const uint32_t *frames, size_t depth)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	fputc(';', out);
	for (size_t i = 0; i < depth; i++)
		fprintf(out, "%s;", harness->symbols[frames[i]].function);
	fclose(out);
	return text;
}

static void on_stack(void *context, const struct named_stack *stack)
{
	struct harness *harness = context;
	struct answer answer = { stack->end, join_names(harness, stack->user, stack->user_depth),
				 join_names(harness, stack->kernel, stack->kernel_depth), NULL };
	for (size_t i = 0; i < stack->user_depth; i++)
		arrput(answer.frames, stack->user[i]);
	arrput(harness->answers, answer);
}

static void on_note(void *context, const char *text)
{
	struct harness *harness = context;
	AUTO_FREE char *earlier = harness->notes;
	harness->notes = xasprintf("%s%s\n", earlier, text);
}

struct harness *harness_create(const char *program)
{
	unsetenv("DEBUGINFOD_URLS");
	struct harness *harness = xcalloc(1, sizeof *harness);
	harness->notes = xstrdup("");
	struct symbolizer_sink sink = { harness, on_symbol, on_stack, on_note, NULL };
	assert_ok(symbolizer_create(program, &sink, &harness->symbolizer));
	map_process(harness, getpid());
	return harness;
}

int harness_setup(void **state)
{
	*state = harness_create("/proc/self/exe");
	return 0;
}

int harness_teardown(void **state)
{
	struct harness *harness = *state;
	symbolizer_destroy(harness->symbolizer);
	array_each(symbol, harness->symbols) {
		free((char *)symbol->function);
		free((char *)symbol->file);
		free((char *)symbol->module_path);
		free((char *)symbol->build_id);
	}
	array_each(answer, harness->answers) {
		free(answer->user);
		free(answer->kernel);
		arrfree(answer->frames);
	}
	arrfree(harness->symbols);
	arrfree(harness->answers);
	free(harness->notes);
	free(harness);
	return 0;
}

void map_process(struct harness *harness, pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	assert_non_null(maps);
	for (char line[PATH_MAX + 128]; fgets(line, sizeof line, maps);) {
		struct mapping mapping = { 0 };
		char rights[5];
		unsigned major, minor;
		int path_at = 0;
		line[strcspn(line, "\n")] = '\0';
		sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		       &mapping.start, &mapping.end, rights, &mapping.file_offset, &major, &minor,
		       &mapping.inode, &path_at);
		mapping.device = makedev(major, minor);
		mapping.path = line + path_at;
		if (rights[2] == 'x')
			symbolizer_map(harness->symbolizer, pid, &mapping);
	}
}

void map_file(struct harness *harness, pid_t pid, const char *path, uint64_t address)
{
	struct stat status;
	assert_int_equal(stat(path, &status), 0);
	struct mapping mapping = { .start = address,
				   .end = address + MAX(status.st_size, 4096),
				   .device = status.st_dev,
				   .inode = status.st_ino,
				   .time_ns = monotonic_ns(),
				   .path = path };
	symbolizer_map(harness->symbolizer, pid, &mapping);
}

/* The worker is the child that leads a session. */
pid_t worker_pid(void)
{
	AUTO_CLOSEDIR DIR *processes = opendir("/proc");
	for (struct dirent *entry; processes && (entry = readdir(processes));) {
		AUTO_FREE char *path = xasprintf("/proc/%s/stat", entry->d_name);
		AUTO_FCLOSE FILE *file = fopen(path, "re");
		int pid, parent, session;
		if (file && fscanf(file, "%d %*s %*c %d %*d %d", &pid, &parent, &session) == 3 &&
		    parent == getpid() && session == pid)
			return pid;
	}
	fail_msg("there is no worker");
	abort();
}

/* A stack has the sanitizer's red zones in it. */
__attribute__((no_sanitize("address"))) struct stack_segment copy_segment(uint64_t start,
									  uint64_t end)
{
	uint8_t *bytes = xcalloc(end - start, 1);
	for (uint64_t i = 0; i < end - start; i++)
		bytes[i] = ((const volatile uint8_t *)start)[i];
	return (struct stack_segment){ start, end - start, bytes };
}

static uint64_t top_of_stack(uint64_t sp)
{
	AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "re");
	uint64_t start, end;
	while (maps && fscanf(maps, "%" SCNx64 "-%" SCNx64 "%*[^\n]", &start, &end) == 2)
		if (sp >= start && sp < end)
			return end;
	abort();
}

struct stack_copy copy_stack(const ucontext_t *context)
{
	static const int order[REGISTER_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						   REG_RDI, REG_RBP, REG_RSP, REG_R8,  REG_R9,
						   REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						   REG_R15, REG_RIP };
	struct stack_copy stack = { .known_registers = (1 << REGISTER_COUNT) - 1,
				    .initial_sp = (uint64_t)__libc_stack_end };
	for (int i = 0; i < REGISTER_COUNT; i++)
		stack.registers[i] = context->uc_mcontext.gregs[order[i]];
	uint64_t sp = stack.registers[REGISTER_SP];
	stack.segments[0] = copy_segment(sp - RED_ZONE_BYTES, top_of_stack(sp));
	return stack;
}

NOT_INLINED struct stack_copy capture_stack(void)
{
	ucontext_t context = { 0 };
	getcontext(&context);
	struct stack_copy stack = copy_stack(&context);
	STAY_ON_STACK();
	return stack;
}

struct stack_copy stack_at(uint64_t pc)
{
	return (struct stack_copy){ .registers = { [REGISTER_PC] = pc, [REGISTER_SP] = 0x1000 },
				    .known_registers = 1 << REGISTER_PC | 1 << REGISTER_SP };
}

void free_stack(struct stack_copy *stack)
{
	free((void *)stack->segments[0].bytes);
	free((void *)stack->segments[1].bytes);
}

struct answer drain(struct harness *harness)
{
	while (symbolizer_pending(harness->symbolizer)) {
		struct pollfd ready = symbolizer_pollfd(harness->symbolizer);
		poll(&ready, 1,
		     ready.fd < 0 ? 0 : 1000); /* there is none once the worker is given up */
		symbolizer_pump(harness->symbolizer);
	}
	if (!arrlen(harness->answers))
		abort();
	return arrlast(harness->answers);
}

struct answer ask(struct harness *harness, pid_t pid, struct stack_copy stack)
{
	assert_true(symbolizer_submit(harness->symbolizer, pid, &stack));
	free_stack(&stack);
	return drain(harness);
}
