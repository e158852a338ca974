#include "capture/counters/choose.h"

#include <string.h>

#include "base/containers.h"
#include "capture/counters/catalog.h"
#include "capture/counters/trial.h"

#define LONGEST_NAME 400
/* That of the highest -F. The kernel would go down to 10 µs, on every CPU of the machine. */
#define SHORTEST_CLOCK_PERIOD_NS 50000

static const char *const suffixes[DOMAIN_COUNT] = { "", ":u", ":k" };

/* Cuts :u, :k and :uk out of the name, and tells whether there was one. */
static bool take_domain(char *name, enum count_domain *domain)
{
	bool user = false, kernel = false;
	for (char *part = name; (part = strchr(part, ':'));) {
		size_t length = strcspn(part + 1, ":");
		if (!length || length > 2 || strspn(part + 1, "ukUK") != length || part == name ||
		    part[-1] == ':') {
			part++;
			continue;
		}
		user |= strspn(part + 1, "kK") < length;
		kernel |= strspn(part + 1, "uU") < length;
		memmove(part, part + 1 + length, strlen(part + length));
	}
	if (user || kernel)
		*domain = user == kernel ? DOMAIN_ALL : user ? DOMAIN_USER : DOMAIN_KERNEL;
	return user || kernel;
}

static struct error *define_event(const char *name, struct definition *definition)
{
	define_perf_event(name, definition);
	if (!definition->name)
		define_preset(name, definition);
	if (!definition->name)
		TRY(define_native_event(name, definition));
	if (definition->name)
		return NULL;
	AUTO_FREE char *nearest = nearest_event_name(name);
	return error_new("unknown event '%s'\nThe nearest name is %s. 'dwell events' lists them.",
			 name, nearest);
}

/* Why the kernel's count for that domain would mislead; or NULL. */
static const char *why_undivided(const struct definition *definition, enum count_domain domain)
{
	const struct kernel_event *event = &definition->terms[0].event;
	if (!definition->term_count || domain == DOMAIN_ALL)
		return NULL;
	if (event_ignores_domain(event))
		return "the kernel counts this clock in both modes together; leave out :u or :k";
	if (domain == DOMAIN_USER && event_is_kernel_only(event))
		return "it happens only in the kernel; leave out :u";
	return NULL;
}

static void append(char **text, const char *suffix)
{
	AUTO_FREE char *before = *text;
	*text = xasprintf("%s%s", before, suffix);
}

static void restrict_to(enum count_domain domain, struct definition *definition)
{
	for (int i = 0; i < definition->term_count && domain != DOMAIN_ALL; i++) {
		struct kernel_event *event = &definition->terms[i].event;
		event->attr.exclude_kernel = domain == DOMAIN_USER;
		event->attr.exclude_user = domain == DOMAIN_KERNEL;
		event->attr.exclude_hv = true;
		append(&event->name, suffixes[domain]);
	}
}

static bool is_same_event(const struct kernel_event *a, const struct kernel_event *b)
{
	return memcmp(&a->attr, &b->attr, sizeof a->attr) == 0;
}

/* Returns the number of events if the plan lacks it. */
static uint32_t find_event(const struct counter_plan *plan, const struct kernel_event *wanted)
{
	uint32_t i = 0;
	while (i < arrlenu(plan->events) && !is_same_event(&plan->events[i], wanted))
		i++;
	return i;
}

static struct error *append_counter(struct counter_plan *plan, struct definition *definition)
{
	size_t needed = arrlenu(plan->events);
	for (int i = 0; i < definition->term_count; i++)
		needed += find_event(plan, &definition->terms[i].event) == arrlenu(plan->events);
	if (needed > MAX_KERNEL_EVENTS)
		return error_new("too many events: with %s they need %zu of the kernel's, and the "
				 "limit is %d\nSplit them over several recordings.",
				 definition->name, needed, MAX_KERNEL_EVENTS);
	struct planned_counter counter = { .name = TAKE(definition->name),
					   .absence = TAKE(definition->absence),
					   .is_preset = definition->is_preset };
	for (int i = 0; i < definition->term_count; i++) {
		struct defined_term *defined = &definition->terms[i];
		struct counter_term term = { find_event(plan, &defined->event), defined->factor };
		if (term.event == arrlenu(plan->events)) {
			arrput(plan->events, defined->event);
			defined->event.name = NULL;
		}
		arrput(counter.terms, term);
	}
	arrput(plan->counters, counter);
	return NULL;
}

/* Returns the number of counters if the plan has none of that name. */
static uint32_t find_counter(const struct counter_plan *plan, const char *name)
{
	uint32_t i = 0;
	while (i < arrlenu(plan->counters) && strcmp(plan->counters[i].name, name) != 0)
		i++;
	return i;
}

/* Whether the counter of that name, if there is one, counts in another domain. */
static bool is_taken(const struct counter_plan *plan, const char *name, enum count_domain domain)
{
	uint32_t i = find_counter(plan, name);
	return i < arrlenu(plan->counters) && plan->counters[i].terms &&
	       kernel_event_domain(&plan->events[plan->counters[i].terms->event]) != domain;
}

struct error *plan_add_counter(struct counter_plan *plan, const char *name,
			       enum count_domain domain, uint32_t *index)
{
	if (strlen(name) > LONGEST_NAME)
		return error_new("unknown event '%.40s...'", name);
	AUTO_FREE char *bare = xstrdup(name);
	bool names_domain = take_domain(bare, &domain);
	AUTO(definition_deinit) struct definition definition = { 0 };
	TRY(define_event(bare, &definition));
	/* libpfm4 has its own ways to give one, such as :u=1. */
	enum count_domain own = kernel_event_domain(&definition.terms[0].event);
	if (own != DOMAIN_ALL && names_domain)
		return error_new("event '%s' gives its mode twice; keep only :u or :k", name);
	if (own != DOMAIN_ALL)
		domain = own;

	const char *undivided = why_undivided(&definition, domain);
	if (undivided && (names_domain || own != DOMAIN_ALL))
		definition_set_absent(&definition, xstrdup(undivided));
	else if (undivided)
		domain = DOMAIN_ALL;
	restrict_to(domain, &definition);
	if (names_domain)
		append(&definition.name, suffixes[domain]);
	if (is_taken(plan, definition.name, domain))
		append(&definition.name, domain == DOMAIN_ALL ? ":uk" : suffixes[domain]);

	uint32_t place = find_counter(plan, definition.name);
	if (index)
		*index = place;
	return place < arrlenu(plan->counters) ? NULL : append_counter(plan, &definition);
}

struct error *plan_sample_on(struct counter_plan *plan, const char *name, uint64_t period)
{
	uint32_t index = 0;
	TRY(plan_add_counter(plan, name, DOMAIN_ALL, &index));
	const struct planned_counter *counter = &plan->counters[index];
	if (plan->sampled && plan->sampled != index + 1)
		return error_new("a recording samples on one event, not on both %s and %s",
				 plan->counters[plan->sampled - 1].name, counter->name);
	if (arrlen(counter->terms) > 1)
		return error_new("%s is derived from %td events, so it cannot be sampled\n"
				 "Count it with -e, and sample on one of them, such as %s.",
				 counter->name, arrlen(counter->terms),
				 plan->events[counter->terms->event].name);
	plan->sampled = index + 1;
	bool is_clock =
		counter->terms && event_ignores_domain(&plan->events[counter->terms->event]);
	plan->sample_period = period && is_clock ? MAX(period, SHORTEST_CLOCK_PERIOD_NS) : period;
	return NULL;
}
