// SPDX-License-Identifier: MIT
#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "accounting/ledger/record.h"
#include "batch.h"
#include "http.h"
#include "settings.h"

#define HEALTH_PATH		"/healthz"
#define IDLE_TIMEOUT_S		60U
#define POSTGRES_THREADS	8U

struct request {
	char *body;
	size_t len;
	/* What came beyond the limit, and was thrown away. */
	size_t excess;
};

/* Each thread has a connection to the ledger. */
static pthread_key_t ledger_key;

static void close_ledger(void *db)
{
	db_free(db);
}

static struct db *thread_ledger(void)
{
	if (!pthread_getspecific(ledger_key))
		pthread_setspecific(ledger_key, db_new(settings.ledger, true));
	return pthread_getspecific(ledger_key);
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status, json_t *body,
			       const char *header, const char *value)
{
	char *text = json_dumps(body, JSON_COMPACT);
	struct MHD_Response *response = NULL;
	enum MHD_Result result;

	json_decref(body);
	if (text)
		response = MHD_create_response_from_buffer(strlen(text), text,
							   MHD_RESPMEM_MUST_COPY);
	free(text);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
	if (header)
		MHD_add_response_header(response, header, value);
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status,
			      const char *message, const char *header, const char *value)
{
	return respond(connection, status, json_pack("{ss}", "error", message), header, value);
}

static enum MHD_Result refuse_size(struct MHD_Connection *connection)
{
	return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE,
		      "the batch is over the server's --max-request; send smaller ones", NULL,
		      NULL);
}

/* The cause goes to the log only, and once a second at most. */
static enum MHD_Result refuse_for_ledger(struct MHD_Connection *connection, const struct db *db)
{
	static _Atomic uint64_t logged_s;
	uint64_t now_s = monotonic_ms() / 1000;

	if (atomic_exchange(&logged_s, now_s) != now_s)
		say("%s", db_error(db));
	return refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
		      "the server cannot write its ledger; see its log", NULL, NULL);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name) ?: "";
}

/* The time taken does not depend on how much of @given is right. */
static bool same_token(const char *given, const char *token)
{
	size_t len = strlen(token), given_len = strlen(given);
	volatile size_t difference = len ^ given_len;

	for (size_t i = 0; i < given_len; i++)
		difference |= (unsigned char)(given[i] ^ token[i % len]);
	return !difference;
}

static bool authorized(struct MHD_Connection *connection)
{
	const char *given = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
	bool known = false;

	if (strncasecmp(given, "Bearer ", 7) != 0)
		return false;
	given += strcspn(given, " ");
	given += strspn(given, " ");
	for (const char *token = settings.tokens; *token; token += strlen(token) + 1)
		known |= same_token(given, token);
	return known;
}

static bool is_batch(const char *type)
{
	size_t len = strlen(BATCH_MEDIA_TYPE);

	return strcspn(type, "; ") == len && !strncasecmp(type, BATCH_MEDIA_TYPE, len);
}

static enum MHD_Result report_health(struct MHD_Connection *connection)
{
	struct db *db = thread_ledger();

	ledger_begin(db, LEDGER_FLEET);
	if (!db_commit(db))
		return refuse_for_ledger(connection, db);
	return respond(connection, MHD_HTTP_OK, json_pack("{ss}", "status", "ok"), NULL, NULL);
}

/* Answers all that the headers decide, so that a stranger's body is never read. */
static enum MHD_Result admit(struct MHD_Connection *connection, const char *path,
			     const char *method, void **state)
{
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	bool health = !strcmp(path, HEALTH_PATH);
	const char *allowed = health ? MHD_HTTP_METHOD_GET : MHD_HTTP_METHOD_POST;

	if (!health && strcmp(path, EVENTS_PATH) != 0)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "post batches to " EVENTS_PATH, NULL,
			      NULL);
	if (strcmp(method, allowed) != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "wrong method",
			      MHD_HTTP_HEADER_ALLOW, allowed);
	if (health)
		return report_health(connection);
	if (!authorized(connection))
		return refuse(connection, MHD_HTTP_UNAUTHORIZED,
			      "the token is not one of those in the server's --token-file",
			      MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	if (!is_batch(header(connection, MHD_HTTP_HEADER_CONTENT_TYPE)))
		return refuse(connection, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
			      "Content-Type must be " BATCH_MEDIA_TYPE, NULL, NULL);
	if (strtoull(length, NULL, 10) > settings.max_request)
		return refuse_size(connection);
	*state = xcalloc(1, sizeof(struct request));
	return MHD_YES;
}

static enum MHD_Result receive(struct request *request, const char *data, size_t len)
{
	/* No answer can be given during a chunked body: wait a while for its end. */
	if (request->excess || len > settings.max_request - request->len) {
		request->excess += len;
		return request->excess > 16 * settings.max_request ? MHD_NO : MHD_YES;
	}
	request->body = xreallocarray(request->body, request->len + len, 1);
	memcpy(request->body + request->len, data, len);
	request->len += len;
	return MHD_YES;
}

static enum MHD_Result handle(void *unused, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *data,
			      size_t *data_len, void **state)
{
	struct request *request = *state;
	size_t len = *data_len;
	unsigned int status;
	json_t *reply;

	if (!request)
		return admit(connection, path, method, state);
	*data_len = 0;
	if (len)
		return receive(request, data, len);
	if (request->excess)
		return refuse_size(connection);

	status = batch_enter(thread_ledger(), request->body ?: "", request->len, &reply);
	if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
		return refuse_for_ledger(connection, thread_ledger());
	return respond(connection, status, reply, NULL, NULL);
}

static void complete(void *unused, struct MHD_Connection *connection, void **state,
		     enum MHD_RequestTerminationCode code)
{
	struct request *request = *state;

	if (request)
		free(request->body);
	free(request);
}

struct MHD_Daemon *http_start(int fd, unsigned int max_connections)
{
	unsigned int flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC;
	struct MHD_OptionItem options[8] = {
		{ MHD_OPTION_LISTEN_SOCKET, fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, max_connections, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL },
	}, *next = &options[3];

	/* SQLite has one writer at a time, so more threads would only wait. */
	if (db_is_postgres(settings.ledger))
		*next++ = (struct MHD_OptionItem){
			MHD_OPTION_THREAD_POOL_SIZE, POSTGRES_THREADS, NULL
		};
	if (settings.tls_cert) {
		flags |= MHD_USE_TLS;
		*next++ = (struct MHD_OptionItem){
			MHD_OPTION_HTTPS_MEM_CERT, 0, settings.tls_cert
		};
		*next++ = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_MEM_KEY, 0, settings.tls_key };
		*next = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_PRIORITIES, 0,
						 "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" };
	}

	json_object_seed(0);
	if (pthread_key_create(&ledger_key, close_ledger))
		return NULL;
	return MHD_start_daemon(flags, 0, NULL, NULL, handle, NULL, MHD_OPTION_ARRAY, options,
				MHD_OPTION_NOTIFY_COMPLETED, complete, NULL, MHD_OPTION_END);
}

void http_stop(struct MHD_Daemon *daemon)
{
	MHD_stop_daemon(daemon);
}
