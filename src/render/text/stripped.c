#include "render/text/stripped.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "analysis/profile/processes.h"
#include "analysis/profile/rows.h"
#include "base/containers.h"
#include "render/text/figures.h"

#define NOTABLE_SHARE 0.1
#define PACKAGED "/@(bin|sbin|lib*([0-9])|usr/@(bin|sbin|lib*([0-9])|libexec|games))/*"
/* It passes a request on to each distribution's own server. */
#define ANY_DISTRIBUTION "https://debuginfod.elfutils.org"

char *name_as_run(const struct dictionary *dictionary, const char *file)
{
	if (strstr(file, ".so"))
		return xstrdup(file);
	AUTO_FREE char *found = NULL;
	for (thread_id id = 1; id < dictionary_size(dictionary, TABLE_THREAD); id++) {
		const struct thread *thread = &dictionary->threads[id];
		const struct process *process = &dictionary->processes[thread->process];
		if (thread->tid != process->pid ||
		    strcmp(basename(dictionary_text(dictionary, process->executable)), file) != 0)
			continue;
		AUTO_FREE char *name = name_run_by(dictionary, id);
		if (name && (strcmp(name, file) == 0 || (found && strcmp(name, found) != 0)))
			return xstrdup(file);
		found = found ?: TAKE(name);
	}
	return xstrdup(found ?: file);
}

char *function_as_run(const struct dictionary *dictionary, function_id function)
{
	AUTO_FREE char *name = function_name(dictionary, function);
	const char *offset = strstr(name, "+0x");
	if (!offset)
		return TAKE(name);
	AUTO_FREE char *file = xstrndup(name, offset - name);
	AUTO_FREE char *program = name_as_run(dictionary, file);
	return xasprintf("%s%s", program, offset);
}

static bool is_stripped(const struct frame *frame)
{
	return frame->type == FRAME_NATIVE && frame->flags & FRAME_UNNAMED;
}

bool anchor_leads(const struct dictionary *dictionary, struct site site)
{
	return site.anchor && is_stripped(&dictionary->frames[site.frame]);
}

/* The module that has most of the busy time in rows without a name; 0 if none has much. */
static module_id find_stripped(const struct profile *profile)
{
	const struct dictionary *dictionary = profile->dictionary;
	AUTO_FREE struct times *times =
		xcalloc(dictionary_size(dictionary, TABLE_MODULE), sizeof *times);
	struct times busy = { 0 };
	module_id most = 0;
	array_each(share, profile->shares) {
		const struct situation *situation = &share->situation;
		if (is_set_apart(profile, share))
			continue;
		times_add_share(&busy, share);
		struct site site =
			sites_find(&profile->sites, situation->user_stack, situation->state);
		const struct frame *frame = &dictionary->frames[site.frame];
		if (!is_stripped(frame) || situation->kind == KIND_CHILD ||
		    !dictionary->modules[frame->module].build_id)
			continue;
		times_add_share(&times[frame->module], share);
		if (times_total_ns(&times[frame->module]) > times_total_ns(&times[most]))
			most = frame->module;
	}
	return times_total_ns(&times[most]) > NOTABLE_SHARE * times_total_ns(&busy) ? most : 0;
}

void print_stripped(const struct screen *screen, const struct profile *profile, const char *file)
{
	const struct dictionary *dictionary = profile->dictionary;
	module_id module =
		recording_has(profile->recording, HAS_SAMPLES) ? find_stripped(profile) : 0;
	if (!module)
		return;
	const char *path = dictionary_text(dictionary, dictionary->modules[module].path);
	AUTO_FREE char *name = name_as_run(dictionary, basename(path));
	bool is_packaged = fnmatch(PACKAGED, path, FNM_EXTMATCH) == 0;
	fputc('\n', screen->out);
	screen_paragraph(screen, INK_YELLOW, "%s is stripped. To name the rest%s:", name,
			 is_packaged ? "" : ", with its debug file in DIR");
	/* Left unbroken, so that it can be pasted. */
	AUTO_FREE char *printable = screen_fit(screen, file, INT_MAX, false);
	fprintf(screen->out, "  %s%s\n",
		is_packaged ? "DEBUGINFOD_URLS=" ANY_DISTRIBUTION " dwell symbolize"
			    : "dwell symbolize --debug-dir DIR",
		printable);
}
