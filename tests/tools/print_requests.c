/* print_requests FILE: its requests, histograms and marked waits, as a line of fields for each. */
#include "base/cleanup.h"

#include "recording/recording.h"

static void print_request(const struct dictionary *names, const struct exchange *request)
{
	printf("request\t%s\t%u\t%ju\t%ju\t%ju\t%ju\t%u\t%u\t%u\t%ju\t%ju\t%ju",
	       dictionary_text(names, request->address), request->flags, request->start_ns,
	       request->start_ns + request->duration_ns, request->connection, request->number,
	       request->weight, names->threads[request->reader].tid,
	       names->threads[request->sender].tid, request->start_ns + request->read_after_ns,
	       request->parent_connection, request->parent_number);
	for (int i = 0; i < PEERS_PER_REQUEST && request->calls[i].count; i++)
		printf("\t%s\t%u", dictionary_text(names, request->calls[i].address),
		       request->calls[i].count);
	putchar('\n');
}

static void print_event(void *context, const struct event *event)
{
	const struct dictionary *names = context;
	const struct request_count *bar = &event->request_count;
	const struct sample *wait = &event->sample;
	if (event->type == EVENT_REQUEST)
		print_request(names, &event->request);
	else if (event->type == EVENT_REQUEST_COUNT)
		printf("bar\t%s\t%u\t%ju\t%ju\t%ju\t%ju\n", dictionary_text(names, bar->address),
		       bar->flags, bar->count, bar->low_ns, bar->width_ns, bar->ns);
	else if (event->type == EVENT_SAMPLE && wait->state == STATE_BLOCKED)
		printf("wait\t%s\t%u\t%u\n", dictionary_text(names, wait->object), wait->flags,
		       names->threads[wait->thread].tid);
}

int main(int argc, char **argv)
{
	AUTO(recording_cleanup) struct recording *recording = NULL;
	AUTO_ERROR struct error *error = recording_open(argv[argc - 1], &recording);
	error = error ?: recording_replay(recording, print_event, &recording->dictionary);
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return !!error;
}
