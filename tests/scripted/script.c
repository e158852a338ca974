#include "scripted/script.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"
#include "recording/events.h"

struct line {
	char **words;	/* stb_ds array, from the verb on */
	char **options; /* stb_ds array of those not yet taken */
};

struct parser {
	struct script *script;
	size_t repeated_from, repeated_messages_from;
	unsigned long repeats; /* 0 outside a `repeat` */
};

/* What the kernel shows of each kind of wait. The recorder works the kind out again. */
static const struct wait_facts facts_by_kind[KIND_COUNT] = {
	[KIND_OTHER] = { .system_call = UNKNOWN_SYSTEM_CALL },
	[KIND_NETWORK] = { SYS_recvfrom, .file = { .type = FILE_SOCKET, .family = AF_UNIX } },
	[KIND_DISK] = { SYS_fsync, .file.type = FILE_STORED },
	[KIND_LOCK] = { SYS_futex, .arguments = { 0x1000, FUTEX_LOCK_PI } },
	[KIND_CONDITION] = { SYS_futex, .arguments = { 0x2000, FUTEX_WAIT_BITSET } },
	[KIND_PIPE] = { SYS_read, .file.type = FILE_PIPE },
	[KIND_POLL] = { .system_call = SYS_epoll_pwait },
	[KIND_SLEEP] = { .system_call = SYS_nanosleep },
	[KIND_CHILD] = { .system_call = SYS_wait4 },
	[KIND_PAGE_FAULT] = { NO_SYSTEM_CALL, .file.type = FILE_STORED },
	[KIND_TERMINAL] = { SYS_read, .file.type = FILE_TERMINAL },
	[KIND_STOPPED] = { UNKNOWN_SYSTEM_CALL, .kernel_state = TASK_STOPPED },
};

static char *unescape(char *word)
{
	char *to = word;
	for (const char *from = word; *from; from++) {
		bool is_escape = *from == '%' && isxdigit(from[1]) && isxdigit(from[2]);
		*to++ = is_escape ? strtoul((char[]){ from[1], from[2], 0 }, NULL, 16)
				  : (size_t)*from;
		from += is_escape ? 2 : 0;
	}
	*to = '\0';
	return word;
}

/* NULL if it is not given. */
static char *take_option(struct line *line, const char *name)
{
	size_t length = strlen(name);
	for (size_t i = 0; i < arrlenu(line->options); i++) {
		char *option = line->options[i];
		if (strncmp(option, name, length) == 0 && option[length] == '=') {
			arrdel(line->options, i);
			return unescape(option + length + 1);
		}
	}
	return NULL;
}

static uint32_t take_number(struct line *line, const char *name, uint32_t otherwise)
{
	const char *text = take_option(line, name);
	return text ? strtoul(text, NULL, 10) : otherwise;
}

static struct error *take_time(struct line *line, const char *name, uint64_t *time_ns)
{
	const char *text = take_option(line, name);
	return text ? parse_duration(text, time_ns) : NULL;
}

static struct error *parse_recording(struct parser *parser, struct line *line)
{
	struct script *script = parser->script;
	script->engine = take_option(line, "engine") ?: script->engine;
	script->host = take_option(line, "host") ?: script->host;
	script->has_timeline = strcmp(take_option(line, "timeline") ?: "", "off") != 0;
	script->is_attached = take_option(line, "attached");
	script->exit_status = take_number(line, "status", 0);
	TRY(take_time(line, "period", &script->period_ns));
	TRY(take_time(line, "cut", &script->cut_ns));
	TRY(take_time(line, "keep", &script->keep_ns));
	TRY(take_time(line, "day", &script->day_ns));
	return script->period_ns ? NULL : error_new("the period is 0");
}

static struct error *parse_process(struct parser *parser, struct line *line)
{
	struct scripted_process process = { .pid = strtoul(line->words[1], NULL, 10),
					    .ppid = take_number(line, "parent", 0) };
	for (size_t i = 2; i < arrlenu(line->words); i++)
		arrput(process.argv, line->words[i]);
	arrput(parser->script->processes, process);
	return NULL;
}

static struct error *parse_thread(struct parser *parser, struct line *line)
{
	struct script *script = parser->script;
	if (!script->processes || parser->repeats)
		return error_new("a thread comes after its process, and outside any `repeat`");
	struct scripted_thread thread = { .tid = strtoul(line->words[1], NULL, 10),
					  .starter_tid = take_number(line, "by", 0),
					  .process = arrlenu(script->processes) - 1,
					  .name = line->words[2] };
	TRY(take_time(line, "at", &thread.start_ns));
	arrput(script->threads, thread);
	return NULL;
}

