#include "scripted/machine.h"

#include <string.h>

#include "base/containers.h"
#include "capture/engines.h"
#include "recording/successor.h"
#include "runtimes/python/python.h"
#include "scripted/scripted.h"
#include "symbols/symbolizer.h"
#include "target/machine.h"

#define NOON_NS (1767268800 * NS_PER_S)
#define KERNEL_SUFFIX "_[k]"
#define TRUNCATED "[truncated]"

/* CMakeLists.txt reads these names. A stand-in has the real function's type. */
#define STAND_IN(name) typeof(name) scripted_##name __asm__("__wrap_" #name)
#define REAL(name) typeof(name) real_##name __asm__("__real_" #name)

STAND_IN(monotonic_ns);
STAND_IN(realtime_ns);
STAND_IN(read_steal_ns);
STAND_IN(read_machine_identity);
STAND_IN(successor_is_ready);
STAND_IN(engine_create);
STAND_IN(symbolizer_create);
STAND_IN(symbolizer_submit);
STAND_IN(symbolizer_pending);
STAND_IN(symbolizer_pump);
STAND_IN(symbolizer_pollfd);
REAL(symbolizer_create);

/* These would look at the real machine. Each returns nothing, and here does nothing. */
#define LEFT_OUT(name)                                                                             \
	void scripted_##name(void) __asm__("__wrap_" #name);                                       \
	void scripted_##name(void)                                                                 \
	{                                                                                          \
	}

LEFT_OUT(conditions_init)
LEFT_OUT(conditions_look)
LEFT_OUT(conditions_measure)
LEFT_OUT(conditions_write)
LEFT_OUT(conditions_exec_ended)
LEFT_OUT(inspect_processes)
LEFT_OUT(symbolizer_expect_kernel_frames)
LEFT_OUT(symbolizer_identify)
LEFT_OUT(symbolizer_map)

static struct machine {
	const struct script *script;
	const struct engine_type *engine;
	uint64_t now_ns;
	struct symbolizer_sink names;
	struct scripted_stack *pending; /* stb_ds array */
} machine;

void machine_start(const struct script *script, const struct engine_type *engine)
{
	machine =
		(struct machine){ .script = script, .engine = engine, .now_ns = SCRIPTED_START_NS };
}

void machine_stop(void)
{
	arrfree(machine.pending);
	machine.script = NULL;
}

const struct script *machine_script(void)
{
	return machine.script;
}

void machine_set_time(uint64_t time_ns)
{
	machine.now_ns = time_ns;
}

uint64_t scripted_monotonic_ns(void)
{
	return machine.now_ns;
}

uint64_t scripted_realtime_ns(void)
{
	uint64_t day_ns = machine.script ? machine.script->day_ns : 0;
	return NOON_NS + day_ns + machine.now_ns - SCRIPTED_START_NS;
}

uint64_t scripted_read_steal_ns(void)
{
	return 0;
}

void scripted_read_machine_identity(struct machine_identity *identity)
{
	snprintf(identity->host, sizeof identity->host, "%s", machine.script->host);
	snprintf(identity->boot, sizeof identity->boot, "%s at %ju", machine.script->host,
		 (uintmax_t)machine.script->day_ns);
}

/* No time passes here while a file is copied, so the recorder waits for the copy. */
bool scripted_successor_is_ready(const struct successor *successor __attribute__((unused)))
{
	return true;
}

struct error *scripted_engine_create(const char *name __attribute__((unused)),
				     const struct capture_options *options,
				     const struct capture_sink *sink, struct engine **result)
{
	return machine.engine->create(options, sink, result);
}

/* The real one still tracks the processes, but its worker is never asked for anything. */
struct error *scripted_symbolizer_create(const char *program __attribute__((unused)),
					 const struct symbolizer_sink *sink,
					 struct symbolizer **result)
{
	machine.names = *sink;
	return real_symbolizer_create("/bin/true", sink, result);
}

bool scripted_symbolizer_submit(struct symbolizer *symbolizer __attribute__((unused)),
				pid_t pid __attribute__((unused)), const struct stack_copy *stack)
{
	arrput(machine.pending, *(const struct scripted_stack *)stack->segments[0].bytes);
	return true;
}

size_t scripted_symbolizer_pending(const struct symbolizer *symbolizer __attribute__((unused)))
{
	return arrlenu(machine.pending);
}

struct pollfd scripted_symbolizer_pollfd(const struct symbolizer *symbolizer
					 __attribute__((unused)))
{
	return (struct pollfd){ .fd = -1 };
}

/* `text` is FUNCTION[@FILE:LINE]. */
static uint32_t add_frame(char *text, enum symbol_type type, const char *module)
{
	struct symbol symbol = { .type = type, .module_path = module, .build_id = "" };
	symbol.function = strsep(&text, "@");
	symbol.file = strsep(&text, ":") ?: "";
	symbol.line = strtoul(text ?: "0", NULL, 10);
	if (strstr(symbol.file, ".py") || strstr(symbol.file, "<frozen")) {
		symbol.type = SYMBOL_INTERPRETED;
		symbol.roles = python_runtime.roles_of_file(symbol.file, NULL);
	} else if (strcmp(symbol.function, "[gc]") == 0) {
		symbol = (struct symbol){ SYMBOL_INTERPRETED,
					  "[garbage collection]",
					  "",
					  .module_path = "",
					  .build_id = "",
					  .roles = ROLE_LIBRARY | ROLE_COLLECTOR };
	} else if (python_runtime.is_machinery("", symbol.function)) {
		symbol.roles = ROLE_MACHINERY;
	}
	return machine.names.symbol(machine.names.context, &symbol);
}

static void name_stack(const struct scripted_stack *stack)
{
	AUTO_FREE char *copy = xstrdup(stack->frames);
	AUTO_ARRAY uint32_t *user = NULL;
	AUTO_ARRAY uint32_t *kernel = NULL;
	enum stack_end end = STACK_WHOLE;
	for (char *rest = copy, *frame; (frame = strsep(&rest, ";")) && *frame;) {
		char *suffix = strstr(frame, KERNEL_SUFFIX);
		if (suffix) {
			*suffix = '\0';
			arrput(kernel, add_frame(frame, SYMBOL_KERNEL, "[kernel]"));
		} else if (strcmp(frame, TRUNCATED) == 0) {
			end = STACK_OVER_LIMIT;
		} else {
			arrput(user, add_frame(frame, SYMBOL_NATIVE, stack->program));
		}
	}
	machine.names.stack(machine.names.context,
			    &(struct named_stack){ .end = end,
						   .user = user,
						   .kernel = kernel,
						   .user_depth = arrlenu(user),
						   .kernel_depth = arrlenu(kernel),
						   .data_name = stack->variable });
}

void scripted_symbolizer_pump(struct symbolizer *symbolizer __attribute__((unused)))
{
	array_each(stack, machine.pending)
		name_stack(stack);
	array_clear(machine.pending);
}
