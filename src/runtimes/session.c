#include "runtimes/session.h"

#include <string.h>

#include "base/clock.h"
#include "base/containers.h"

enum {
	PAGE_SIZE_BYTES = 4096,
	MAX_PAGES = 8192, /* past that, all are forgotten, and read again as they come */
	MAX_READS_PER_STACK = 1 << 20,
};

struct session_page {
	uint64_t key; /* its number */
	uint64_t read_ns;
	uint8_t *bytes; /* NULL if it could not be read */
};

static void forget_pages(struct runtime_session *session)
{
	map_each(page, session->pages)
		free(page->bytes);
	hmfree(session->pages);
}

void session_deinit(struct runtime_session *session, const struct runtime_type *type)
{
	if (session->state)
		type->end_session(session);
	forget_pages(session);
	arrfree(session->calls);
	cleanup_close(&session->fd);
}

void session_begin(struct runtime_session *session, const struct stack_copy *stack)
{
	session->stack_ns = stack->time_ns ?: monotonic_ns();
	session->reads_left = MAX_READS_PER_STACK;
	*session->object = 0;
	session->frame_count = session->thread_id = 0;
	array_clear(session->calls);
}

static void refresh(struct runtime_session *session, struct session_page *page)
{
	uint8_t bytes[PAGE_SIZE_BYTES] = { 0 };
	uint64_t now_ns = monotonic_ns();
	ssize_t got = pread(session->fd, bytes, sizeof bytes, page->key * sizeof bytes);
	/* An address that is not mapped gives an error instead. */
	session->has_ended = !got && !pread(session->fd, bytes, 1, 0);
	if (session->has_ended)
		return;
	page->read_ns = now_ns;
	if (got > 0)
		page->bytes =
			memcpy(page->bytes ?: xrealloc(NULL, sizeof bytes), bytes, sizeof bytes);
	else
		free(TAKE(page->bytes));
}

static const uint8_t *find_page(struct runtime_session *session, uint64_t number, bool may_be_old)
{
	struct session_page *page = hmgetp_null(session->pages, number);
	if (!page && !session->has_ended) {
		if (hmlen(session->pages) >= MAX_PAGES)
			forget_pages(session);
		hmputs(session->pages, (struct session_page){ .key = number });
		page = hmgetp(session->pages, number);
	}
	if (page && page->read_ns < session->stack_ns && !session->has_ended)
		refresh(session, page);
	return page && (page->read_ns >= session->stack_ns || may_be_old) ? page->bytes : NULL;
}

static bool read_pages(struct runtime_session *session, uint8_t *to, size_t size, uint64_t address,
		       bool may_be_old)
{
	for (size_t done = 0, piece; done < size; done += piece, address += piece) {
		if (!session->reads_left)
			return false;
		session->reads_left--;
		const uint8_t *page = find_page(session, address / PAGE_SIZE_BYTES, may_be_old);
		if (!page)
			return false;
		piece = MIN(size - done, PAGE_SIZE_BYTES - address % PAGE_SIZE_BYTES);
		memcpy(to + done, page + address % PAGE_SIZE_BYTES, piece);
	}
	return true;
}

bool session_read(struct runtime_session *session, void *to, size_t size, uint64_t address)
{
	return read_pages(session, to, size, address, false);
}

bool session_recall(struct runtime_session *session, void *to, size_t size, uint64_t address)
{
	return read_pages(session, to, size, address, true);
}
