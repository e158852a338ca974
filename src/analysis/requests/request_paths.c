#include "analysis/requests/request_paths.h"

#include "base/search.h"

void tracer_init(struct tracer *tracer, const struct traffic *traffic)
{
	*tracer = (struct tracer){ .traffic = traffic };
	slice_index_init(&tracer->index, &traffic->profile->query);
}

void tracer_deinit(struct tracer *tracer)
{
	slice_index_deinit(&tracer->index);
}

struct request_step *trace_request(struct tracer *tracer, const struct request *request)
{
	struct interval interval = { request->sender ?: request->reader,
				     .window = { request->start_ns, request->end_ns } };
	struct request_step *steps = NULL;
	(void)tracer;
	arrput(steps, (struct request_step){ .interval = interval });
	return steps;
}

void request_group_init(struct request_group *group, struct tracer *tracer,
			const struct request *const *requests, size_t count,
			enum part_grouping grouping)
{
	const struct profile *profile = tracer->traffic->profile;
	*group = (struct request_group){ 0 };
	AUTO_ARRAY struct part *all = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct request *request = requests[i];
		group->count += request->weight;
		group->ns += (double)request->weight * request_ns(request);
		group->is_estimated |= request->weight > 1;
		AUTO(path_deinit) struct path path;
		path_init_within(&path, profile_timeline(profile),
				 request->sender ?: request->reader,
				 (struct window){ request->start_ns, request->end_ns });
		AUTO_ARRAY struct part *parts = find_parts(&path, &tracer->index);
		array_each(part, parts) {
			part->ns *= request->weight;
			part->estimated_ns *= request->weight;
			arrput(all, *part);
		}
	}
	AUTO_ARRAY struct part *ranked = rank_parts(profile, all, grouping);
	array_each(part, ranked)
		arrput(group->path, (struct request_part){ .part = *part });
}

void request_group_deinit(struct request_group *group)
{
	arrfree(group->path);
}

void latencies_init(struct latencies *latencies, struct tracer *tracer,
		    const struct service *service, enum part_grouping grouping)
{
	const struct request **listed = service->listed;
	uint64_t over_ns = tracer->traffic->profile->filter->slower_than_ns
				   ?: service_percentile_ns(service, 0.99);
	size_t slow = search_first(i, arrlenu(listed), request_ns(listed[i]) <= over_ns);
	*latencies = (struct latencies){ .over_ns = over_ns, .slow_count = slow };
	request_group_init(&latencies->slow, tracer, listed, slow, grouping);
	request_group_init(&latencies->typical, tracer, listed ? listed + slow : NULL,
			   arrlenu(listed) - slow, grouping);
}

void latencies_deinit(struct latencies *latencies)
{
	request_group_deinit(&latencies->slow);
	request_group_deinit(&latencies->typical);
}
