#include "recorder/conditions.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/shell.h"
#include "target/proc.h"

#define MOST_FACTS 500 /* for a whole machine's libraries */
#define FIRST_LOOK_NS (50 * NS_PER_MS)

static struct dictionary *dictionary_of(const struct conditions *conditions)
{
	return &conditions->threads->journal->dictionary;
}

static void describe_command(struct conditions *conditions, words_id argv)
{
	AUTO_ARRAY const char **words = dictionary_list_words(dictionary_of(conditions), argv);
	AUTO_FREE char *line = shell_join(words, arrlenu(words));
	facts_set(&conditions->facts, "command", "%s", line);
}

static void describe_recorder(struct conditions *conditions, const struct chunk *chunk)
{
	static const char *const targets[] = { [TARGET_COMMAND] = "command",
					       [TARGET_PROCESSES] = "processes",
					       [TARGET_CGROUP] = "cgroup",
					       [TARGET_ALL] = "machine" };
	const struct capture_options *capture = &conditions->options->capture;
	struct facts *facts = &conditions->facts;
	facts_set(facts, "target", "%s", targets[capture->target]);
	if (capture->target == TARGET_COMMAND)
		describe_command(conditions, chunk->title);
	else if (conditions->pid)
		facts_lack(facts, "command", "/proc does not say");
	if (!capture->arguments)
		facts_set(facts, "arguments", "left out");
	facts_set(facts, "engine", "%s", dictionary_text(dictionary_of(conditions), chunk->engine));
	facts_set(facts, "frequency_hz", "%u", chunk->frequency_hz);
	facts_set(facts, "dwell", "%s", DWELL_VERSION);
}

/* The held command has yet to change its user. */
static void describe_account(struct conditions *conditions, const struct account *account)
{
	const char *const variables[][2] = { { "HOME", account->home },
					     { "USER", account->name },
					     { "LOGNAME", account->name } };
	describe_user(&conditions->facts, account->uid);
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		AUTO_FREE char *entry = xasprintf("%s=%s", variables[i][0], variables[i][1]);
		describe_variable(&conditions->variables, &conditions->policy, entry);
	}
}

static bool is_known(void *context, pid_t pid)
{
	const struct conditions *conditions = context;
	struct processes *processes = conditions->threads->processes;
	return pid == getpid() || pid == conditions->pid ||
	       pid == conditions->options->capture.own_child ||
	       pid == symbolizer_worker_pid(processes->symbolizer) ||
	       hmgeti(processes->by_pid, pid) >= 0;
}

static uint64_t own_cpu_ns(struct conditions *conditions)
{
	pid_t worker = symbolizer_worker_pid(conditions->threads->processes->symbolizer);
	uint64_t worker_ns = read_cpu_time_ns(worker);
	conditions->worker_ns = MAX(conditions->worker_ns, worker_ns);
	return read_cpu_time_ns(getpid()) + conditions->worker_ns;
}

static void describe_target(struct conditions *conditions)
{
	const struct capture_options *capture = &conditions->options->capture;
	struct facts *facts = &conditions->facts;
	pid_t pid = conditions->pid;
	if (capture->target == TARGET_CGROUP)
		describe_cgroup(facts, capture->cgroup_folder, &conditions->throttling);
	if (!pid)
		return;
	describe_process(facts, pid, capture->target == TARGET_COMMAND);
	describe_cgroups_of(facts, pid, &conditions->throttling);
	facts_lack(facts, "build", "no stack passed through the program, or it has no build id");
	conditions->session = (struct session_watch){ .session = getsid(pid),
						      .is_known = is_known,
						      .context = conditions };
	if (capture->target != TARGET_COMMAND) {
		describe_environment(&conditions->variables, &conditions->policy, pid);
		return;
	}
	for (char **entry = environ; *entry; entry++)
		describe_variable(&conditions->variables, &conditions->policy, *entry);
	if (conditions->options->account)
		describe_account(conditions, conditions->options->account);
}

void conditions_init(struct conditions *conditions, const struct recorder_options *options,
		     struct threads *threads, const struct chunk *chunk)
{
	const struct capture_options *capture = &options->capture;
	*conditions = (struct conditions){ .options = options,
					   .threads = threads,
					   .policy = { options->variables, capture->arguments,
						       options->whole_arguments },
					   .pid = capture->pid_count ? capture->pids[0] : 0 };
	describe_recorder(conditions, chunk);
	describe_target(conditions);
	describe_machine(&conditions->facts);
	conditions->own_start_ns = own_cpu_ns(conditions);
	conditions->start = read_machine_times();
	conditions_measure(conditions);
}

void conditions_deinit(struct conditions *conditions)
{
	facts_deinit(&conditions->facts);
	facts_deinit(&conditions->variables);
	throttling_deinit(&conditions->throttling);
	free(conditions->executable);
}

static void copy_facts(struct facts *into, const struct facts *from)
{
	for (ptrdiff_t i = 0; i < shlen(from->by_key); i++)
		facts_put(into, from->by_key[i].key, from->by_key[i].type, "%s",
			  from->by_key[i].text);
}

