#include "capture/counters/event_list.h"

#include <errno.h>
#include <expat.h>
#include <string.h>

#include "base/containers.h"
#include "capture/counters/choose.h"

#define LIST "ps_hwpc_eventlist"
#define EVENT "ps_hwpc_event"
#define MOST_BYTES (1 << 20)
#define MOST_EVENTS 1000
#define SPACE " \t\r\n"

struct list_reader {
	XML_Parser parser;
	struct counter_plan *plan;
	enum count_domain domain;
	int depth, event_count;
	char *name,
		*text;	/* of the open event: its attribute, and its content as an stb_ds array */
	uintmax_t line; /* of the open event, or of the error */
	struct error *error;
};

static void list_reader_deinit(struct list_reader *reader)
{
	XML_ParserFree(reader->parser);
	free(reader->name);
	arrfree(reader->text);
	error_destroy(reader->error);
}

/* Keeps the first error. Accepts NULL. */
static void stop_on(struct list_reader *reader, uintmax_t line, struct error *error)
{
	if (!error || reader->error) {
		error_destroy(error);
		return;
	}
	reader->error = error;
	reader->line = line;
	XML_StopParser(reader->parser, XML_FALSE);
}

static void stop_here_on(struct list_reader *reader, struct error *error)
{
	stop_on(reader, XML_GetCurrentLineNumber(reader->parser), error);
}

static char *trimmed(const char *text)
{
	text += strspn(text, SPACE);
	size_t length = strlen(text);
	while (length && strchr(SPACE, text[length - 1]))
		length--;
	return xstrndup(text, length);
}

static char *copy_attribute(const char **attributes, const char *name, const char *otherwise)
{
	for (; *attributes; attributes += 2)
		if (strcasecmp(attributes[0], name) == 0)
			return trimmed(attributes[1]);
	return xstrdup(otherwise);
}

static struct error *explain_other_root(const char *element)
{
	if (strcasecmp(element, "ps_hwpc_profile") == 0)
		return error_new("this is a PerfSuite profiling configuration, not an event list\n"
				 "To take stacks on its event, use --sample-on EVENT/THRESHOLD.");
	if (strcasestr(element, "hwpc") && strcasestr(element, "report"))
		return error_new("this is a PerfSuite report, not an event list\n"
				 "A list begins with <" LIST ">.");
	return error_new("an event list begins with <" LIST ">, not <%.80s>", element);
}

static struct error *begin_list(struct list_reader *reader, const char *element,
				const char **attributes)
{
	static const char *const domains[DOMAIN_COUNT] = { "all", "user", "kernel" };
	if (strcasecmp(element, LIST) != 0)
		return explain_other_root(element);
	AUTO_FREE char *domain = copy_attribute(attributes, "domain", "user");
	for (reader->domain = 0; reader->domain < DOMAIN_COUNT; reader->domain++)
		if (strcasecmp(domain, domains[reader->domain]) == 0)
			return NULL;
	return error_new("the domain is user, kernel or all, not '%.80s'", domain);
}

static struct error *begin_event(struct list_reader *reader, const char *element,
				 const char **attributes)
{
	if (reader->depth > 2)
		return error_new("<%.80s> is inside the <" EVENT
				 "> of line %ju, which needs its '/>'",
				 element, reader->line);
	if (strcasecmp(element, EVENT) != 0)
		return error_new("expected <" EVENT ">, not <%.80s>", element);
	if (++reader->event_count > MOST_EVENTS)
		return error_new("a list holds at most %d events", MOST_EVENTS);
	AUTO_FREE char *type = copy_attribute(attributes, "type", "preset");
	if (strcasecmp(type, "preset") != 0 && strcasecmp(type, "native") != 0)
		return error_new("the type is preset or native, not '%.80s'", type);
	free(reader->name);
	reader->name = copy_attribute(attributes, "name", "");
	reader->line = XML_GetCurrentLineNumber(reader->parser);
	array_clear(reader->text);
	return NULL;
}

static struct error *end_event(struct list_reader *reader)
{
	arrput(reader->text, '\0');
	AUTO_FREE char *text = trimmed(reader->text);
	const char *name = *reader->name ? reader->name : text;
	if (!*name)
		return error_new("this event has no name");
	return plan_add_counter(reader->plan, name, reader->domain, NULL);
}

static void on_start(void *context, const char *element, const char **attributes)
{
	struct list_reader *reader = context;
	stop_here_on(reader, reader->depth++ ? begin_event(reader, element, attributes)
					     : begin_list(reader, element, attributes));
}

static void on_end(void *context, const char *element)
{
	struct list_reader *reader = context;
	(void)element;
	if (reader->error)
		return;
	if (--reader->depth)
		stop_on(reader, reader->line, end_event(reader));
	else if (!reader->event_count)
		stop_here_on(reader, error_new("the list has no <" EVENT ">"));
}

static void on_text(void *context, const char *text, int length)
{
	struct list_reader *reader = context;
	AUTO_FREE char *copy = xstrndup(text, length);
	const char *word = copy + strspn(copy, SPACE);
	if (reader->depth == 2 && length)
		memcpy(arraddnptr(reader->text, length), text, length);
	else if (*word)
		stop_here_on(reader, error_new("'%.40s' is outside any <" EVENT ">", word));
}

/* Without entities there is nothing to load, and nothing to expand. */
static void on_entity(void *context, const char *name, int is_parameter, const char *value,
		      int length, const char *base, const char *system_id, const char *public_id,
		      const char *notation)
{
	(void)is_parameter, (void)value, (void)length, (void)base;
	(void)system_id, (void)public_id, (void)notation;
	stop_here_on(context,
		     error_new("an event list cannot declare entities, such as '%.80s'", name));
}

static void on_unknown_entity(void *context, const char *name, int is_parameter)
{
	(void)is_parameter;
	stop_here_on(context, error_new("undefined entity '%.80s'", name));
}

static const char *explain_bad_xml(const struct list_reader *reader)
{
	enum XML_Error code = XML_GetErrorCode(reader->parser);
	if (code == XML_ERROR_NO_ELEMENTS)
		return reader->depth ? "it ends before </" LIST ">" : "it is empty";
	if (code == XML_ERROR_UNKNOWN_ENCODING)
		return "unknown encoding; declare and save it as UTF-8";
	return XML_ErrorString(code);
}

struct error *plan_add_event_list(struct counter_plan *plan, const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *bytes = xcalloc(MOST_BYTES + 1, 1);
	size_t size = file ? fread(bytes, 1, MOST_BYTES + 1, file) : 0;
	if (!file || ferror(file))
		return error_errno(errno, "cannot read %s", path);

	AUTO(list_reader_deinit)
	struct list_reader reader = { .parser = XML_ParserCreate(NULL), .plan = plan };
	if (!reader.parser)
		return error_errno(ENOMEM, "cannot read %s", path);
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetEntityDeclHandler(reader.parser, on_entity);
	XML_SetSkippedEntityHandler(reader.parser, on_unknown_entity);
	bool is_whole = size <= MOST_BYTES;
	if (XML_Parse(reader.parser, bytes, size, is_whole) == XML_STATUS_OK)
		return is_whole ? NULL : error_new("%s: an event list is at most 1 MB", path);
	if (reader.error)
		return error_new("%s:%ju: %s", path, reader.line, reader.error->message);
	return error_new("%s:%ju: bad XML: %s", path,
			 (uintmax_t)XML_GetCurrentLineNumber(reader.parser),
			 explain_bad_xml(&reader));
}