static struct error *parse_object(struct scripted_step *step, char *object)
{
	const char *name = strsep(&object, ":");
	enum wait_kind kind = KIND_OTHER;
	while (strcmp(wait_kind_name(kind), name) != 0)
		if (++kind == KIND_COUNT)
			return error_new("'%s' is no kind of wait", name);
	if (kind == KIND_GC || kind == KIND_MEMORY)
		return error_new("only its frames make a wait '%s'", name);
	step->facts = facts_by_kind[kind];
	struct waited_file *file = &step->facts.file;
	if (object && kind == KIND_NETWORK && strchr(object, ':')) {
		file->family = AF_INET;
		file->protocol = IPPROTO_TCP;
		if (inet_pton(AF_INET, strsep(&object, ":"), file->peer_address) != 1)
			return error_new("the peer is not IPV4:PORT");
		file->peer_port = strtoul(object, NULL, 10);
	} else if (object && kind == KIND_SLEEP && strcmp(object, "deadline") == 0) {
		step->facts =
			(struct wait_facts){ SYS_clock_nanosleep, .arguments[1] = TIMER_ABSTIME };
	} else if (object && file->type) {
		snprintf(file->path, sizeof file->path, "%s", object);
	} else {
		step->variable = object;
	}
	return NULL;
}

static struct error *parse_waker(struct scripted_step *step, char *text)
{
	if (isdigit(*text)) {
		step->waker_type = WAKER_THREAD;
		step->waker_tid = strtoul(strsep(&text, ":"), NULL, 10);
		step->waker_stack = text;
		return NULL;
	}
	while (strcmp(waker_type_name(step->waker_type), text) != 0)
		if (++step->waker_type == WAKER_TYPE_COUNT)
			return error_new("'%s' is no waker", text);
	return NULL;
}

static struct error *take_counts(struct script *script, struct line *line,
				 struct scripted_step *step)
{
	while (arrlen(line->options) && strncmp(line->options[0], "count:", 6) == 0) {
		char *value = line->options[0] + 6;
		const char *name = strsep(&value, "=");
		size_t index = 0;
		while (index < arrlenu(script->counters) &&
		       strcmp(script->counters[index], name) != 0)
			index++;
		if (index == MAX_KERNEL_EVENTS)
			return error_new("there are too many counters");
		if (index == arrlenu(script->counters))
			arrput(script->counters, name);
		step->counts[index] = strtoull(value, NULL, 10);
		arrdel(line->options, 0);
	}
	return NULL;
}

static void take_socket_facts(struct line *line, struct wait_facts *facts)
{
	const char *side = take_option(line, "side") ?: "";
	const char *awaits = take_option(line, "awaits");
	facts->file.is_listening = strcmp(side, "listener") == 0;
	facts->file.side = strcmp(side, "inbound") == 0	   ? SIDE_ACCEPTED
			   : strcmp(side, "outbound") == 0 ? SIDE_OPENED
							   : SIDE_UNKNOWN;
	facts->process_awaits_reply = awaits;
	facts->thread_awaits_reply = awaits && strcmp(awaits, "thread") == 0;
}

static struct error *parse_step(struct parser *parser, struct line *line, enum thread_state state)
{
	struct scripted_step step = { .state = state, .stack = line->words[2] };
	if (!parser->script->threads)
		return error_new("a step comes after its thread");
	TRY(parse_duration(line->words[1], &step.length_ns));
	if (state == STATE_RUNNING) {
		step.cpu = take_number(line, "cpu", 0);
		step.is_untraced = strcmp(take_option(line, "traced") ?: "", "no") == 0;
		TRY(take_counts(parser->script, line, &step));
	} else {
		TRY(parse_waker(&step, take_option(line, "by") ?: (char[]){ "" }));
	}
	if (state == STATE_BLOCKED) {
		TRY(parse_object(&step, take_option(line, "on") ?: (char[]){ "other" }));
		take_socket_facts(line, &step.facts);
	}
	arrput(arrlast(parser->script->threads).steps, step);
	return NULL;
}

static struct error *parse_run(struct parser *parser, struct line *line)
{
	return parse_step(parser, line, STATE_RUNNING);
}

static struct error *parse_ready(struct parser *parser, struct line *line)
{
	return parse_step(parser, line, STATE_RUNNABLE);
}

static struct error *parse_wait(struct parser *parser, struct line *line)
{
	return parse_step(parser, line, STATE_BLOCKED);
}

