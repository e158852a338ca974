#include "analysis/estimate.h"

#include <math.h>

#include "analysis/pool.h"
#include "base/containers.h"

/* How many thresholds' worth of time can go by without a sample: once in 3,000 tries. */
#define LONGEST_DROUGHT 8
/* Timer ticks are also missed while interrupts are off or a hypervisor has the CPU. */
#define SYSTEMATIC_SLACK 1.25

/* What is done with the samples of one thread and state. */
struct plan {
	double exact_scale, drawn_scale;
	double lost_ns, unsampled_ns;
	ptrdiff_t pool;
};

/*
 * The threads of one program and name, in one state. Unnamed threads are not main's kin, nor is a
 * launcher that of the daemon which it forks.
 */
struct kin {
	struct kin_key {
		string_id executable, name;
		uint32_t member; /* so that a merged recording is the sum of its members */
		uint16_t state;
		bool is_main, is_target;
	} key;
	struct draws draws;
	double explained_ns; /* by its members' own samples */
	double wanting_ns;   /* of its members that have none */
	struct pool pool;
};

struct estimation {
	const struct ledger *ledger;
	const struct recording *recording;
	struct plan (*plans)[STATE_COUNT];
	struct kin *kin;
	struct share *shares;
};

/* The most time that could well have given no more than these samples. */
static double plausible_ns(const struct draws *draws)
{
	if (draws->weight_ns <= 0)
		return 0;
	return SYSTEMATIC_SLACK * draws->weight_ns + 4 * sqrt(draws->squared_weights) +
	       LONGEST_DROUGHT * draws->threshold_ns;
}

static struct plan plan_state(const struct state_account *account)
{
	double exact_ns = MIN(account->exact_ns, account->total_ns);
	double lost_ns = MIN(account->lost_ns, account->total_ns - exact_ns);
	double rest_ns = account->total_ns - exact_ns - lost_ns;
	double drawn_ns = MIN(rest_ns, plausible_ns(&account->draws));
	return (struct plan){
		.exact_scale = exact_ns > 0 ? exact_ns / account->exact_ns : 0,
		.drawn_scale = drawn_ns > 0 ? drawn_ns / account->draws.weight_ns : 0,
		.lost_ns = lost_ns,
		.unsampled_ns = rest_ns - drawn_ns,
	};
}

static void plan_thread(struct estimation *estimation, thread_id id)
{
	const struct dictionary *dictionary = &estimation->recording->dictionary;
	const struct thread *thread = &dictionary->threads[id];
	const struct process *process = &dictionary->processes[thread->process];
	for (int state = 0; state < STATE_COUNT; state++) {
		const struct state_account *account =
			&estimation->ledger->threads[id].states[state];
		struct plan *plan = &estimation->plans[id][state];
		*plan = plan_state(account);

		struct kin_key key = { process->executable,
				       thread->name,
				       process->member,
				       state,
				       thread->tid == process->pid,
				       process->flags & PROCESS_TARGET };
		if (hmgeti(estimation->kin, key) < 0)
			hmputs(estimation->kin, (struct kin){ .key = key });
		plan->pool = hmgeti(estimation->kin, key);
		struct kin *kin = &estimation->kin[plan->pool];
		kin->draws.weight_ns += account->draws.weight_ns;
		kin->draws.squared_weights += account->draws.squared_weights;
		kin->draws.threshold_ns = MAX(kin->draws.threshold_ns, account->draws.threshold_ns);
		kin->explained_ns += plan->drawn_scale * account->draws.weight_ns;
	}
}

/* Whether the thread has no drawn sample in this state, and chance is enough to explain that. */
static bool may_borrow(const struct estimation *estimation, thread_id id, int state)
{
	const struct plan *plan = &estimation->plans[id][state];
	return estimation->ledger->threads[id].states[state].draws.weight_ns <= 0 &&
	       plan->unsampled_ns <=
		       LONGEST_DROUGHT * estimation->kin[plan->pool].draws.threshold_ns;
}

