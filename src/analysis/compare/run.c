#include "analysis/compare/run.h"

#include <math.h>
#include <string.h>

#include "analysis/compare/bystanders.h"
#include "analysis/requests/traffic.h"
#include "base/containers.h"

struct measuring {
	struct run *run;
	const struct profile *profile;
	struct place {
		struct place_key {
			uint16_t measure;
			uint8_t state, kind_or_gap;
			uint32_t what; /* a frame_id or string_id */
			frame_id anchor, callee;
		} key;
	} * places; /* stb_ds map, in step with the measurements */
};

const char *run_keep(struct run *run, const char *text)
{
	if (shgeti(run->texts, text) < 0)
		shputs(run->texts, (struct run_text){ (char *)text });
	return run->texts[shgeti(run->texts, text)].key;
}

static const char *keep_freeing(struct run *run, char *text)
{
	AUTO_FREE char *owned = text;
	return run_keep(run, owned);
}

/* The length of the number, address or hash that starts here; or 0. */
static size_t identity_length(const char *at)
{
	const char *hex = "0123456789abcdefABCDEF";
	size_t digits = strspn(at, "0123456789"), long_hex = strspn(at, hex);
	if (strncmp(at, "0x", 2) == 0)
		return 2 + strspn(at + 2, hex);
	size_t address = *at == '[' ? strspn(at + 1, "0123456789abcdef:.") : 0;
	if (address && at[address + 1] == ']' && memchr(at, ':', address + 1))
		return address + 2;
	return long_hex >= 8 && strcspn(at, "0123456789") < long_hex ? long_hex : digits;
}

char *without_identities(const char *object)
{
	char *copy = xstrdup(object), *out = copy;
	for (const char *at = object; *at;) {
		size_t length = identity_length(at);
		/* The parts of 10.0.0.7 make one star. */
		bool goes_on = length && out - copy > 1 && strncmp(out - 2, "*.", 2) == 0;
		if (goes_on)
			out--;
		else
			*out++ = length ? '*' : *at;
		at += length ?: 1;
	}
	*out = '\0';
	return copy;
}

/* Finds or adds. A new one has no name. */
static struct measurement *find(struct measuring *measuring, struct place_key key)
{
	if (hmgeti(measuring->places, key) < 0) {
		hmputs(measuring->places, (struct place){ key });
		arrput(measuring->run->measurements, ((struct measurement){ .measure = key.measure,
									    .state = key.state,
									    .build = "",
									    .vague_name = "",
									    .callee = "",
									    .module = "",
									    .location = "" }));
	}
	return &measuring->run->measurements[hmgeti(measuring->places, key)];
}

static struct measurement *total_of(struct measuring *measuring, enum measure measure,
				    enum thread_state state)
{
	struct measurement *total =
		find(measuring, (struct place_key){ .measure = measure, .state = state });
	total->name = "";
	return total;
}

static const char *frame_name(const struct dictionary *dictionary, frame_id id)
{
	return dictionary_text(dictionary, dictionary->frames[id].function);
}

/* As for a wait, whatever the state: the program's own function, and not a library's. */
static struct site blamed_site(const struct profile *profile, const struct share *share)
{
	return sites_find(&profile->sites, share->situation.user_stack, STATE_BLOCKED);
}

char *blamed_function(const struct profile *profile, const struct share *share)
{
	if (share->gap)
		return function_name(profile->dictionary, share->gap);
	frame_id host = blamed_site(profile, share).host;
	return xstrdup(host ? frame_name(profile->dictionary, host) : "[kernel]");
}

static void describe_function(struct measuring *measuring, struct measurement *measurement,
			      struct site site)
{
	struct run *run = measuring->run;
	const struct dictionary *dictionary = measuring->profile->dictionary;
	const struct frame *frame = &dictionary->frames[site.host];
	const char *file = dictionary_text(dictionary, frame->file);
	measurement->callee = run_keep(run, frame_name(dictionary, site.callee));
	module_id innermost = dictionary->frames[site.callee ?: site.host].module;
	measurement->module = run_keep(
		run, basename(dictionary_text(dictionary, dictionary->modules[innermost].path)));
	if (*file)
		measurement->location =
			keep_freeing(run, xasprintf("%s:%u", basename(file), frame->line));
	if (!(frame->flags & FRAME_UNNAMED))
		return;
	const struct module *module = &dictionary->modules[frame->module];
	AUTO_FREE char *program =
		without_identities(basename(dictionary_text(dictionary, module->path)));
	measurement->build = run_keep(run, dictionary_text(dictionary, module->build_id));
	measurement->vague_name =
		keep_freeing(run, site.anchor ? xasprintf("%s+? under %s", program,
							  frame_name(dictionary, site.anchor))
					      : xasprintf("%s+?", program));
}