static struct error *parse_message(struct parser *parser, struct line *line)
{
	if (!parser->script->threads)
		return error_new("a message comes after its thread");
	struct scripted_thread *thread = &arrlast(parser->script->threads);
	const char *verb = line->words[0];
	struct scripted_message message = {
		.steps_before = arrlenu(thread->steps),
		.is_call = strcmp(verb, "call") == 0 || strcmp(verb, "result") == 0,
		.is_answer = arrlen(line->words) == 1,
		.is_out_of_turn = take_option(line, "turn"),
		.address = arrlast(line->words),
		.connection = take_number(line, "conn", thread->tid),
		.parent_connection = take_number(line, "for", thread->tid),
		.weight = take_number(line, "weight", 1),
	};
	TRY(take_time(line, "queued", &message.queued_ns));
	arrput(thread->messages, message);
	return NULL;
}

static struct error *parse_repeat(struct parser *parser, struct line *line)
{
	if (!parser->script->threads || parser->repeats)
		return error_new("`repeat` comes after a thread, and is not nested");
	parser->repeated_from = arrlenu(arrlast(parser->script->threads).steps);
	parser->repeated_messages_from = arrlenu(arrlast(parser->script->threads).messages);
	parser->repeats = strtoul(line->words[1], NULL, 10);
	return NULL;
}

static struct error *parse_end(struct parser *parser, struct line *line __attribute__((unused)))
{
	if (!parser->repeats)
		return error_new("`end` has no `repeat` of 1 or more");
	struct scripted_thread *thread = &arrlast(parser->script->threads);
	size_t messages_end = arrlenu(thread->messages);
	for (size_t end = arrlenu(thread->steps); --parser->repeats;) {
		for (size_t i = parser->repeated_messages_from; i < messages_end; i++) {
			struct scripted_message message = thread->messages[i];
			message.steps_before += arrlenu(thread->steps) - parser->repeated_from;
			arrput(thread->messages, message);
		}
		for (size_t i = parser->repeated_from; i < end; i++) {
			struct scripted_step step = thread->steps[i];
			arrput(thread->steps, step);
		}
	}
	return NULL;
}

static const struct verb {
	const char *name;
	size_t least_words, most_words;
	struct error *(*parse)(struct parser *parser, struct line *line);
} verbs[] = {
	{ "recording", 0, 0, parse_recording }, { "process", 2, SIZE_MAX, parse_process },
	{ "thread", 2, 2, parse_thread },	{ "run", 2, 2, parse_run },
	{ "ready", 2, 2, parse_ready },		{ "wait", 2, 2, parse_wait },
	{ "repeat", 1, 1, parse_repeat },	{ "end", 0, 0, parse_end },
	{ "request", 1, 1, parse_message },	{ "reply", 0, 0, parse_message },
	{ "call", 1, 1, parse_message },	{ "result", 0, 0, parse_message },
};

static void line_deinit(struct line *line)
{
	arrfree(line->words);
	arrfree(line->options);
}

static struct error *parse_line(struct parser *parser, char *text)
{
	AUTO(line_deinit) struct line line = { 0 };
	for (char *word; (word = strsep(&text, " \t")) && *word != '#';) {
		if (strchr(word, '='))
			arrput(line.options, word);
		else if (*word)
			arrput(line.words, unescape(word));
	}
	if (!line.words)
		return line.options ? error_new("it has no verb") : NULL;
	for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
		size_t words = arrlenu(line.words) - 1;
		if (strcmp(verb->name, line.words[0]) != 0)
			continue;
		if (words < verb->least_words || words > verb->most_words)
			return error_new("`%s` takes %zu words", verb->name, verb->least_words);
		TRY(verb->parse(parser, &line));
		return arrlen(line.options) ? error_new("'%s' has no place here", line.options[0])
					    : NULL;
	}
	return error_new("'%s' is no verb", line.words[0]);
}

struct error *script_parse(struct script *script, const char *text)
{
	*script = (struct script){ .text = xstrdup(text),
				   .engine = "bpf",
				   .host = "box",
				   .period_ns = NS_PER_MS,
				   .has_timeline = true };
	struct parser parser = { .script = script };
	char *rest = script->text;
	for (unsigned number = 1; rest; number++) {
		AUTO_ERROR struct error *error = parse_line(&parser, strsep(&rest, "\n"));
		if (error)
			return error_new("line %u: %s", number, error->message);
	}
	array_each(thread, script->threads)
		if (!thread->steps)
			return error_new("thread %u has no steps", thread->tid);
	if (parser.repeats)
		return error_new("`repeat` has no `end`");
	return script->threads ? NULL : error_new("the script has no thread");
}

void script_deinit(struct script *script)
{
	array_each(process, script->processes)
		arrfree(process->argv);
	array_each(thread, script->threads) {
		arrfree(thread->steps);
		arrfree(thread->messages);
	}
	arrfree(script->processes);
	arrfree(script->threads);
	arrfree(script->counters);
	free(script->text);
}
