#include "target/inspection.h"

#include "base/containers.h"
#include "base/parallel.h"
#include "target/proc.h"

#define LEAST_SHARE 8

static void keep_mapping(void *context, const struct mapping *mapping)
{
	struct inspection *inspection = context;
	arrput(inspection->mappings, *mapping);
	arrlast(inspection->mappings).path = xstrdup(mapping->path);
}

static void inspect(void *inspections, size_t index)
{
	struct inspection *inspection = (struct inspection *)inspections + index;
	inspection->executable = proc_read_link(inspection->tid, "exe");
	inspection->arguments = proc_read_arguments(inspection->tid, &inspection->argument_bytes,
						    &inspection->are_arguments_cut);
	AUTO_ERROR struct error *error =
		proc_each_mapping(inspection->tid, keep_mapping, inspection);
	inspection->errnum = error ? error->errnum : 0;
}

void inspect_processes(struct inspection *inspections, size_t count, unsigned workers)
{
	parallel_for(count, workers, LEAST_SHARE, inspect, inspections);
}

void inspection_deinit(struct inspection *inspection)
{
	free(inspection->executable);
	free(inspection->arguments);
	array_each(mapping, inspection->mappings)
		free((char *)mapping->path);
	arrfree(inspection->mappings);
}
