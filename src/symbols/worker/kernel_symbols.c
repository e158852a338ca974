#include "symbols/worker/kernel_symbols.h"

#include <string.h>

#include "base/containers.h"

enum {
	READ_BYTES = 64 << 10,
	/* kallsyms has no sizes, and code that is loaded later lands in the gaps. */
	MAX_FUNCTION_BYTES = 64 << 10,
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint8_t *read_text_file(int fd)
{
	uint8_t *text = NULL;
	size_t size = 0;
	for (ssize_t got = 1; got > 0; size += MAX(got, 0)) {
		arrsetlen(text, size + READ_BYTES);
		got = read(fd, text + size, READ_BYTES);
	}
	text[size] = '\0';
	return text;
}

/* "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". */
static void add_line(struct kernel_symbols *symbols, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (!address || strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
		return;
	char *name = rest + 3;
	if (starts_with(name, "__pfx_")) /* the padding before a function */
		return;
	name[strcspn(name, "\t")] = '\0';
	bool is_end = strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
	struct range function = { address, address + (is_end ? 0 : MAX_FUNCTION_BYTES),
				  (uint8_t *)name - symbols->text };
	arrput(symbols->functions, function);
}

void kernel_symbols_init(struct kernel_symbols *symbols, int kallsyms)
{
	*symbols = (struct kernel_symbols){ .text = read_text_file(kallsyms) };
	cleanup_close(&kallsyms);
	for (char *rest = (char *)symbols->text, *line; (line = strsep(&rest, "\n"));)
		add_line(symbols, line);
	ranges_sort(symbols->functions);

	/* Of several names for an address, the kernel lists the best first. */
	size_t kept = 0;
	array_each(function, symbols->functions)
		if (!kept || function->start != symbols->functions[kept - 1].start)
			symbols->functions[kept++] = *function;
	arrsetlen(symbols->functions, kept);
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	arrfree(symbols->text);
	arrfree(symbols->functions);
}

const char *kernel_function_name(const struct kernel_symbols *symbols, const struct range *function)
{
	return (const char *)symbols->text + function->value;
}

const char *kernel_function_module(const struct kernel_symbols *symbols,
				   const struct range *function)
{
	const char *name = kernel_function_name(symbols, function);
	const char *next = name + strlen(name) + 1;
	return *next == '[' ? next : "[kernel]";
}

enum tracing_role kernel_tracing_role(const char *name)
{
	static const struct {
		const char *prefix;
		enum tracing_role role;
	} roles[] = {
		{ "bpf_trace_run", TRACING_HOOK },
		{ "__bpf_trace_", TRACING_HOOK },
		{ "__traceiter_", TRACING_HOOK },
		{ "trace_call_bpf", TRACING_HOOK },
		{ "kprobe_perf_func", TRACING_HOOK },
		{ "kprobe_dispatcher", TRACING_HOOK },
		{ "kprobe_ftrace_handler", TRACING_HOOK },
		{ "kprobe_int3_handler", TRACING_HOOK },
		{ "bpf_prog_", TRACING_GLUE },
		{ "bpf_get_stack", TRACING_GLUE },
		{ "aggr_pre_handler", TRACING_GLUE },
		{ "opt_pre_handler", TRACING_GLUE },
		{ "optimized_callback", TRACING_GLUE },
		{ "kprobe_optinsn_page", TRACING_GLUE },
		{ "arch_ftrace_ops_", TRACING_GLUE },
		{ "ftrace_", TRACING_GLUE },
		{ "__trace_sched_exit", TRACING_GLUE },
	};
	for (size_t i = 0; i < COUNT_OF(roles); i++)
		if (starts_with(name, roles[i].prefix))
			return roles[i].role;
	return TRACING_NONE;
}
