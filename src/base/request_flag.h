/* What is special about a request or a call. Recordings store these values: only append. */
#pragma once

enum request_flag {
	REQUEST_IS_CALL = 1,	    /* on a connection that the program opened */
	REQUEST_UNANSWERED = 2,	    /* its length is a lower bound */
	REQUEST_OPEN = 4,	    /* still waiting; a later event about it supersedes this one */
	REQUEST_ARRIVAL_UNSEEN = 8, /* the time of the read stands in for that of the arrival */
	REQUEST_ONE_WAY = 16,	    /* the asker went on without an answer: this is no latency */
	REQUEST_RESUMED = 32,	  /* repeats a request whose reply, or a push, came on much later */
	REQUEST_OUT_OF_TURN = 64, /* its connection does not take turns: this is no latency */
	REQUEST_CALLS_INFERRED = 128, /* its calls are told from others' by their order alone */
};

/* A request's calls are counted by peer. Past this many peers, the last entry takes the rest. */
#define PEERS_PER_REQUEST 3

/* A request is found to be over within so long of its end. Until then it may still seem open. */
#define REQUEST_LAG_NS 700000000ULL
