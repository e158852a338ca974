#include "fleet/server.h"

#include <ctype.h>
#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"
#include "fleet/http.h"
#include "render/gzip.h"

#define DEFAULT_TIMEOUT_S 300
#define MOST_MESSAGE_BYTES 300

/* Each of these could otherwise make a result smaller without a word, whatever the user's profile.
 */
#define QUERY_SETTINGS                                                                             \
	"wait_end_of_query=1&skip_unavailable_shards=0&fallback_to_stale_replicas_for_"            \
	"distributed_queries=0"                                                                    \
	"&read_overflow_mode=throw&group_by_overflow_mode=throw&result_overflow_mode=throw"        \
	"&timeout_overflow_mode=throw&sort_overflow_mode=throw&set_overflow_mode=throw&transfer_"  \
	"overflow_mode=throw"

#define INSERT_SETTINGS "wait_end_of_query=1&insert_distributed_sync=1&skip_unavailable_shards=0"

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static struct error *find_credentials(struct server *server)
{
	const char *user = variable("DWELL_SERVER_USER"),
		   *path = variable("DWELL_SERVER_PASSWORD_FILE");
	const char *password = variable("DWELL_SERVER_PASSWORD");
	AUTO_FREE char *line = NULL;
	if (path) {
		AUTO_FCLOSE FILE *file = fopen(path, "re");
		if (!file || getline(&line, &(size_t){ 0 }, file) < 0)
			return error_new("cannot read a password from %s, which "
					 "DWELL_SERVER_PASSWORD_FILE names",
					 path);
		line[strcspn(line, "\r\n")] = '\0';
		password = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
	}
	if (user || password)
		server->credentials = xasprintf("%s:%s", user ?: "default", password ?: "");
	return NULL;
}

struct error *server_init(struct server *server, const char *address, const char *database)
{
	*server = (struct server){ .database = database, .timeout_s = DEFAULT_TIMEOUT_S };
	address = address ?: variable("DWELL_SERVER");
	if (!address)
		return error_new("there is no server to talk to\nGive --server https://HOST:PORT, "
				 "or set DWELL_SERVER.");
	/* These are checked before the address is ever shown, since they could hold a password. */
	if (strpbrk(address, "@?#"))
		return error_new("the server's address must have no credentials or query in it\n"
				 "Set DWELL_SERVER_USER, and DWELL_SERVER_PASSWORD or "
				 "DWELL_SERVER_PASSWORD_FILE.");
	if (strncasecmp(address, "https://", 8) != 0 && strncasecmp(address, "http://", 7) != 0)
		return error_new("the server's address must begin with https:// or http://");
	server->address =
		xstrndup(address, strlen(address) - (address[strlen(address) - 1] == '/'));
	TRY(check_sql_name("database", database));
	return find_credentials(server);
}

void server_deinit(struct server *server)
{
	free(server->address);
	free(server->credentials);
}

/* ClickHouse repeats a query's text, and may add a stack trace, after what matters. */
static struct error *refusal(const struct server *server, struct http_reply *reply)
{
	arrput(reply->body, '\0');
	const char *text = (const char *)reply->body;
	if (reply->status == 401 || reply->status == 403 || strstr(text, "AUTHENTICATION_FAILED"))
		return error_new("%s refuses this user, password or request\n"
				 "Check DWELL_SERVER_USER and DWELL_SERVER_PASSWORD, and that "
				 "user's grants.",
				 server->address);
	const char *marker = "DB::Exception: ", *cause = strstr(text, marker);
	cause = cause ? cause + strlen(marker) : text;
	return error_new("%s answers %d: %.*s", server->address, reply->status,
			 (int)MIN(strcspn(cause, "\n"), MOST_MESSAGE_BYTES), cause);
}

static struct error *post(const struct server *server, const char *parameters, const void *body,
			  size_t size, uint8_t **answer)
{
	AUTO_FREE char *url = xasprintf("%s/?%s", server->address, parameters);
	AUTO_ARRAY uint8_t *packed = gzip(body, size);
	struct http_request request = { url, server->credentials, packed, arrlenu(packed),
					server->timeout_s };
	struct http_reply reply = { 0 };
	struct error *error = http_post(&request, &reply);
	if (error) {
		AUTO_ERROR struct error *cause = error;
		error = error_new("cannot reach %s: %s", server->address, cause->message);
	} else if (reply.status != 200) {
		error = refusal(server, &reply);
	}
	if (answer)
		*answer = reply.body;
	else
		arrfree(reply.body);
	return error;
}

struct error *server_ask(const struct server *server, const char *sql, uint8_t **answer)
{
	return post(server, QUERY_SETTINGS, sql, strlen(sql), answer);
}

struct error *server_insert(const struct server *server, const char *table, const char *columns,
			    const uint8_t *rows, size_t size)
{
	AUTO_FREE char *sql = xasprintf("INSERT INTO `%s`.%s (%s) FORMAT RowBinary\n",
					server->database, table, columns);
	AUTO_ARRAY uint8_t *body = NULL;
	put_bytes(&body, sql, strlen(sql));
	put_bytes(&body, rows, size);
	const char *settings = server->has_async_inserts ? INSERT_SETTINGS
				       "&wait_for_async_insert=1"
							 : INSERT_SETTINGS;
	struct http_reply reply = { .status = 200 };
	struct error *error = post(server, settings, body, arrlenu(body), &reply.body);
	/* An insert has no answer. A status that is sent early, as for progress, can be wrong. */
	if (!error && arrlen(reply.body))
		error = refusal(server, &reply);
	arrfree(reply.body);
	return error;
}

char *sql_text(const char *untrusted)
{
	char *literal = xcalloc(4 * strlen(untrusted) + 3, 1), *out = literal;
	*out++ = '\'';
	for (const unsigned char *at = (const unsigned char *)untrusted; *at; at++)
		out += sprintf(out, *at < 0x80 && isalnum(*at) ? "%c" : "\\x%02x", *at);
	*out = '\'';
	return literal;
}

struct error *check_sql_name(const char *what, const char *name)
{
	for (const char *at = name; *at || at == name; at++)
		if (!isascii(*at) || (!isalnum(*at) && *at != '_' && *at != '-'))
			return error_new("the name of the %s may have only letters, digits, _ and "
					 "-, not '%s'",
					 what, name);
	return NULL;
}
