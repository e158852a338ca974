/*
 * Finds requests and calls in the order of a connection's reads and sends. Pure, and shared by the
 * BPF programs and their unit test. docs/requests.md has the rules in words.
 *
 * One side asks and the other answers. On an accepted connection a read asks and a send answers; on
 * an opened one it is the other way round. Arrivals only lend their time to the reads, so it does
 * not matter who delivers them.
 */
#pragma once
#include "capture/observations.h"

#define RULE static inline __attribute__((always_inline))

/* After so long a silence, more bytes in the same direction are another message. */
#define PAUSE_NS_OF_MESSAGE 500000000ULL
/* A client that says this little and hangs up this soon was not waiting for an answer. */
#define FAREWELL_BYTES 96
#define FAREWELL_NS 50000000ULL
/* A send is seen when it returns, and one of this size may have taken all the time since the last.
 */
#define BLOCKING_BYTES (32 << 10)
#define TLS_HEADER_BYTES 5
/* A TLS 1.3 client sends its first request without waiting for the server's session tickets. */
#define LAST_OF_HANDSHAKE 4

enum step_type {
	STEP_READ,
	STEP_SEND,
	STEP_LOOK, /* time has passed */
	STEP_END,  /* of the connection, or of the recording */
};

struct step {
	uint64_t time_ns;
	uint64_t arrival_ns; /* of what is read; 0 if nothing has arrived since the last read */
	uint64_t thread_key; /* 0 in a read: the bytes are there, but nobody has read them */
	uint32_t type;	     /* enum step_type */
	uint32_t bytes;
	bool has_unread;   /* in a send: input that cannot be a response to it */
	bool is_backed_up; /* the send buffer is full */
	bool has_hung_up;  /* either side */
};

enum phase {
	PHASE_NEW,
	PHASE_ASKED,
	PHASE_ANSWERED,
	PHASE_SETTLED, /* and reported */
	PHASE_RESUMED, /* more was sent after that */
};

struct conversation {
	uint32_t phase; /* enum phase */
	bool is_call, is_announced, is_backed_up, was_overtaken;
	bool was_forgiven, is_distrusted, is_one_way;
	uint64_t active_ns; /* when the message last went on */
	uint64_t asked_bytes, answered_bytes;
	/* The answer's last piece, and how it stood without that. */
	uint64_t tail_bytes, earlier_end_ns, earlier_read_ns, earlier_thread_key;
	struct observed_request current;
};

/* TLS's close_notify, under ChaCha20 in 1.2, any cipher in 1.3, and AES-GCM in 1.2. */
RULE bool is_alert(uint64_t bytes)
{
	return bytes < 32 && (1U << 23 | 1U << 24 | 1U << 31) >> bytes & 1;
}

/* OpenSSL reads a record's header by itself. */
RULE bool may_be_alert(const struct step *step)
{
	return is_alert(step->bytes) ||
	       (step->type == STEP_READ &&
		(step->bytes == TLS_HEADER_BYTES || is_alert(step->bytes + TLS_HEADER_BYTES)));
}

RULE bool awaits_reply(const struct conversation *talk)
{
	return talk->is_call && talk->phase == PHASE_ASKED && !talk->is_one_way;
}

RULE uint64_t moment_of(const struct step *step)
{
	return step->arrival_ns ?: step->time_ns;
}

RULE bool follows_pause(const struct conversation *talk, const struct step *step)
{
	bool is_leftover = step->type == STEP_READ && !step->arrival_ns;
	bool may_have_blocked = step->type == STEP_SEND && step->bytes >= BLOCKING_BYTES;
	return !is_leftover && !may_have_blocked && !talk->is_backed_up && !step->is_backed_up &&
	       moment_of(step) > talk->active_ns + PAUSE_NS_OF_MESSAGE;
}

RULE bool report_current(const struct conversation *talk, uint32_t flags, uint64_t end_ns,
			 struct observed_request *out)
{
	*out = talk->current;
	out->flags |= flags | (talk->is_distrusted ? REQUEST_OUT_OF_TURN : 0);
	out->end_ns = end_ns > out->start_ns ? end_ns : out->start_ns;
	return true;
}

