#include "top/watch.h"

#include <poll.h>

#include "base/clock.h"
#include "base/containers.h"
#include "top/view.h"

#define LONGEST_NAP_MS 500 /* a resize just before the poll does not interrupt it */

static bool is_hopeless(const struct source *source)
{
	return !source->picture && source->feed && source->feed->has_ended;
}

static int nap_ms(const struct view *view)
{
	uint64_t now_ns = monotonic_ns(), due_ns = MAX(view->source->due_ns, now_ns);
	return view_is_held(view) ? LONGEST_NAP_MS
				  : MIN((due_ns - now_ns) / NS_PER_MS + 1, LONGEST_NAP_MS);
}

struct error *watch(struct source *source, struct screen abilities, int stop_fd)
{
	AUTO(terminal_deinit) struct terminal terminal;
	TRY(terminal_init(&terminal, abilities));
	AUTO(view_deinit) struct view view;
	view_init(&view, &terminal, source);
	while (!view.wants_out && !is_hopeless(source)) {
		view_draw(&view);
		struct pollfd inputs[] = { { STDIN_FILENO, POLLIN, 0 }, { stop_fd, POLLIN, 0 } };
		poll(inputs, COUNT_OF(inputs), nap_ms(&view));
		if (inputs[1].revents || (inputs[0].revents & ~POLLIN))
			break;
		for (int key; !view.wants_out && (key = terminal_key()) != PRESS_NONE;)
			view_press(&view, key);
		if (!view.wants_out && !view_is_held(&view) && source_refresh(source))
			view_take_picture(&view);
	}
	return NULL;
}
