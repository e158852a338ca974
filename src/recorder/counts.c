#include "recorder/counts.h"

#include "base/containers.h"

/* NULL if it is available. */
static const char *why_unavailable(const struct counter_plan *plan,
				   const struct planned_counter *counter)
{
	array_each(term, counter->terms)
		if (plan->events[term->event].refusal)
			return plan->events[term->event].refusal;
	return counter->absence;
}

void write_counters(struct journal *journal, const struct counter_plan *plan)
{
	array_each(planned, plan->counters) {
		const char *reason = why_unavailable(plan, planned);
		size_t terms = arrlenu(planned->terms);
		bool is_derived = terms > 1 || (terms && planned->terms[0].factor != 1);
		bool is_sampled = planned + 1 - plan->counters == plan->sampled;
		struct counter counter = {
			.name = dictionary_add_string(&journal->dictionary, planned->name),
			.unavailable = dictionary_add_string(&journal->dictionary, reason ?: ""),
			.flags = (planned->is_preset ? COUNTER_PRESET : 0) |
				 (is_derived ? COUNTER_DERIVED : 0) |
				 (is_sampled ? COUNTER_SAMPLED : 0),
			.domain =
				terms ? kernel_event_domain(&plan->events[planned->terms[0].event])
				      : DOMAIN_ALL,
		};
		writer_add(journal->writer,
			   &(struct event){ .type = EVENT_COUNTER, .counter = counter });
	}
}

void write_counts(struct journal *journal, const struct counter_plan *plan, thread_id thread,
		  const struct observed_counts *observed)
{
	array_each(planned, plan->counters) {
		if (why_unavailable(plan, planned))
			continue;
		struct count count = { .thread = thread,
				       .start_ns = observed->start_ns,
				       .duration_ns = observed->duration_ns };
		array_each(term, planned->terms) {
			count.value += term->factor * (int64_t)observed->values[term->event];
			count.flags |= observed->scaled >> term->event & 1 ? COUNT_SCALED : 0;
			count.flags |= observed->missed >> term->event & 1 ? COUNT_MISSED : 0;
		}
		if (!count.value && !count.flags)
			continue;
		count.flags |= observed->is_turn ? COUNT_OF_TURN : 0;
		count.counter = dictionary_add_string(&journal->dictionary, planned->name);
		writer_add(journal->writer, &(struct event){ .type = EVENT_COUNT, .count = count });
	}
}
