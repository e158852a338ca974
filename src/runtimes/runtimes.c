#include "runtimes/runtimes.h"

#include <string.h>

#include "base/containers.h"
#include "runtimes/go/go.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/node/node.h"
#include "runtimes/python/python.h"

const struct runtime_type *const runtime_types[RUNTIME_KIND_COUNT] = {
	[RUNTIME_PYTHON] = &python_runtime,
	[RUNTIME_NODE] = &node_runtime,
	[RUNTIME_JVM] = &jvm_runtime,
	[RUNTIME_GO] = &go_runtime,
};

void runtime_detect(int fd, struct runtime_image *image)
{
	*image = (struct runtime_image){ 0 };
	struct exports exports;
	if (!exports_init(&exports, fd))
		return;
	for (int kind = RUNTIME_NONE + 1; kind < RUNTIME_KIND_COUNT; kind++)
		if (runtime_types[kind] && runtime_types[kind]->detect(&exports, image))
			break;
	image->code_offset = exports_file_offset(&exports, image->code_address);
}

#define PYTHON_STUB "py::"

bool is_python_stub(const char *listed)
{
	return strncmp(listed, PYTHON_STUB, strlen(PYTHON_STUB)) == 0;
}

/* "py::Invoice.add_up:/srv/shop.py" */
static void split_python_name(struct listed_name *name, const char *rest)
{
	const char *colon = strchrnul(rest, ':');
	name->function = xstrndup(rest, colon - rest);
	name->file = xstrdup(colon + (*colon != 0));
	name->roles = python_runtime.roles_of_file(name->file, NULL);
}

/* Cuts ":12" off the end. */
static void drop_number(char *text)
{
	char *colon = strrchr(text, ':');
	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
		*colon = 0;
}

/* "JS:*addUp /srv/shop.js:12:3": the mark is the compiler's tier, and the line is the first. */
static void split_javascript_name(struct listed_name *name, const char *rest)
{
	rest += strspn(rest, "~^+*'");
	const char *space = strstr(rest, " /") ?: strrchr(rest, ' ') ?: strchr(rest, 0);
	name->function = space == rest ? xstrdup("(anonymous)") : xstrndup(rest, space - rest);
	name->file = xstrdup(space + (*space != 0));
	drop_number(name->file);
	drop_number(name->file);
	name->roles = node_runtime.roles_of_file(name->file, NULL);
}

void listed_name_init(struct listed_name *name, const char *listed)
{
	static const struct {
		const char *prefix;
		void (*split)(struct listed_name *name, const char *rest);
	} forms[] = {
		{ PYTHON_STUB, split_python_name },
		{ "JS:", split_javascript_name },
		{ "LazyCompile:", split_javascript_name },
	};
	*name = (struct listed_name){ 0 };
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (strncmp(listed, forms[i].prefix, strlen(forms[i].prefix)) == 0)
			forms[i].split(name, listed + strlen(forms[i].prefix));
	name->function = name->function ?: xstrdup(listed);
}

void listed_name_deinit(struct listed_name *name)
{
	free(name->function);
	free(name->file);
}
