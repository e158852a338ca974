#include "experiment/stage.h"

static void run_hook(struct keeping *keeping, const struct stage *stage, enum hook hook,
		     struct child *child, const bool *must_leave)
{
	if (!stage->cell->hooks[hook] || *must_leave)
		return;
	keeping_start_hook(keeping, stage->cell->hooks[hook], stage->streams, child);
	while (!child->exit_ns && !*must_leave)
		keeping_wait(keeping, UINT64_MAX);
}

void conduct_stage(struct keeping *keeping, void *context)
{
	struct stage *stage = context;
	run_hook(keeping, stage, HOOK_SETUP, &stage->setup, &keeping->must_stop);
	if (stage->setup.pid && !stage->setup.exit_ns) /* it must not run beside --cleanup */
		keeping_end_all(keeping, 0, stage->cell->grace_ns);
	keeping_report(keeping);
	while (!keeping->must_stop)
		keeping_wait(keeping, UINT64_MAX);
	run_hook(keeping, stage, HOOK_CLEANUP, &stage->cleanup, &keeping->must_hurry);
	stage->ending = keeping_end_all(keeping, 0, stage->cell->grace_ns);
}