static struct measurement *find_function(struct measuring *measuring, enum measure measure,
					 const struct share *share)
{
	struct site site = blamed_site(measuring->profile, share);
	enum thread_state state = measure == MEASURE_FUNCTION ? share->situation.state : 0;
	struct measurement *measurement =
		find(measuring, (struct place_key){ measure, state, share->gap, site.host,
						    site.anchor, site.callee });
	if (measurement->name)
		return measurement;
	measurement->is_gap = share->gap;
	measurement->name =
		keep_freeing(measuring->run, blamed_function(measuring->profile, share));
	if (!share->gap)
		describe_function(measuring, measurement, site);
	return measurement;
}

static struct measurement *find_object(struct measuring *measuring,
				       const struct situation *situation)
{
	struct measurement *object =
		find(measuring, (struct place_key){ .measure = MEASURE_OBJECT,
						    .state = STATE_BLOCKED,
						    .kind_or_gap = situation->kind,
						    .what = situation->object });
	const char *name = dictionary_text(measuring->profile->dictionary, situation->object);
	object->kind = situation->kind;
	object->name = object->name ?: keep_freeing(measuring->run, without_identities(name));
	return object;
}

static void add_time(struct measurement *measurement, const struct share *share, bool is_idle)
{
	measurement->value += share->ns;
	measurement->idle_ns += is_idle ? share->ns : 0;
}

/*
 * A thread's switches are counted, and its samples say where they arose. Each blocked wait is one.
 * It is followed by a runnable one, and the runnable ones beyond those are preemptions.
 */
static void place_switches(struct measuring *measuring, const struct thread_profile *thread)
{
	struct waits {
		size_t key; /* an index of the measurements */
		double of_state[STATE_COUNT];
	} *places = NULL;
	for (size_t i = 0; i < thread->share_count; i++) {
		const struct share *share = &thread->shares[i];
		if (share->waits <= 0)
			continue;
		const struct measurement *found =
			find_function(measuring, MEASURE_FUNCTION_SWITCHES, share);
		size_t index = found - measuring->run->measurements;
		if (hmgeti(places, index) < 0)
			hmputs(places, (struct waits){ .key = index });
		hmgetp(places, index)->of_state[share->situation.state] += share->waits;
	}
	double blocks = 0, preemptions = 0;
	map_each(place, places) {
		double *waits = place->of_state;
		waits[STATE_RUNNABLE] = fmax(waits[STATE_RUNNABLE] - waits[STATE_BLOCKED], 0);
		blocks += waits[STATE_BLOCKED];
		preemptions += waits[STATE_RUNNABLE];
	}
	double voluntary = thread->switches - thread->preemptions;
	map_each(place, places)
		measuring->run->measurements[place->key].value +=
			(blocks ? voluntary * place->of_state[STATE_BLOCKED] / blocks : 0) +
			(preemptions ? thread->preemptions * place->of_state[STATE_RUNNABLE] /
					       preemptions
				     : 0);
	hmfree(places);
	find_function(measuring, MEASURE_FUNCTION_SWITCHES, &(struct share){ .gap = GAP_UNSAMPLED })
		->value += (blocks ? 0 : voluntary) + (preemptions ? 0 : thread->preemptions);
}

static void add_threads(struct measuring *measuring, const bool *is_idle)
{
	const struct profile *profile = measuring->profile;
	array_each(share, profile->shares) {
		bool idles = is_idle[share - profile->shares];
		add_time(total_of(measuring, MEASURE_STATE, share->situation.state), share, idles);
		add_time(find_function(measuring, MEASURE_FUNCTION, share), share, idles);
		if (share->situation.object)
			add_time(find_object(measuring, &share->situation), share, idles);
	}
	if (!filter_takes_all_states(profile->filter))
		return; /* switches cannot be split so */
	array_each(thread, profile->threads) {
		total_of(measuring, MEASURE_SWITCHES, 0)->value += thread->switches;
		total_of(measuring, MEASURE_PREEMPTIONS, 0)->value += thread->preemptions;
		place_switches(measuring, thread);
	}
}