RULE bool is_farewell(const struct conversation *talk)
{
	return talk->current.number > 1 && is_alert(talk->asked_bytes) &&
	       (!talk->answered_bytes || talk->answered_bytes == talk->asked_bytes);
}

RULE bool report_answered(struct conversation *talk, bool is_closing, struct observed_request *out)
{
	struct observed_request *current = &talk->current;
	bool is_resumed = talk->phase == PHASE_RESUMED;
	talk->phase = PHASE_SETTLED;
	if (is_closing && (is_resumed ? is_alert(talk->answered_bytes) : is_farewell(talk)))
		return false;
	if (is_closing && is_alert(talk->tail_bytes) && talk->answered_bytes > talk->tail_bytes) {
		current->end_ns = talk->earlier_end_ns;
		current->read_ns = talk->earlier_read_ns;
		if (talk->is_call)
			current->reader_key = talk->earlier_thread_key;
		else
			current->sender_key = talk->earlier_thread_key;
	}
	return report_current(talk, is_resumed ? REQUEST_RESUMED : 0, current->end_ns, out);
}

RULE bool flows_one_way(const struct conversation *talk)
{
	return talk->is_one_way || talk->active_ns > talk->current.start_ns + PAUSE_NS_OF_MESSAGE;
}

RULE bool report_unanswered(const struct conversation *talk, const struct step *end,
			    struct observed_request *out)
{
	bool is_brief = end->has_hung_up && talk->current.number > 1 &&
			talk->asked_bytes <= FAREWELL_BYTES &&
			end->time_ns < talk->current.start_ns + FAREWELL_NS;
	if (!talk->is_announced && (is_brief || is_farewell(talk)))
		return false;
	return report_current(talk, flows_one_way(talk) ? REQUEST_ONE_WAY : REQUEST_UNANSWERED,
			      end->time_ns, out);
}

RULE void begin_asking(struct conversation *talk, const struct step *step)
{
	struct observed_request *current = &talk->current;
	current->number++;
	current->start_ns = talk->active_ns = moment_of(step);
	current->flags = talk->is_call	    ? REQUEST_IS_CALL
			 : step->arrival_ns ? 0
					    : REQUEST_ARRIVAL_UNSEEN;
	current->read_ns = talk->is_call || !step->thread_key ? 0 : step->time_ns;
	current->reader_key = talk->is_call ? 0 : step->thread_key;
	current->sender_key = talk->is_call ? step->thread_key : 0;
	talk->phase = PHASE_ASKED;
	talk->asked_bytes = step->bytes;
	talk->answered_bytes = talk->tail_bytes = 0;
	talk->is_announced = talk->was_overtaken = false;
}

RULE bool ask_more(struct conversation *talk, const struct step *step, struct observed_request *out)
{
	struct observed_request *current = &talk->current;
	if (!talk->is_call && !current->reader_key) {
		current->reader_key = step->thread_key;
		current->read_ns = step->thread_key ? step->time_ns : 0;
		talk->asked_bytes = step->bytes;
		return false;
	}
	if (may_be_alert(step) || !follows_pause(talk, step)) {
		talk->asked_bytes += step->bytes;
		if (!may_be_alert(step) && (talk->is_call || step->arrival_ns))
			talk->active_ns = moment_of(step);
		return false;
	}
	report_current(talk, REQUEST_ONE_WAY, talk->active_ns, out);
	begin_asking(talk, step);
	talk->is_one_way = true;
	return true;
}

RULE bool ask_anew(struct conversation *talk, const struct step *step, struct observed_request *out)
{
	struct observed_request *current = &talk->current;
	bool is_answered = talk->phase == PHASE_ANSWERED || talk->phase == PHASE_RESUMED;
	bool overlaps = talk->is_call ? is_answered && step->has_unread : talk->was_overtaken;
	if (overlaps && !talk->was_forgiven && current->number - 2 <= LAST_OF_HANDSHAKE - 2) {
		talk->was_forgiven = true;
		overlaps = false;
	} else if (!overlaps && step->arrival_ns > current->read_ns &&
		   step->arrival_ns < current->end_ns) {
		current->end_ns = step->arrival_ns; /* the sender was held up in its system call */
	}
	/* A client that gives up says so out of turn, which takes nothing from its last request. */
	bool is_closing = may_be_alert(step);
	talk->is_distrusted |= overlaps && !is_closing;
	bool has_report = is_answered && report_answered(talk, is_closing, out);
	talk->is_distrusted |= overlaps;
	begin_asking(talk, step);
	return has_report;
}

