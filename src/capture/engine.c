#include "capture/engine.h"

#include <string.h>

#include "capture/bpf/bpf_engine.h"

struct error *engine_create(const char *name, const struct capture_options *options,
			    const struct capture_sink *sink, struct engine **result)
{
	if (strcmp(name, "auto") != 0 && strcmp(name, bpf_engine_type.name) != 0)
		return error_new("'%s' is not an engine\nThe choices are auto and bpf.", name);
	return bpf_engine_type.create(options, sink, result);
}
