#include "cli/record/summary.h"

#include <string.h>

#include "base/memory.h"
#include "base/shell.h"
#include "cli/read/reading.h"
#include "render/reports/summary.h"
#include "render/text/figures.h"

char *recording_argument(const char *path)
{
	AUTO_FREE char *word = shell_word(path);
	if (strcmp(path, DEFAULT_RECORDING) == 0)
		return xstrdup("");
	return xasprintf(" %s%s", *path == '-' ? "./" : "", word);
}

struct error *print_summary(const char *recording_path, char *const *typed, FILE *out)
{
	AUTO(reading_deinit) struct reading reading = { .path = recording_path };
	TRY(recording_open(recording_path, &reading.recording));
	words_id *title = &reading.recording->first_chunk.title;
	for (char *const *word = typed; word && *word; word++)
		*title = dictionary_add_word(&reading.recording->dictionary,
					     word == typed ? 0 : *title, *word);
	TRY(profile_create(reading.recording, &reading.filter, &reading.profile));

	AUTO_FREE char *saved = xasprintf("Saved to %s (%s).", recording_path,
					  figure_bytes(reading.recording->file_bytes).text);
	AUTO_FREE char *file = recording_argument(recording_path);
	struct screen screen = screen_of(out);
	TRY(render_summary(&screen, reading.profile, saved, file));
	return finish_output(out, "the summary's stream");
}