static void add_gap(struct estimation *estimation, struct origin origin, enum gap gap, double ns)
{
	if (ns >= 1)
		arrput(estimation->shares,
		       ((struct share){
			       .origin = origin, .gap = gap, .ns = ns, .estimated_ns = ns }));
}

static void add_gaps(struct estimation *estimation, thread_id id, int state)
{
	const struct plan *plan = &estimation->plans[id][state];
	struct kin *kin = &estimation->kin[plan->pool];
	double borrowed_ns = 0;
	if (plan->unsampled_ns >= 1 && may_borrow(estimation, id, state)) {
		double spare_ns = MAX(plausible_ns(&kin->draws) - kin->explained_ns, 0);
		borrowed_ns = plan->unsampled_ns * MIN(spare_ns / kin->wanting_ns, 1);
	}
	if (borrowed_ns > 0)
		pool_add_borrower(&kin->pool, id, borrowed_ns);
	struct origin origin = { .thread = id, .state = state };
	add_gap(estimation, origin, GAP_LOST, plan->lost_ns);
	add_gap(estimation, origin, GAP_UNSAMPLED, plan->unsampled_ns - borrowed_ns);
}

static void add_tally(struct estimation *estimation, const struct tally *tally, bool wanted)
{
	const struct plan *plan = &estimation->plans[tally->key.thread][tally->key.state];
	struct pool *pool = &estimation->kin[plan->pool].pool;
	if (pool->borrowers && tally->drawn_ns > 0)
		pool_add_samples(pool, tally);

	double exact_ns = plan->exact_scale * tally->exact_ns;
	double drawn_ns = plan->drawn_scale * tally->drawn_ns;
	/* A wait's ends and a span's are read off the clock moments apart. */
	bool is_intact = plan->exact_scale > 0.999;
	struct share share = {
		.origin = tally->key,
		.ns = exact_ns + drawn_ns,
		.estimated_ns = drawn_ns + (is_intact ? tally->summed_estimates_ns : exact_ns),
		.waits = tally->exact_waits + plan->drawn_scale * tally->drawn_waits,
		.estimated_waits = plan->drawn_scale * tally->drawn_waits,
		.log = tally->log.bins ? &tally->log : NULL,
		.exact_scale = plan->exact_scale,
		.drawn_scale = plan->drawn_scale,
	};
	if (wanted && share.ns > 0)
		arrput(estimation->shares, share);
}

struct share *estimate_shares(const struct ledger *ledger, const struct recording *recording,
			      const bool *wanted)
{
	size_t threads = dictionary_size(&recording->dictionary, TABLE_THREAD);
	struct estimation estimation = { .ledger = ledger,
					 .recording = recording,
					 .plans = xcalloc(threads, sizeof *estimation.plans) };
	hmdefaults(estimation.kin, (struct kin){ 0 });
	for (thread_id id = 0; id < threads; id++)
		plan_thread(&estimation, id);
	for (thread_id id = 0; id < threads; id++) {
		for (int state = 0; state < STATE_COUNT; state++) {
			const struct plan *plan = &estimation.plans[id][state];
			if (may_borrow(&estimation, id, state))
				estimation.kin[plan->pool].wanting_ns += plan->unsampled_ns;
		}
	}
	for (thread_id id = 0; id < threads; id++)
		for (int state = 0; wanted[id] && state < STATE_COUNT; state++)
			add_gaps(&estimation, id, state);
	map_each(tally, ledger->tallies)
		add_tally(&estimation, tally, wanted[tally->key.thread]);
	map_each(kin, estimation.kin) {
		pool_deal(&kin->pool, &estimation.shares);
		pool_deinit(&kin->pool);
	}
	hmfree(estimation.kin);
	free(estimation.plans);
	return estimation.shares;
}
