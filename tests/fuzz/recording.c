/*
 * The reader, and everything downstream of it. Checksums would stop nearly every mutation, so an
 * input is tried twice: as a file, and as the records of a sound block. A byte before it picks what
 * is made of it.
 */
#include <sys/mman.h>

#include "analysis/compare/compare.h"
#include "base/containers.h"
#include "recording/block.h"
#include "render/exports/exports.h"
#include "render/folded.h"
#include "render/page/diff_page.h"
#include "render/page/view.h"
#include "render/perfsuite.h"
#include "render/reports/conditions.h"
#include "render/reports/report.h"
#include "render/reports/summary.h"
#include "render/reports/why.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void render_why(const struct screen *screen, struct recording *recording,
		       const struct profile *profile)
{
	AUTO_ARRAY struct cut *cuts = NULL;
	arrput(cuts, ((struct cut){ "*", 0.5 }));
	AUTO(explanation_deinit) struct explanation explanation = { 0 };
	AUTO_ERROR struct error *error =
		explanation_init(&explanation, recording, profile, profile->filter, cuts);
	if (error)
		abort();
	if (!explanation.path.subject)
		return;
	uint64_t covered_ns = 0;
	array_each(step, explanation.path.steps)
		covered_ns += step->end_ns - step->start_ns;
	if (covered_ns != path_wall_ns(&explanation.path))
		abort();
	render_why_text(screen, &explanation, 10);
	render_why_json(screen->out, &explanation);
}

/* What one input is put through. */
struct subject {
	const struct screen *screen;
	struct recording *recording;
	const struct profile *profile;
	const char *path;
};

static void try_reports(const struct subject *subject)
{
	const struct screen *screen = subject->screen;
	const struct profile *profile = subject->profile;
	AUTO(longest_deinit) struct longest longest = { 0 };
	if (render_summary(screen, profile, "", "") || longest_init(&longest, profile, 3))
		abort();
	for (int is_csv = 0; is_csv <= 1; is_csv++) {
		enum table_format format = is_csv ? AS_CSV : AS_TEXT;
		render_report(screen, (struct report){ profile, format, .longest = &longest });
		for (int key = 0; key < REPORT_KEY_COUNT; key++)
			render_report(screen, (struct report){ profile, format, key, .limit = 10 });
	}
	render_conditions(screen, subject->recording);
	render_report(screen,
		      (struct report){ profile, AS_JSON, .limit = 10, .longest = &longest });
	render_folded(screen->out, profile);
}

static void try_why(const struct subject *subject)
{
	render_why(subject->screen, subject->recording, subject->profile);
}

static void try_event(const struct subject *subject)
{
	int64_t counter = first_sampled_counter(subject->profile);
	if (counter < 0)
		return;
	AUTO(attribution_deinit) struct attribution attribution = { 0 };
	attribution_init(&attribution, subject->profile, counter);
	struct report report = { subject->profile, AS_TEXT, .limit = 10, .event = &attribution };
	render_report(subject->screen, report);
	report.format = AS_CSV;
	report.key = REPORT_BY_STACK;
	render_report(subject->screen, report);
	render_event_svg(subject->screen->out, &attribution);
	render_event_pprof(subject->screen->out, &attribution);
}

static void try_profile_exports(const struct subject *subject)
{
	FILE *out = subject->screen->out;
	const struct profile *profile = subject->profile;
	error_destroy(render_svg(out, profile));
	error_destroy(render_pprof(out, profile));
	error_destroy(render_speedscope(out, profile));
	error_destroy(check_perfsuite(profile) ?: render_perfsuite(out, profile));
}

static void try_trace_exports(const struct subject *subject)
{
	FILE *out = subject->screen->out;
	const struct profile *profile = subject->profile;
	error_destroy(check_firefox(profile) ?: render_firefox(out, profile));
	error_destroy(render_perfetto(out, profile));

	char path[] = "/tmp/dwell-fuzz-XXXXXX";
	AUTO_CLOSEDIR DIR *folder = opendir(mkdtemp(path));
	error_destroy(check_ctf(profile) ?: render_ctf(dirfd(folder), profile));
	for (struct dirent *entry; (entry = readdir(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	rmdir(path);
}

static void try_sqlite(const struct subject *subject)
{
	error_destroy(render_sqlite(subject->screen->out, subject->profile));
}

static void try_view(const struct subject *subject)
{
	AUTO(profile_cleanup) struct profile *detailed = NULL;
	if (profile_create_detailed(subject->recording, subject->profile->filter, &detailed))
		abort();
	error_destroy(render_view(subject->screen->out, detailed));
}

/* The whole is compared with the selection. */
static void try_diff(const struct subject *subject)
{
	struct filter everything = { 0 };
	AUTO(profile_cleanup) struct profile *whole = NULL;
	if (profile_create(subject->recording, &everything, &whole))
		abort();
	AUTO_ARRAY struct diff *diffs = NULL;
	arrput(diffs, ((struct diff){ .names = { "before", "after" }, .comparison.level = 0.05 }));
	AUTO_ERROR struct error *error = NULL;
	for (int i = 0; i < 2 * SIDE_COUNT && !error; i++)
		error = run_init(arraddnptr(diffs->comparison.runs[i % SIDE_COUNT], 1),
				 subject->path, i % SIDE_COUNT ? subject->profile : whole);
	if (!error) {
		compare(&diffs->comparison);
		render_diff_text(subject->screen, diffs, 10, true);
		render_diff_json(subject->screen->out, diffs);
		error_destroy(render_diff_page(subject->screen->out, diffs, &everything));
	}
	comparison_deinit(&diffs->comparison);
}

static void (*const uses[])(const struct subject *) = {
	try_reports,	   try_why,    try_event, try_profile_exports,
	try_trace_exports, try_sqlite, try_view,  try_diff,
};

/* All uses for each input would leave time for few inputs, so `choice` picks one, and a filter. */
static void read_file(const uint8_t *bytes, size_t size, size_t choice)
{
	int fd = memfd_create("recording", 0);
	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	AUTO(recording_cleanup) struct recording *recording = NULL;
	AUTO_ERROR struct error *error = recording_open_fd(fd, "input", &recording);
	if (error)
		return;
	struct filter filter = { 0 };
	if (choice / COUNT_OF(uses) % 2)
		filter.last_ns = (recording->end_ns - recording->start_ns) / 2;
	AUTO(profile_cleanup) struct profile *profile = NULL;
	if (profile_create(recording, &filter, &profile))
		abort(); /* what opened must replay */
	AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	struct screen screen = { .out = out, .width = PLAIN_WIDTH };
	uses[choice % COUNT_OF(uses)](&(struct subject){ &screen, recording, profile, path });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size--)
		return 0;
	size_t choice = *data++;
	read_file(data, size, choice);

	AUTO_ARRAY uint8_t *file = NULL;
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	put_file_header(&file);
	put_block(&file, zstd, data, MIN(size, MAX_BLOCK_BYTES), true);
	ZSTD_freeCCtx(zstd);
	read_file(file, arrlenu(file), choice);
	return 0;
}
