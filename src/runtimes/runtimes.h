/* The runtimes that dwell knows, and the forms in which they list generated code. */
#pragma once
#include "runtimes/runtime.h"

/* By kind. RUNTIME_NONE has NULL, and others may. */
extern const struct runtime_type *const runtime_types[RUNTIME_KIND_COUNT];

void runtime_detect(int fd, struct runtime_image *image);

/* What a runtime means by a name that it wrote into a perf map or jitdump. */
struct listed_name {
	char *function, *file;
	unsigned roles;
};

/* A name of no known form stays as it is, with no file. */
void listed_name_init(struct listed_name *name, const char *listed);
void listed_name_deinit(struct listed_name *name);
/* With -X perf, CPython calls each function through a copy of one stub, listed under its name. */
bool is_python_stub(const char *listed);
