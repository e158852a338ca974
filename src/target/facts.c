#include "target/facts.h"

#include <fcntl.h>
#include <string.h>

#include "base/containers.h"

void facts_deinit(struct facts *facts)
{
	for (ptrdiff_t i = 0; i < shlen(facts->by_key); i++)
		free(facts->by_key[i].text);
	shfree(facts->by_key);
}

struct fact *facts_put(struct facts *facts, const char *key, enum fact_type type,
		       const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	if (!facts->by_key)
		sh_new_arena(facts->by_key);
	if (shgeti(facts->by_key, key) < 0)
		shputs(facts->by_key, (struct fact){ .key = (char *)key });
	struct fact *fact = shgetp(facts->by_key, key);
	fact->is_news |= !fact->text || strcmp(fact->text, text) != 0;
	free(fact->text);
	fact->text = text;
	fact->type = type;
	fact->amount = fact->step = 0;
	return fact;
}

void facts_measure(struct facts *facts, const char *key, double amount, double step,
		   const char *text)
{
	struct fact *fact = facts_put(facts, key, FACT_MEASURED, "%s", text);
	fact->amount = amount;
	fact->step = step;
}

char *read_setting(const char *path_format, ...)
{
	va_list args;
	va_start(args, path_format);
	AUTO_FREE char *path = xvasprintf(path_format, args);
	va_end(args);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[4096];
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
	return size < 0 ? NULL : xstrndup(text, size - (size && text[size - 1] == '\n'));
}
