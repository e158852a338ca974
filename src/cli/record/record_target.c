#include "cli/record/record_target.h"

#include "base/containers.h"
#include "target/cgroup.h"
#include "target/lookup.h"

struct error *record_target_choose(struct record_target *target, struct record_options *options,
				   pid_t command)
{
	struct capture_options *capture = &options->recorder.capture;
	if (options->attach) {
		capture->target = TARGET_PROCESSES;
		arrput(target->title, "-p");
		array_each(word, options->attach) {
			TRY(find_processes(*word, &target->pids));
			arrput(target->title, *word);
		}
	} else if (options->cgroup) {
		capture->target = TARGET_CGROUP;
		TRY(find_cgroup(options->cgroup, &target->cgroup_folder));
		arrput(target->title, "--cgroup");
		arrput(target->title, options->cgroup);
	} else if (options->container) {
		capture->target = TARGET_CGROUP;
		TRY(find_container(options->container, &target->cgroup_folder));
		arrput(target->title, "--container");
		arrput(target->title, options->container);
	} else if (options->all) {
		capture->target = TARGET_ALL;
		arrput(target->title, "--all");
	} else {
		capture->target = TARGET_COMMAND;
		arrput(target->pids, command);
		for (char **word = options->command; *word; word++)
			if (capture->arguments || word == options->command)
				arrput(target->title, *word);
	}
	capture->cgroup_folder = target->cgroup_folder;
	capture->may_stop_threads = options->stacks.may_stop_threads;
	capture->stack_limit_bytes = options->stacks.limit_bytes;
	capture->workers = options->stacks.workers;
	capture->pids = target->pids;
	capture->pid_count = arrlenu(target->pids);
	options->recorder.title = target->title;
	options->recorder.title_words = arrlenu(target->title);
	return NULL;
}

void record_target_deinit(struct record_target *target)
{
	arrfree(target->pids);
	arrfree(target->title);
	free(target->cgroup_folder);
}
