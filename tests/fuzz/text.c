/*
 * The parsers of text: options, event names and lists, templates, command lines, symbols, and the
 * kernel's files. An input is a letter that picks one of them, and then the text.
 */
#include <fcntl.h>
#include <locale.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <sys/mman.h>

#include "analysis/compare/run.h"
#include "base/clock.h"
#include "base/containers.h"
#include "base/shell.h"
#include "base/text.h"
#include "capture/counters/choose.h"
#include "capture/counters/event_list.h"
#include "cli/choices.h"
#include "cli/read/filter_options.h"
#include "experiment/template.h"
#include "recorder/secrets.h"
#include "symbols/worker/demangle.h"
#include "symbols/worker/kernel_symbols.h"
#include "target/cgroup_facts.h"
#include "target/load.h"
#include "target/proc.h"
#include "target/task.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The linker puts these in the way of dwell's calls. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __wrap_open(const char *path, int flags, ...), __real_open(const char *path, int flags, ...);
FILE *__wrap_fopen(const char *path, const char *mode);
FILE *__real_fopen(const char *path, const char *mode);
void __wrap_exit(int status), __real_exit(int status);
char *__wrap_nearest_event_name(const char *name), *__real_nearest_event_name(const char *name);

static const char *every_file; /* while it is set, whatever is opened is this */
static jmp_buf *after_exit;

int __wrap_open(const char *path, int flags, ...)
{
	return __real_open(every_file ?: path, flags, 0666);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	return __real_fopen(every_file ?: path, mode);
}

void __wrap_exit(int status)
{
	if (after_exit)
		longjmp(*after_exit, 1);
	__real_exit(status);
}

/* It takes as long as thousands of other inputs, so few names get it. */
char *__wrap_nearest_event_name(const char *name)
{
	return stbds_hash_string((char *)name, 0) % 1024 ? xstrdup("")
							 : __real_nearest_event_name(name);
}
/* NOLINTEND(bugprone-reserved-identifier) */

struct input {
	const char *text, *path; /* of a file with that text */
	char **lines;		 /* each in memory of its own, so that its end is guarded */
};

static void try_options(const struct input *input)
{
	uint64_t ns;
	error_destroy(parse_duration(input->text, &ns));

	/* A refusal exits, and so frees nothing. */
	static struct filter filter;
	filter = (struct filter){ 0 };
	jmp_buf refused;
	after_exit = &refused;
	FILE *errors = stderr;
	stderr = __real_fopen("/dev/null", "we");
	static char **words;
	arrput(words, "dwell");
	array_each(line, input->lines)
		arrput(words, *line);
	if (!setjmp(refused))
		argp_parse(&filter_argp, arrlen(words), words, ARGP_NO_HELP | ARGP_NO_EXIT, NULL,
			   &filter);
	if (!setjmp(refused))
		parse_amount("--size", input->text, true, 1, UINT64_C(1) << 50);
	array_clear(words);
	filter_deinit(&filter);
	fclose(stderr);
	stderr = errors;
	after_exit = NULL;
}

static void try_options_leaking(const struct input *input)
{
	__lsan_disable();
	try_options(input);
	__lsan_enable();
}

static void try_event_name(const struct input *input)
{
	AUTO(counter_plan_deinit) struct counter_plan plan = { 0 };
	error_destroy(plan_add_counter(&plan, input->text, DOMAIN_ALL, NULL));
}

static void try_event_list(const struct input *input)
{
	AUTO(counter_plan_deinit) struct counter_plan plan = { 0 };
	error_destroy(plan_add_event_list(&plan, input->path));
}

static void try_templates(const struct input *input)
{
	char **lines = input->lines;
	if (arrlen(lines) < 5)
		return;
	AUTO(parameters_cleanup) struct parameter *parameters = NULL;
	AUTO_ERROR struct error *error =
		parameters_add_list(&parameters, "mode", lines[0])
			?: parameters_add_range(&parameters, "n", lines[1], lines[2], lines[3]);
	if (error)
		return;
	AUTO_ARRAY char **warnings = NULL;
	error_destroy(check_templates((const char *const *)lines, parameters, &warnings));
	array_each(warning, warnings)
		free(*warning);
	struct setting setting = { parameters, parameters_count_cells(parameters) - 1 };
	free(setting_name(setting));
	free(expand_word(lines[4], setting));
	free(expand_script(input->text, setting));
}

static void try_command_line(const struct input *input)
{
	const char *const *words = (const char *const *)input->lines;
	struct dictionary dictionary;
	dictionary_init(&dictionary);
	add_redacted_words(&dictionary, words, arrlenu(input->lines), 0);
	dictionary_deinit(&dictionary);
	free(redact_options(input->text));
	free(redact_value(input->text));
	AUTO_FREE char *line = shell_join(words, arrlenu(input->lines));
	if (!shell_is_inert(line))
		abort();
	shell_is_inert(input->text);
}

static void try_name(const struct input *input)
{
	free(display_name(input->text));
	free(variable_display_name(input->text));
	free(without_identities(input->text));
	AUTO_FREE char *printable = text_printable(input->text);
	if (strpbrk(printable, "\033\r\n"))
		abort();
}

static void try_kernel_symbols(const struct input *input)
{
	struct kernel_symbols symbols;
	kernel_symbols_init(&symbols, open(input->path, O_RDONLY));
	array_each(function, symbols.functions) {
		kernel_tracing_role(kernel_function_name(&symbols, function));
		free(xstrdup(kernel_function_module(&symbols, function)));
	}
	kernel_symbols_deinit(&symbols);
}

static void on_mapping(void *context, const struct mapping *mapping)
{
	(void)context;
	free(xstrdup(mapping->path));
}

static void try_proc(const struct input *input)
{
	every_file = input->path;
	pid_t pid = getpid();
	struct task task = { .pid = pid, .tid = pid };
	task_read_schedstat(&task, &(struct schedstat){ 0 });
	task_read_stat(&task, &(struct task_stat){ 0 });
	task_read_syscall(&task, &(struct task_syscall){ 0 });
	proc_read_status(pid, &(struct proc_status){ 0 });
	free(proc_read_arguments(pid, &(size_t){ 0 }, &(bool){ 0 }));
	error_destroy(proc_each_mapping(pid, on_mapping, NULL));
	read_machine_times();

	AUTO(facts_deinit) struct facts facts = { 0 };
	AUTO(throttling_deinit) struct throttling throttling = { 0 };
	describe_machine(&facts);
	describe_process(&facts, pid, true);
	describe_cgroups_of(&facts, pid, &throttling);
	measure_throttling(&facts, &throttling);
	every_file = NULL;
}

static void (*const parsers[])(const struct input *) = {
	try_options_leaking, try_event_name, try_event_list,	 try_templates,
	try_command_line,    try_name,	     try_kernel_symbols, try_proc,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || (size_t)(data[0] - 'a') >= COUNT_OF(parsers))
		return -1;
	setlocale(LC_CTYPE, "C.UTF-8");
	AUTO_CLOSE int fd = memfd_create("text", 0);
	if (write(fd, data + 1, size - 1) < 0)
		abort();
	AUTO_FREE char *text = xstrndup((const char *)data + 1, size - 1);
	AUTO_FREE char *copy = xstrdup(text);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_ARRAY char **lines = NULL;
	for (char *rest = copy; rest;)
		arrput(lines, xstrdup(strsep(&rest, "\n")));
	parsers[data[0] - 'a'](&(struct input){ text, path, lines });
	array_each(line, lines)
		free(*line);
	return 0;
}
