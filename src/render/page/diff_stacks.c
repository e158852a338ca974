#include "render/page/diff_stacks.h"

#include <string.h>

#include "render/table/json.h"

/* A change of a function that stands out, under the name that one run has for the function. */
struct finding {
	const char *name;
	enum thread_state state;
	uint32_t number; /* its place among the changes of functions, from 1 */
};

static uint32_t find_text(struct diff_stacks *stacks, const char *text)
{
	if (shgeti(stacks->texts, text) < 0)
		shputs(stacks->texts, (struct diff_text){ (char *)text });
	return shgeti(stacks->texts, text);
}

static uint32_t find_call(struct diff_stacks *stacks, uint32_t caller, const char *name,
			  bool is_kernel)
{
	struct diff_call_key key = { caller, find_text(stacks, name), is_kernel };
	if (hmgeti(stacks->calls, key) < 0)
		hmputs(stacks->calls, (struct diff_call){ key });
	return hmgeti(stacks->calls, key);
}

void diff_stacks_init(struct diff_stacks *stacks, const struct comparison *comparison)
{
	*stacks = (struct diff_stacks){ .comparison = comparison };
	sh_new_arena(stacks->texts);
	find_call(stacks, 0, "", false);
}

void diff_stacks_deinit(struct diff_stacks *stacks)
{
	shfree(stacks->texts);
	hmfree(stacks->calls);
	hmfree(stacks->shares);
}

static struct finding *list_findings(const struct comparison *comparison, const struct run *run)
{
	struct finding *findings = NULL;
	uint32_t number = 0;
	array_each(change, comparison->changes) {
		number += change->measure == MEASURE_FUNCTION;
		if (change->measure != MEASURE_FUNCTION || !change_stands_out(change))
			continue;
		arrput(findings, ((struct finding){ change->name, change->state, number }));
		array_each(measurement, run->measurements)
			if (measurement->measure == MEASURE_FUNCTION &&
			    strcmp(measurement->vague_name, change->name) == 0)
				arrput(findings, ((struct finding){ measurement->name,
								    change->state, number }));
	}
	return findings;
}

static uint32_t finding_of(const struct finding *findings, const char *name,
			   enum thread_state state)
{
	array_each(finding, findings)
		if (finding->state == state && strcmp(finding->name, name) == 0)
			return finding->number;
	return 0;
}

void diff_stacks_add(struct diff_stacks *stacks, enum side side, const struct run *run,
		     const struct profile *profile)
{
	AUTO_FREE uint32_t *calls = xcalloc(call_tree_size(&profile->tree), sizeof *calls);
	for (call_id id = 1; id < call_tree_size(&profile->tree); id++) {
		struct call call = call_tree_get(&profile->tree, id);
		AUTO_FREE char *name = function_name(profile->dictionary, call.function);
		calls[id] = find_call(stacks, calls[call.caller], name,
				      function_is_kernel(call.function));
	}
	AUTO_ARRAY struct finding *findings = list_findings(stacks->comparison, run);
	array_each(share, profile->shares) {
		AUTO_FREE char *blamed = blamed_function(profile, share);
		struct diff_share_key key = { .side = side,
					      .state = share->situation.state,
					      .kind = share->situation.kind,
					      .call = calls[share->call],
					      .self_call = calls[share->self_call],
					      .finding = finding_of(findings, blamed,
								    share->situation.state) };
		key.blamed = key.finding ? find_text(stacks, blamed) : 0;
		double ns = hmget(stacks->shares, key) +
			    share->ns / arrlen(stacks->comparison->runs[side]);
		hmput(stacks->shares, key, ns);
	}
}

static void add_calls(struct bundle *bundle, const struct diff_stacks *stacks)
{
	struct bundle_column *caller = bundle_column(bundle, "calls.caller", 1, true);
	struct bundle_column *name = bundle_column(bundle, "calls.name", 1, true);
	struct bundle_column *is_kernel = bundle_column(bundle, "calls.isKernel", 1, false);
	map_each(call, stacks->calls) {
		column_add(caller, call->key.caller);
		column_add(name, call->key.name);
		column_add(is_kernel, call->key.is_kernel);
	}
}

static void add_shares(struct bundle *bundle, const struct diff_stacks *stacks)
{
	struct bundle_column *side = bundle_column(bundle, "shares.side", 1, true);
	struct bundle_column *state = bundle_column(bundle, "shares.state", 1, false);
	struct bundle_column *kind = bundle_column(bundle, "shares.kind", 1, false);
	struct bundle_column *call = bundle_column(bundle, "shares.call", 1, false);
	struct bundle_column *self_call = bundle_column(bundle, "shares.selfCall", 1, false);
	struct bundle_column *finding = bundle_column(bundle, "shares.finding", 1, false);
	struct bundle_column *blamed = bundle_column(bundle, "shares.blamed", 1, false);
	struct bundle_column *ns = bundle_column(bundle, "shares.ns", 1, false);
	map_each(share, stacks->shares) {
		column_add(side, share->key.side);
		column_add(state, share->key.state);
		column_add(kind, share->key.kind);
		column_add(call, share->key.call);
		column_add(self_call, share->key.self_call);
		column_add(finding, share->key.finding);
		column_add(blamed, share->key.blamed);
		column_add(ns, share->value);
	}
}

void bundle_diff_stacks(struct bundle *bundle, const struct diff_stacks *stacks)
{
	json_t *texts = json_array(), *kinds = json_array();
	for (ptrdiff_t i = 0; i < shlen(stacks->texts); i++)
		json_array_append_new(texts, json_text(stacks->texts[i].key));
	for (int kind = 0; kind < KIND_COUNT; kind++)
		json_array_append_new(kinds, json_string(wait_kind_name(kind)));
	bundle_set(bundle, "texts", texts);
	bundle_set(bundle, "kinds", kinds);
	add_calls(bundle, stacks);
	add_shares(bundle, stacks);
}
