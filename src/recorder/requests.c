#include "recorder/requests.h"

#include "base/containers.h"
#include "recorder/wait_object.h"

void requests_deinit(struct requests *requests)
{
	array_each(address, requests->addresses)
		free(*address);
	arrfree(requests->addresses);
}

void requests_add_endpoint(struct requests *requests, uint32_t number,
			   const struct endpoint *endpoint)
{
	while (arrlenu(requests->addresses) <= number)
		arrput(requests->addresses, NULL);
	requests->addresses[number] = name_endpoint(endpoint);
}

static string_id address_of(struct requests *requests, uint32_t endpoint)
{
	return dictionary_add_string(&requests->threads->journal->dictionary,
				     requests->addresses[endpoint]);
}

void requests_add(struct requests *requests, const struct observed_request *observed)
{
	struct exchange request = {
		.address = address_of(requests, observed->endpoint),
		.flags = observed->flags,
		.start_ns = observed->start_ns,
		.duration_ns = observed->end_ns - observed->start_ns,
		.connection = observed->connection,
		.number = observed->number,
		.weight = observed->weight,
		.reader = threads_id_of(requests->threads, observed->reader_key),
		.sender = threads_id_of(requests->threads, observed->sender_key),
		.read_after_ns = MAX(observed->read_ns, observed->start_ns) - observed->start_ns,
		.parent_connection = observed->parent_connection,
		.parent_number = observed->parent_number,
	};
	for (size_t i = 0; i < PEERS_PER_REQUEST && observed->calls[i].count; i++) {
		const struct observed_calls *calls = &observed->calls[i];
		request.calls[i] = (struct request_calls){ address_of(requests, calls->endpoint),
							   calls->count, calls->ns };
	}
	writer_add(requests->threads->journal->writer,
		   &(struct event){ .type = EVENT_REQUEST, .request = request });
}

void requests_add_count(struct requests *requests, const struct observed_request_count *observed)
{
	struct request_count count = { .address = address_of(requests, observed->endpoint),
				       .flags = observed->flags,
				       .start_ns = observed->start_ns,
				       .duration_ns = observed->duration_ns,
				       .count = observed->count,
				       .low_ns = observed->low_ns,
				       .width_ns = observed->width_ns,
				       .ns = observed->ns };
	writer_add(requests->threads->journal->writer,
		   &(struct event){ .type = EVENT_REQUEST_COUNT, .request_count = count });
}
