#include "analysis/site.h"

#include "base/containers.h"

struct landmark {
	stack_id at;
	frame_id callee, host;
};

/* Each stack's follow from its callers', so that depth costs nothing. */
struct landmarks {
	struct landmark program; /* the innermost frame of the program */
	struct landmark code;	 /* the same, or of a library */
	frame_id named;		 /* the innermost of those that has a name */
	frame_id root;
	frame_id host; /* of the code since the last real call, the outermost */
	stack_id path;
};

static void note_callee(struct landmark *landmark, frame_id id, const struct frame *frame)
{
	if (!landmark->callee && !(frame->flags & (FRAME_INLINED | FRAME_UNNAMED)))
		landmark->callee = id;
}

static struct landmarks extend(const struct sites *sites, stack_id id)
{
	struct stack stack = sites->dictionary->stacks[id];
	const struct frame *frame = &sites->dictionary->frames[stack.leaf];
	enum owner owner = sites->owners[stack.leaf];
	struct landmarks marks = sites->landmarks[stack.callers];
	if (!stack.callers)
		marks.root = stack.leaf;
	if (owner >= OWNER_HELPER || !marks.code.at || !marks.code.callee)
		marks.path = id;

	if (!(frame->flags & FRAME_INLINED))
		marks.host = 0;
	if (!marks.host && owner >= OWNER_LIBRARY)
		marks.host = stack.leaf;

	if (owner == OWNER_PROGRAM)
		marks.program = (struct landmark){ .at = id, .host = marks.host };
	else
		note_callee(&marks.program, stack.leaf, frame);
	if (owner >= OWNER_LIBRARY)
		marks.code = (struct landmark){ .at = id, .host = marks.host };
	else
		note_callee(&marks.code, stack.leaf, frame);
	if (owner >= OWNER_LIBRARY && !(frame->flags & FRAME_UNNAMED))
		marks.named = stack.leaf;
	return marks;
}

void sites_init(struct sites *sites, const struct dictionary *dictionary)
{
	size_t stacks = dictionary_size(dictionary, TABLE_STACK);
	*sites = (struct sites){ .dictionary = dictionary,
				 .owners = find_owners(dictionary),
				 .landmarks = xcalloc(stacks, sizeof *sites->landmarks) };
	for (stack_id id = 1; id < stacks; id++)
		sites->landmarks[id] = extend(sites, id);
}

void sites_deinit(struct sites *sites)
{
	free(sites->owners);
	free(sites->landmarks);
}

struct site sites_find(const struct sites *sites, stack_id user_stack, enum thread_state state)
{
	const struct dictionary *dictionary = sites->dictionary;
	const struct landmarks *marks = &sites->landmarks[user_stack];
	const struct frame *root = &dictionary->frames[marks->root];
	struct site site = { .path = marks->path,
			     .end = root->type == FRAME_MARKER ? root->end : STACK_WHOLE };
	struct landmark mark =
		state == STATE_BLOCKED && marks->program.at ? marks->program : marks->code;
	if (!mark.at) {
		bool is_loading = sites->owners[marks->root] == OWNER_LOADER;
		site.frame = is_loading ? marks->root : dictionary->stacks[user_stack].leaf;
		site.host = site.frame;
		return site;
	}
	site.frame = dictionary->stacks[mark.at].leaf;
	site.host = mark.host;
	site.callee = mark.callee;
	if (dictionary->frames[site.frame].flags & FRAME_UNNAMED)
		site.anchor = sites->landmarks[mark.at].named;
	return site;
}

string_id site_function(const struct sites *sites, struct site site)
{
	const struct frame *frame = &sites->dictionary->frames[site.anchor ?: site.frame];
	return frame->type == FRAME_MARKER || (frame->flags & FRAME_UNNAMED) ? 0 : frame->function;
}
