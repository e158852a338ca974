#include "capture/engines.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "capture/bpf/bpf_engine.h"
#include "capture/polling/polling_engine.h"

/* The best first. */
static const struct engine_type *const types[] = { &bpf_engine_type, &perf_engine_type,
						   &proc_engine_type };

static void note_limits(const struct engine *engine, const struct capture_sink *sink,
			bool fell_back)
{
	if (!engine->blind_spots)
		return;
	const char *way_out = !fell_back  ? ""
			      : geteuid() ? " For more, use sudo, or see 'dwell doctor'."
					  : " For more, see 'dwell doctor'.";
	AUTO_FREE char *text =
		xasprintf("The %s engine %s.%s", engine->type->name, engine->blind_spots, way_out);
	sink->note(sink->context, text);
}

/* Other reasons to pass over an engine are a matter of rights, which note_limits() covers. */
static void note_danger(const struct error *error, const struct capture_sink *sink)
{
	if (error->errnum != EDEADLK)
		return;
	AUTO_FREE char *text = xasprintf("%.*s, so the bpf engine is not used.",
					 (int)strcspn(error->message, "\n"), error->message);
	sink->note(sink->context, text);
}

/* What one engine was refused, the next may get in another way. */
static void forget_refusals(struct counter_plan *plan)
{
	if (plan)
		array_each(event, plan->events)
			free(TAKE(event->refusal));
}

static struct error *unknown_engine(const char *name)
{
	AUTO_FREE char *choices = xstrdup("auto");
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		AUTO_FREE char *before = choices;
		choices = xasprintf("%s%s%s", before, i + 1 < COUNT_OF(types) ? ", " : " and ",
				    types[i]->name);
	}
	return error_new("'%s' is not an engine\nThe choices are %s.", name, choices);
}

struct error *engine_check_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (strcmp(name, types[i]->name) == 0)
			return NULL;
	return strcmp(name, "auto") == 0 ? NULL : unknown_engine(name);
}

struct error *engine_create(const char *name, const struct capture_options *options,
			    const struct capture_sink *sink, struct engine **result)
{
	bool is_auto = strcmp(name, "auto") == 0;
	struct error *error = unknown_engine(name);
	for (size_t i = 0; error && i < COUNT_OF(types); i++) {
		if (!is_auto && strcmp(name, types[i]->name) != 0)
			continue;
		note_danger(error, sink);
		error_destroy(error);
		forget_refusals(options->counters);
		error = types[i]->create(options, sink, result);
	}
	if (!error)
		note_limits(*result, sink, is_auto);
	return error;
}
