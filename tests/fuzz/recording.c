/*
 * The reader, and everything downstream of it. Checksums would stop nearly every mutation, so an
 * input is tried twice: as a file, and as the records of a sound block.
 */
#include <sys/mman.h>

#include "base/containers.h"
#include "recording/block.h"
#include "render/folded.h"
#include "render/report.h"
#include "render/summary.h"
#include "render/why.h"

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

static void render_all(struct recording *recording, const struct filter *filter)
{
	AUTO(profile_cleanup) struct profile *profile = NULL;
	AUTO_ERROR struct error *error = profile_create(recording, filter, &profile);
	if (error)
		abort(); /* what opened must replay */
	AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
	struct screen screen = { .out = out, .width = PLAIN_WIDTH };
	AUTO(longest_deinit) struct longest longest = { 0 };
	if (render_summary(&screen, profile, "", "") || longest_init(&longest, profile, 3))
		abort();
	render_longest_text(&screen, profile, &longest);
	render_text(&screen, profile, REPORT_BY_OBJECT, 10);
	render_text(&screen, profile, REPORT_OVERVIEW, 10);
	render_csv(out, profile, REPORT_BY_PROCESS, 10);
	render_json(out, profile, &longest, 10);
	render_folded(out, profile);
	render_why(&screen, recording, profile);
}

static void read_file(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("recording", 0);
	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	AUTO(recording_cleanup) struct recording *recording = NULL;
	AUTO_ERROR struct error *error = recording_open_fd(fd, "input", &recording);
	if (error)
		return;
	render_all(recording, &(struct filter){ 0 });
	render_all(recording,
		   &(struct filter){ .last_ns = (recording->end_ns - recording->start_ns) / 2 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_file(data, size);

	AUTO_ARRAY uint8_t *file = NULL;
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	put_file_header(&file);
	put_block(&file, zstd, data, MIN(size, MAX_BLOCK_BYTES), true);
	ZSTD_freeCCtx(zstd);
	read_file(file, arrlenu(file));
	return 0;
}
