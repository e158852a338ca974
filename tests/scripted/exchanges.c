#include "scripted/exchanges.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/containers.h"
#include "capture/bpf/request_protocol.h"
#include "scripted/scripted.h"

#define NEVER UINT64_MAX

struct timed_message {
	uint64_t time_ns, thread_key;
	const struct scripted_message *message;
};

struct pairing {
	struct scripted_exchanges *exchanges;
	struct latest {
		uint64_t key; /* a connection */
		size_t value; /* one more than the index of its latest exchange */
	} * latest;
};

static int compare_messages(const void *left, const void *right)
{
	const struct timed_message *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns)
		       ?: COMPARE(a->thread_key, b->thread_key) ?: COMPARE(a->message, b->message);
}

static struct timed_message *list_messages(const struct script *script)
{
	struct timed_message *messages = NULL;
	array_each(thread, script->threads) {
		struct timed_message timed = { SCRIPTED_START_NS + thread->start_ns,
					       thread - script->threads + 1, NULL };
		size_t step = 0;
		array_each(message, thread->messages) {
			while (step < message->steps_before)
				timed.time_ns += thread->steps[step++].length_ns;
			timed.message = message;
			arrput(messages, timed);
		}
	}
	array_sort(messages, compare_messages);
	return messages;
}

static uint32_t number_endpoint(struct scripted_exchanges *exchanges,
				const struct scripted_message *message)
{
	struct endpoint endpoint = { .family = AF_UNIX, .is_peer = message->is_call };
	const char *colon = strchr(message->address, ':');
	if (colon) {
		AUTO_FREE char *host = xstrndup(message->address, colon - message->address);
		endpoint.family = AF_INET;
		endpoint.port = strtoul(colon + 1, NULL, 10);
		inet_pton(AF_INET, host, endpoint.address);
	} else {
		snprintf(endpoint.address, sizeof endpoint.address, "%s", message->address);
	}
	array_each(known, exchanges->endpoints)
		if (memcmp(known, &endpoint, sizeof endpoint) == 0)
			return known - exchanges->endpoints;
	arrput(exchanges->endpoints, endpoint);
	return arrlenu(exchanges->endpoints) - 1;
}

static uint64_t connection_of(uint32_t number, bool is_call)
{
	return 2 * (uint64_t)number + is_call;
}

static struct observed_request *find_latest(struct pairing *pairing, uint64_t connection)
{
	size_t place = hmget(pairing->latest, connection);
	return place ? &pairing->exchanges->all[place - 1] : NULL;
}

static void ask(struct pairing *pairing, const struct timed_message *timed)
{
	const struct scripted_message *message = timed->message;
	uint64_t connection = connection_of(message->connection, message->is_call);
	const struct observed_request *before = find_latest(pairing, connection);
	const struct observed_request *parent =
		find_latest(pairing, connection_of(message->parent_connection, false));
	struct observed_request asked = {
		.connection = connection,
		.number = before ? before->number + 1 : 1,
		.start_ns = timed->time_ns - message->queued_ns,
		.end_ns = NEVER,
		.endpoint = number_endpoint(pairing->exchanges, message),
		.flags = (message->is_call ? REQUEST_IS_CALL : 0) |
			 (message->is_out_of_turn ? REQUEST_OUT_OF_TURN : 0),
		.weight = message->is_out_of_turn ? 0 : message->weight,
	};
	if (!message->is_call) {
		asked.reader_key = timed->thread_key;
		asked.read_ns = timed->time_ns;
	} else {
		asked.sender_key = timed->thread_key;
	}
	if (message->is_call && parent && parent->end_ns == NEVER) {
		asked.parent_connection = parent->connection;
		asked.parent_number = parent->number;
	}
	arrput(pairing->exchanges->all, asked);
	hmput(pairing->latest, connection, arrlenu(pairing->exchanges->all));
}

static void answer(struct pairing *pairing, const struct timed_message *timed)
{
	const struct scripted_message *message = timed->message;
	struct observed_request *asked =
		find_latest(pairing, connection_of(message->connection, message->is_call));
	if (!asked)
		return;
	asked->end_ns = timed->time_ns - message->queued_ns;
	if (!message->is_call) {
		asked->sender_key = timed->thread_key;
		return;
	}
	asked->reader_key = timed->thread_key;
	asked->read_ns = timed->time_ns;
	struct observed_request *parent = find_latest(pairing, asked->parent_connection);
	if (!parent)
		return;
	struct observed_calls *calls = parent->calls;
	while (calls->count && calls->endpoint != asked->endpoint &&
	       calls < parent->calls + PEERS_PER_REQUEST - 1)
		calls++;
	*calls = (struct observed_calls){ asked->endpoint, calls->count + 1,
					  calls->ns + asked->end_ns - asked->start_ns };
}

static int compare_ends(const void *left, const void *right)
{
	const struct observed_request *a = left, *b = right;
	return COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->connection, b->connection);
}

void exchanges_init(struct scripted_exchanges *exchanges, const struct script *script)
{
	*exchanges = (struct scripted_exchanges){ .counted_ns = SCRIPTED_START_NS };
	struct pairing pairing = { .exchanges = exchanges };
	AUTO_ARRAY struct timed_message *messages = list_messages(script);
	array_each(timed, messages)
		(timed->message->is_answer ? answer : ask)(&pairing, timed);
	hmfree(pairing.latest);
	array_sort(exchanges->all, compare_ends);
}

void exchanges_deinit(struct scripted_exchanges *exchanges)
{
	arrfree(exchanges->all);
	arrfree(exchanges->endpoints);
}

struct bar_entry {
	struct bar_key {
		uint32_t endpoint, flags;
		uint64_t bar;
	} key;
	uint64_t count, ns;
};

static void count_in_bar(struct bar_entry **bars, const struct observed_request *request)
{
	bool has_latency = !(request->flags & ~REQUEST_IS_CALL);
	uint64_t ns = has_latency ? request->end_ns - request->start_ns : 0;
	struct bar_key key = { request->endpoint, request->flags, bar_of(ns) };
	if (hmgeti(*bars, key) < 0)
		hmputs(*bars, (struct bar_entry){ .key = key });
	hmgetp(*bars, key)->count++;
	hmgetp(*bars, key)->ns += ns;
}

void exchanges_send(struct scripted_exchanges *exchanges, const struct capture_sink *sink,
		    uint64_t time_ns, bool is_last)
{
	for (; exchanges->introduced < arrlenu(exchanges->endpoints); exchanges->introduced++)
		sink->endpoint(sink->context, exchanges->introduced,
			       &exchanges->endpoints[exchanges->introduced]);
	struct bar_entry *bars = NULL;
	for (; exchanges->sent < arrlenu(exchanges->all); exchanges->sent++) {
		struct observed_request request = exchanges->all[exchanges->sent];
		if (request.end_ns > time_ns && !is_last)
			break;
		if (request.start_ns > time_ns)
			continue;
		if (request.end_ns > time_ns) {
			request.end_ns = time_ns;
			request.flags |= REQUEST_UNANSWERED;
		}
		count_in_bar(&bars, &request);
		if (request.weight)
			sink->request(sink->context, &request);
	}
	map_each(bar, bars)
		sink->request_count(sink->context,
				    &(struct observed_request_count){
					    exchanges->counted_ns, time_ns - exchanges->counted_ns,
					    bar_low_ns(bar->key.bar),
					    UINT64_C(1) << bar_width_shift(bar->key.bar),
					    bar->count, bar->ns, bar->key.endpoint,
					    bar->key.flags });
	hmfree(bars);
	exchanges->counted_ns = time_ns;
}