static void add_counters(struct measuring *measuring)
{
	const struct profile *profile = measuring->profile;
	array_each(counter, profile->recording->counters) {
		counter_id id = counter - profile->recording->counters;
		struct amount amount = counts_get(profile_counts(profile), SCOPE_ALL, id);
		struct measurement *measurement =
			find(measuring, (struct place_key){ .measure = MEASURE_COUNTER,
							    .what = counter->name });
		const char *suffix =
			(const char *[]){ "", " (user)", " (kernel)" }[counter->domain];
		measurement->name = keep_freeing(
			measuring->run,
			xasprintf("%s%s", counter_name(profile->recording, id), suffix));
		measurement->value = amount_is_known(amount) ? amount.value : NAN;
	}
}

static void add_service(struct measuring *measuring, const struct service *service)
{
	const double values[] = {
		[MEASURE_ANSWERED] = service->count,
		[MEASURE_UNANSWERED] = service->unanswered,
		[MEASURE_MEDIAN] = service->count ? service_percentile_ns(service, 0.5) : NAN,
		[MEASURE_P99] = service->count ? service_percentile_ns(service, 0.99) : NAN,
	};
	bool is_call = service->type == SERVICE_CALLS;
	const char *address = dictionary_text(measuring->profile->dictionary, service->name);
	for (enum measure measure = MEASURE_ANSWERED; measure <= MEASURE_P99; measure++) {
		struct measurement *measurement =
			find(measuring, (struct place_key){ .measure = measure,
							    .kind_or_gap = is_call,
							    .what = service->name });
		measurement->name = run_keep(measuring->run, address);
		measurement->is_call = is_call;
		measurement->value = values[measure];
	}
}

static struct error *add_services(struct measuring *measuring)
{
	if (!run_has(measuring->run, HAS_REQUESTS))
		return NULL;
	AUTO(traffic_deinit) struct traffic traffic;
	TRY(traffic_init(&traffic, measuring->profile));
	array_each(service, traffic.services)
		if (service->type != SERVICE_STRETCHES && service->count + service->unanswered > 0)
			add_service(measuring, service);
	return NULL;
}

static void add_conditions(struct run *run, const struct recording *recording)
{
	const struct dictionary *dictionary = &recording->dictionary;
	map_each(condition, recording->conditions) {
		const char *value = run_keep(run, dictionary_text(dictionary, condition->value));
		if (strcmp(value, VARIABLE_UNSET) == 0)
			continue;
		arrput(run->conditions,
		       ((struct run_condition){
			       .key = run_keep(run, dictionary_text(dictionary, condition->key)),
			       .value = condition->unavailable ? NULL : value,
			       .flags = condition->flags,
			       .amount = condition->thousandths / 1e3,
			       .step = condition->step_thousandths / 1e3 }));
	}
}

struct error *run_init(struct run *run, const char *path, const struct profile *profile)
{
	*run = (struct run){ .path = xstrdup(path),
			     .elapsed_ns = profile_duration_ns(profile),
			     .capabilities = profile->recording->capabilities };
	sh_new_arena(run->texts);
	/* The first release declared no capabilities, and later builds had its number at first. */
	const struct chunk *chunk = &profile->recording->first_chunk;
	if (chunk->capabilities || !run_has(run, HAS_SAMPLES))
		run->recorder = run_keep(run, dictionary_text(profile->dictionary, chunk->version));
	AUTO_FREE bool *is_idle = NULL;
	TRY(find_bystanders(profile, &is_idle));

	struct measuring measuring = { .run = run, .profile = profile };
	total_of(&measuring, MEASURE_ELAPSED, 0)->value = run->elapsed_ns;
	for (int state = 0; state < STATE_COUNT; state++)
		if (mask_takes(profile->filter->states, state))
			total_of(&measuring, MEASURE_STATE, state);
	add_threads(&measuring, is_idle);
	add_counters(&measuring);
	add_conditions(run, profile->recording);
	struct error *error = add_services(&measuring);
	hmfree(measuring.places);
	return error;
}

void run_deinit(struct run *run)
{
	free(run->path);
	arrfree(run->measurements);
	arrfree(run->conditions);
	shfree(run->texts);
}
