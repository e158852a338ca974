#include "analysis/profile/coverage.h"

#include "base/containers.h"

struct coverage profile_coverage(const struct profile *profile)
{
	struct coverage coverage = { 0 };
	array_each(share, profile->shares) {
		const struct situation *situation = &share->situation;
		struct site site =
			sites_find(&profile->sites, situation->user_stack, situation->state);
		enum stack_end end = site.end;
		if (situation->state == STATE_RUNNING) {
			coverage.running_ns += share->ns;
			coverage.importing_ns += site.roles & ROLE_IMPORT ? share->ns : 0;
			coverage.collecting_ns += site.roles & ROLE_COLLECTOR ? share->ns : 0;
			coverage.truncated_running_ns += stack_is_truncated(end) ? share->ns : 0;
		}
		if (share->gap)
			coverage.gap_ns[share->gap] += share->ns;
		else
			coverage.end_ns[situation->user_stack ? end : STACK_KERNEL_THREAD] +=
				share->ns;
	}
	double most_ns = 0;
	for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++) {
		double ns = coverage.end_ns[end];
		if (!stack_is_truncated(end)) {
			coverage.kernel_only_ns += ns;
			continue;
		}
		coverage.truncated_ns += ns;
		if (ns > most_ns) {
			most_ns = ns;
			coverage.main_reason = end;
		}
	}
	coverage.expected_ns = coverage.end_ns[STACK_WHOLE] + coverage.truncated_ns +
			       coverage.gap_ns[GAP_UNSAMPLED] + coverage.gap_ns[GAP_LOST];
	return coverage;
}
