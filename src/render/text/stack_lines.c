#include "render/text/stack_lines.h"

#include <string.h>

#include "analysis/profile/site.h"
#include "base/containers.h"
#include "render/text/phrases.h"

#define INDENT 4
#define NAME_COLUMNS 42 /* a longer name pushes its place to the right */
#define PLACE_COLUMNS 30
#define INNER_LINES 28
#define OUTER_LINES 8

struct line {
	frame_id frame;
	size_t repeats;
};

static bool is_runtime(const uint8_t *owners, frame_id id)
{
	return owners[id] < OWNER_HELPER;
}

/* Of the runtime's frames from `first` on, the one that says most: the first real function. */
static size_t find_entry(const struct dictionary *dictionary, const uint8_t *owners,
			 const frame_id *frames, size_t first)
{
	for (size_t i = first; i < arrlenu(frames) && is_runtime(owners, frames[i]); i++)
		if (!(dictionary->frames[frames[i]].flags & (FRAME_INLINED | FRAME_UNNAMED)))
			return i;
	return first;
}

/* Root first. */
static struct line *choose_lines(const struct dictionary *dictionary, const uint8_t *owners,
				 stack_id stack)
{
	AUTO_ARRAY frame_id *frames = dictionary_list_frames(dictionary, stack);
	bool folds = false;
	array_each(id, frames)
		folds |= owners && !is_runtime(owners, *id);

	struct line *lines = NULL;
	size_t entry = SIZE_MAX;
	for (size_t i = 0; i < arrlenu(frames); i++) {
		if (folds && i && !is_runtime(owners, frames[i - 1]))
			entry = find_entry(dictionary, owners, frames, i);
		if (dictionary->frames[frames[i]].type == FRAME_MARKER ||
		    (folds && is_runtime(owners, frames[i]) && i != entry))
			continue;
		if (owners && lines && arrlast(lines).frame == frames[i])
			arrlast(lines).repeats++;
		else
			arrput(lines, ((struct line){ frames[i], 1 }));
	}
	return lines;
}

static void print_line(const struct screen *screen, const struct dictionary *dictionary,
		       const uint8_t *owners, const struct line *line)
{
	const struct frame *frame = &dictionary->frames[line->frame];
	const char *module = dictionary_text(dictionary, dictionary->modules[frame->module].path);
	bool is_faint = owners && is_runtime(owners, line->frame);
	AUTO_FREE char *location = frame_location(dictionary, line->frame);
	/* A made-up name has its module in it already. */
	const char *fallback = frame->flags & FRAME_UNNAMED ? "" : basename(module);
	AUTO_FREE char *place =
		screen_fit(screen, *location ? location : fallback, PLACE_COLUMNS, true);
	AUTO_FREE char *times =
		line->repeats > 1 ? xasprintf(" (%zu times)", line->repeats) : xstrdup("");
	int room = screen->width - INDENT - 2 - text_columns(place) - text_columns(times);
	AUTO_FREE char *name =
		screen_fit(screen, dictionary_text(dictionary, frame->function), room, false);

	fprintf(screen->out, "%*s", INDENT, "");
	screen_write(screen, is_faint ? INK_FAINT : INK_PLAIN, name);
	fputs(times, screen->out);
	if (*place)
		fprintf(screen->out, "%*s",
			2 + MAX(NAME_COLUMNS - text_columns(name) - text_columns(times), 0), "");
	screen_write(screen, INK_FAINT, place);
	fputc('\n', screen->out);
}

void print_stack(const struct screen *screen, const struct dictionary *dictionary,
		 const uint8_t *owners, stack_id stack)
{
	AUTO_ARRAY struct line *lines = choose_lines(dictionary, owners, stack);
	size_t count = arrlenu(lines);
	bool is_cut = owners && count > INNER_LINES + OUTER_LINES + 1;
	for (size_t i = 0; i < count; i++) {
		if (is_cut && i == INNER_LINES) {
			fprintf(screen->out, "%*s(%zu more; --full shows them)\n", INDENT, "",
				count - INNER_LINES - OUTER_LINES);
			i = count - OUTER_LINES;
		}
		print_line(screen, dictionary, owners, &lines[count - 1 - i]);
	}
}