RULE bool answer(struct conversation *talk, const struct step *step, struct observed_request *out)
{
	struct observed_request *current = &talk->current;
	bool is_leftover = talk->is_call && !step->arrival_ns && talk->phase != PHASE_ASKED;
	if (talk->phase == PHASE_NEW || (is_leftover && talk->phase == PHASE_SETTLED))
		return false; /* a greeting, or the end of what began before the recording */
	bool has_report = talk->phase == PHASE_ANSWERED && follows_pause(talk, step) &&
			  report_answered(talk, false, out);
	if (talk->phase == PHASE_SETTLED) {
		talk->phase = PHASE_RESUMED;
		talk->answered_bytes = 0;
	} else if (talk->phase == PHASE_ASKED) {
		talk->phase = PHASE_ANSWERED;
		talk->is_one_way = false;
		current->flags |= talk->is_call && !step->arrival_ns ? REQUEST_ARRIVAL_UNSEEN : 0;
	}
	if (!is_leftover) {
		talk->earlier_end_ns = current->end_ns;
		talk->earlier_read_ns = current->read_ns;
		talk->earlier_thread_key =
			talk->is_call ? current->reader_key : current->sender_key;
		talk->tail_bytes = 0;
		current->end_ns = moment_of(step);
	}
	talk->tail_bytes += step->bytes;
	talk->answered_bytes += step->bytes;
	talk->active_ns = step->time_ns;
	if (talk->is_call) {
		current->read_ns = step->time_ns;
		current->reader_key = step->thread_key;
	} else {
		current->sender_key = step->thread_key;
		talk->was_overtaken |= step->has_unread;
	}
	return has_report;
}

/* Whether a look now could change anything. */
RULE bool is_due_a_look(const struct conversation *talk, uint64_t now)
{
	bool is_pending = talk->phase == PHASE_ANSWERED ||
			  (talk->phase == PHASE_ASKED && !talk->is_announced);
	return is_pending && now > talk->active_ns + PAUSE_NS_OF_MESSAGE;
}

RULE bool look(struct conversation *talk, const struct step *step, struct observed_request *out)
{
	if (!is_due_a_look(talk, step->time_ns) || (talk->is_call && step->has_unread))
		return false;
	if (talk->phase == PHASE_ANSWERED) {
		if (!talk->is_backed_up && !step->is_backed_up)
			return report_answered(talk, step->has_hung_up, out);
		talk->is_backed_up = step->is_backed_up;
		talk->active_ns = step->time_ns;
		return false;
	}
	if (talk->is_distrusted || step->has_hung_up || flows_one_way(talk) || is_farewell(talk))
		return false;
	talk->is_announced = true;
	return report_current(talk, REQUEST_OPEN | REQUEST_UNANSWERED, step->time_ns, out);
}

/* Returns whether it has put a request or a call into `out`. */
RULE bool take_step(struct conversation *talk, const struct step *step,
		    struct observed_request *out)
{
	if (step->type == STEP_LOOK)
		return look(talk, step, out);
	if (step->type == STEP_END) {
		bool has_report = talk->phase == PHASE_ASKED
					  ? report_unanswered(talk, step, out)
					  : talk->phase != PHASE_NEW &&
						    talk->phase != PHASE_SETTLED &&
						    report_answered(talk, step->has_hung_up, out);
		talk->phase = PHASE_NEW;
		return has_report;
	}
	bool asks = (step->type == STEP_SEND) == talk->is_call;
	bool has_report = !asks			       ? answer(talk, step, out)
			  : talk->phase == PHASE_ASKED ? ask_more(talk, step, out)
						       : ask_anew(talk, step, out);
	talk->is_backed_up = step->is_backed_up;
	return has_report;
}