void conditions_exec_ended(struct conditions *conditions, pid_t pid)
{
	const struct capture_options *capture = &conditions->options->capture;
	if (capture->target != TARGET_COMMAND || pid != capture->pids[0] || !conditions->execs++)
		return;
	AUTO(facts_deinit) struct facts process = { 0 }, variables = { 0 };
	describe_process(&process, pid, true);
	describe_environment(&variables, &conditions->policy, pid);
	/* One that is exiting loses this link before its files and environment. */
	AUTO_FREE char *executable = proc_read_link(pid, "exe");
	if (!executable)
		return;
	copy_facts(&conditions->facts, &process);
	describe_cgroups_of(&conditions->facts, pid, &conditions->throttling);
	conditions->session.session = getsid(pid);
	conditions->session.most_busy = conditions->session.most_runnable = 0;
	for (ptrdiff_t i = 0; i < shlen(conditions->variables.by_key); i++) {
		const struct fact *old = &conditions->variables.by_key[i];
		if (!variables.by_key || shgeti(variables.by_key, old->key) < 0)
			facts_put(&variables, old->key, old->type, VARIABLE_UNSET);
	}
	copy_facts(&conditions->variables, &variables);
}

/* The process's entry may leave the dictionary once it has exited. */
static void note_program(struct conditions *conditions)
{
	const struct dictionary *dictionary = dictionary_of(conditions);
	for (size_t id = 1; id < dictionary_size(dictionary, TABLE_PROCESS); id++) {
		const struct process *process = &dictionary->processes[id];
		if (process->pid != (uint32_t)conditions->pid || !(process->flags & PROCESS_TARGET))
			continue;
		free(conditions->executable);
		conditions->executable = xstrdup(dictionary_text(dictionary, process->executable));
		if (conditions->options->capture.target == TARGET_PROCESSES && process->argv)
			describe_command(conditions, process->argv);
		return;
	}
}

/* The symbolizer has read the ids of the files that stacks pass through, without privileges. */
static void note_builds(struct conditions *conditions)
{
	const struct dictionary *dictionary = dictionary_of(conditions);
	struct facts *facts = &conditions->facts;
	conditions->modules_seen = dictionary_size(dictionary, TABLE_MODULE);
	note_program(conditions);
	for (size_t i = 1; i < conditions->modules_seen; i++) {
		const char *path = dictionary_text(dictionary, dictionary->modules[i].path);
		const char *id = dictionary_text(dictionary, dictionary->modules[i].build_id);
		if (*path != '/' || !*id)
			continue;
		AUTO_FREE char *key = xasprintf("build.%s", basename(path));
		const struct fact *known = shgetp_null(facts->by_key, key);
		if (conditions->executable && strcmp(path, conditions->executable) == 0)
			facts_set(facts, "build", "%s", id);
		else if (known && strcmp(known->text, id) != 0)
			facts_lack(facts, key, "several builds have that name");
		else if (shlen(facts->by_key) < MOST_FACTS)
			facts_set(facts, key, "%s", id);
	}
}

void conditions_look(struct conditions *conditions, uint64_t now_ns)
{
	if (conditions->pid && now_ns > conditions->start.at_ns + FIRST_LOOK_NS)
		session_watch_look(&conditions->session, now_ns);
}

void conditions_measure(struct conditions *conditions)
{
	struct facts *facts = &conditions->facts;
	struct machine_times now = read_machine_times();
	if (conditions->pid)
		measure_session(facts, &conditions->session);
	if (conditions->options->capture.target != TARGET_ALL) {
		measure_throttling(facts, &conditions->throttling);
		measure_other_load(facts, conditions->start, now,
				   conditions->threads->running_ns + own_cpu_ns(conditions) -
					   conditions->own_start_ns);
	}
	measure_steal(facts, conditions->start, now);
}

static void write_facts(struct journal *journal, struct facts *facts, enum condition_choice choice)
{
	for (ptrdiff_t i = 0; i < shlen(facts->by_key); i++) {
		struct fact *fact = &facts->by_key[i];
		if (!fact->is_news && choice != CONDITIONS_ALL &&
		    !(choice == CONDITIONS_FINAL && fact->type == FACT_MEASURED))
			continue;
		fact->is_news = false;
		string_id text = dictionary_add_string(&journal->dictionary, fact->text);
		struct condition condition = {
			.key = dictionary_add_string(&journal->dictionary, fact->key),
			.value = fact->type == FACT_UNAVAILABLE ? 0 : text,
			.unavailable = fact->type == FACT_UNAVAILABLE ? text : 0,
			.flags = (fact->type == FACT_MEASURED ? CONDITION_MEASURED : 0) |
				 (fact->type == FACT_IDENTITY ? CONDITION_IDENTITY : 0),
			.thousandths = llround(fact->amount * 1e3),
			.step_thousandths = llround(fact->step * 1e3),
		};
		writer_add(journal->writer,
			   &(struct event){ .type = EVENT_CONDITION, .condition = condition });
	}
}

void conditions_write(struct conditions *conditions, enum condition_choice choice)
{
	if (choice != CONDITIONS_CHANGED ||
	    conditions->modules_seen != dictionary_size(dictionary_of(conditions), TABLE_MODULE))
		note_builds(conditions);
	write_facts(conditions->threads->journal, &conditions->facts, choice);
	write_facts(conditions->threads->journal, &conditions->variables, choice);
}
