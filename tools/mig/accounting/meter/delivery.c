// SPDX-License-Identifier: MIT
/* Posts one batch at a time, and the same records again until the server takes them. */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "accounting/ledger/options.h"
#include "accounting/ledger/record.h"
#include "accounting/ledger/tokens.h"
#include "delivery.h"
#include "outbox.h"
#include "reply.h"
#include "settings.h"
#include "trouble.h"
#include "verdict.h"

#define MAX_BATCH		500
#define MAX_REPLY		(1 << 20)
#define FIRST_BACKOFF_MS	250
#define LINGER_MS		1000
#define MAX_RETRY_AFTER_S	3600
#define MAX_POLL_MS		3600000

static struct {
	struct db *db;
	CURLM *multi;
	CURL *curl;
	CURLU *url;
	/* Whether the ledger may hold something to send, and whether a request is under way. */
	bool pending, sending;
	size_t limit;
	uint64_t delivered, backoff_ms, not_before_ms, linger_end_ms;
	/* Attempts that have failed in a row, and the last failure that was logged. */
	unsigned int failures;
	struct trouble trouble;
	char *cause, *detail;
	/* Whether this receiver has shown that it gives receipts. */
	bool gives_receipts;

	char tokens[TOKEN_FILE_SIZE], curl_error[CURL_ERROR_SIZE];
	struct batch batch;
	struct curl_slist *headers;
	char *body, *reply;
	size_t reply_len;
} sender = { .limit = MAX_BATCH };

static size_t receive(char *data, size_t size, size_t len, void *unused)
{
	if (len > MAX_REPLY - sender.reply_len)
		return 0;
	sender.reply = xreallocarray(sender.reply, sender.reply_len + len + 1, 1);
	memcpy(sender.reply + sender.reply_len, data, len);
	sender.reply_len += len;
	sender.reply[sender.reply_len] = '\0';
	return len;
}

static bool url_part_is(CURLUPart part, const char *text)
{
	char *value = NULL;
	bool same = !curl_url_get(sender.url, part, &value, 0) && !strcmp(value, text);

	curl_free(value);
	return same;
}

static void parse_endpoint(void)
{
	sender.url = curl_url();
	if (curl_url_set(sender.url, CURLUPART_URL, settings.endpoint, 0) ||
	    !(url_part_is(CURLUPART_SCHEME, "https") || url_part_is(CURLUPART_SCHEME, "http")))
		errx(EXIT_USAGE, "--endpoint takes a URL such as https://license.example:7171");
	if (url_part_is(CURLUPART_PATH, "/"))
		curl_url_set(sender.url, CURLUPART_PATH, EVENTS_PATH, 0);

	if (url_part_is(CURLUPART_HOST, "127.0.0.1") || url_part_is(CURLUPART_HOST, "[::1]") ||
	    url_part_is(CURLUPART_HOST, "localhost"))
		curl_easy_setopt(sender.curl, CURLOPT_PROXY, "");
	else if (url_part_is(CURLUPART_SCHEME, "http"))
		say("the token crosses the network in the clear; use an https endpoint");
}

void delivery_init(struct db *db)
{
	sender.db = db;
	if (!curl_global_init(CURL_GLOBAL_DEFAULT)) {
		sender.multi = curl_multi_init();
		sender.curl = curl_easy_init();
	}
	if (!sender.multi || !sender.curl)
		errx(EXIT_FAILURE, "cannot set up libcurl");
	if (!settings.endpoint)
		return;

	/* libcurl's defaults check the certificate and its name, and follow no redirect. */
	parse_endpoint();
	curl_easy_setopt(sender.curl, CURLOPT_CURLU, sender.url);
	curl_easy_setopt(sender.curl, CURLOPT_TIMEOUT_MS, (long)settings.timeout_ms);
	curl_easy_setopt(sender.curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(sender.curl, CURLOPT_USERAGENT, "mig-meter");
	curl_easy_setopt(sender.curl, CURLOPT_ERRORBUFFER, sender.curl_error);
	curl_easy_setopt(sender.curl, CURLOPT_WRITEFUNCTION, receive);
	if (settings.ca_file) {
		curl_easy_setopt(sender.curl, CURLOPT_CAINFO, settings.ca_file);
		curl_easy_setopt(sender.curl, CURLOPT_CAPATH, NULL);
	}
	sender.pending = true;
}

static void end_request(void)
{
	if (sender.sending)
		curl_multi_remove_handle(sender.multi, sender.curl);
	json_decref(sender.batch.events);
	curl_slist_free_all(sender.headers);
	free(sender.body);
	free(sender.reply);
	sender.batch.events = NULL;
	sender.headers = NULL;
	sender.body = NULL;
	sender.reply = NULL;
	sender.reply_len = 0;
	sender.sending = false;
}

void delivery_exit(void)
{
	end_request();
	curl_easy_cleanup(sender.curl);
	curl_multi_cleanup(sender.multi);
	curl_url_cleanup(sender.url);
	curl_global_cleanup();
	free(sender.cause);
	free(sender.detail);
}

/* A detail may hold a time or a count that is another at each attempt. */
static bool same_but_for_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (isdigit((unsigned char)*a))
			a++;
		while (isdigit((unsigned char)*b))
			b++;
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static void report_failure(const char *cause, const char *detail)
{
	if (sender.failures++ && !strcmp(cause, sender.cause) &&
	    same_but_for_digits(detail, sender.detail))
		return;
	trouble_report(&sender.trouble, "cannot deliver: %s%s%s; the records stay in the ledger",
		       cause, *detail ? ": " : "", detail);
	free(sender.cause);
	free(sender.detail);
	sender.cause = xasprintf("%s", cause);
	sender.detail = xasprintf("%s", detail);
}

/* The jitter keeps a fleet from coming back all at once. */
static void back_off(const char *cause, const char *detail, uint64_t at_least_ms)
{
	uint64_t wait_ms;

	report_failure(cause, detail ?: "");
	sender.backoff_ms = 2 * sender.backoff_ms ?: FIRST_BACKOFF_MS;
	if (sender.backoff_ms > settings.max_backoff_ms)
		sender.backoff_ms = settings.max_backoff_ms;
	wait_ms = sender.backoff_ms - arc4random_uniform(sender.backoff_ms / 2 + 1);
	sender.not_before_ms = monotonic_ms() + (wait_ms > at_least_ms ? wait_ms : at_least_ms);
	sender.pending = true;
	end_request();
}

/* Takes @line. */
static void add_header(char *line)
{
	sender.headers = curl_slist_append(sender.headers, line);
	free(line);
}

static void start_request(void)
{
	/* Read each time, so that it can be replaced while the meter runs. */
	const char *fault = read_tokens(settings.token_file, sender.tokens);
	bool ready;

	if (fault) {
		back_off(settings.token_file, fault, 0);
		return;
	}
	db_use_reserve(sender.db, true);
	ready = outbox_next(sender.db, sender.limit, &sender.batch);
	db_use_reserve(sender.db, false);
	if (!ready) {
		back_off(db_error(sender.db), NULL, 0);
		return;
	}
	if (!json_array_size(sender.batch.events)) {
		sender.pending = false;
		end_request();
		return;
	}

	add_header(xasprintf("Authorization: Bearer %s", sender.tokens));
	add_header(xasprintf("Content-Type: " BATCH_MEDIA_TYPE));
	add_header(xasprintf(ATTEMPT_HEADER ": %u", sender.failures + 1));
	*sender.curl_error = '\0';
	sender.body = json_dumps(sender.batch.events, JSON_COMPACT);
	curl_easy_setopt(sender.curl, CURLOPT_HTTPHEADER, sender.headers);
	curl_easy_setopt(sender.curl, CURLOPT_POSTFIELDS, sender.body);
	sender.sending = sender.body && !curl_multi_add_handle(sender.multi, sender.curl);
	if (!sender.sending)
		back_off("out of memory", NULL, 0);
}

/* @doubt is why a status of 2xx is not believed, or NULL. */
static void take_refusal(const struct reply *reply, const char *doubt)
{
	size_t count = json_array_size(sender.batch.events);
	curl_off_t wait_s = 0;
	char *cause, *detail;

	if (reply->status == 413 && count > 1) {
		sender.limit = count / 2;
		return;
	}
	curl_easy_getinfo(sender.curl, CURLINFO_RETRY_AFTER, &wait_s);
	wait_s = wait_s < 0 ? 0 : wait_s > MAX_RETRY_AFTER_S ? MAX_RETRY_AFTER_S : wait_s;
	cause = xasprintf("the server answered %ld%s%s", reply->status, doubt ? ", but " : "",
			  doubt ?: "");
	detail = reply_detail(reply, sender.tokens);
	back_off(cause, detail, wait_s * 1000);
	free(detail);
	free(cause);
}

static bool mark_delivered(void)
{
	bool marked;

	db_use_reserve(sender.db, true);
	/* On a full disk the first attempt may only empty the log for the second. */
	marked = outbox_delivered(sender.db, &sender.batch);
	if (!marked && db_full(sender.db))
		marked = outbox_delivered(sender.db, &sender.batch);
	db_use_reserve(sender.db, false);
	return marked;
}

static void take_assent(const struct reply *reply)
{
	static struct trouble ignored;

	sender.gives_receipts |= reply_is_receipt(reply);
	if (sender.gives_receipts && json_integer_value(json_object_get(reply->json, "ignored")))
		trouble_report(&ignored,
			       "the server drops records of types that it does not know; %s",
			       "upgrade it, then run the meter with --redeliver");
	verdicts_take(json_object_get(reply->json, "verdicts"));
	if (!mark_delivered()) {
		back_off(db_error(sender.db), NULL, 0);
		return;
	}
	trouble_over(&sender.trouble, "delivering again");
	sender.delivered++;
	sender.failures = 0;
	sender.backoff_ms = 0;
	if (sender.limit < MAX_BATCH)
		sender.limit++;
}

static void take_reply(void)
{
	struct reply reply = { .body = sender.reply ?: "", .len = sender.reply_len };
	const char *doubt = NULL;

	reply.json = json_loadb(reply.body, reply.len, JSON_DECODE_ANY, NULL);
	curl_easy_getinfo(sender.curl, CURLINFO_RESPONSE_CODE, &reply.status);
	curl_easy_getinfo(sender.curl, CURLINFO_CONTENT_TYPE, &reply.type);
	curl_easy_getinfo(sender.curl, CURLINFO_REDIRECT_URL, &reply.location);
	if (reply.status / 100 == 2)
		doubt = reply_doubt(&reply, json_array_size(sender.batch.events),
				    settings.require_receipt || sender.gives_receipts);
	if (reply.status / 100 == 2 && !doubt)
		take_assent(&reply);
	else
		take_refusal(&reply, doubt);
	json_decref(reply.json);
	end_request();
}

static void take_error(CURLcode error)
{
	char *detail;

	if (error == CURLE_WRITE_ERROR) {
		back_off("the reply is over 1 MiB", "look for a proxy or a wrong --endpoint", 0);
		return;
	}
	detail = xasprintf("%s%s", sender.curl_error, error != CURLE_PEER_FAILED_VERIFICATION ? "" :
			   "; check its name, and name a private authority with --ca-file");
	back_off(curl_easy_strerror(error), detail, 0);
	free(detail);
}

static void continue_request(void)
{
	const CURLMsg *done;
	int count;

	curl_multi_perform(sender.multi, &count);
	done = curl_multi_info_read(sender.multi, &count);
	if (!done)
		return;
	if (done->data.result == CURLE_OK)
		take_reply();
	else
		take_error(done->data.result);
}

void delivery_wake(bool now)
{
	sender.pending = settings.endpoint;
	if (now) {
		sender.not_before_ms = 0;
		sender.linger_end_ms = 0;
		sender.backoff_ms = 0;
	}
}

void delivery_linger(bool linger)
{
	if (!linger)
		sender.linger_end_ms = 0;
	else if (!sender.pending)
		sender.linger_end_ms = monotonic_ms() + LINGER_MS;
}

enum delivery_state delivery_state(void)
{
	if (!sender.pending)
		return DELIVERY_DONE;
	return sender.backoff_ms && !sender.sending ? DELIVERY_FAILED : DELIVERY_BUSY;
}

uint64_t delivery_count(void)
{
	return sender.delivered;
}

static uint64_t next_attempt_ms(void)
{
	return MAX(sender.not_before_ms, sender.linger_end_ms);
}

void delivery_poll(struct curl_waitfd *fds, unsigned int count, uint64_t deadline_ms)
{
	uint64_t now = monotonic_ms(), wait_ms;

	if (sender.pending && !sender.sending && now >= next_attempt_ms()) {
		start_request();
		if (!sender.sending)
			deadline_ms = now;
	}
	if (sender.pending && !sender.sending && next_attempt_ms() < deadline_ms)
		deadline_ms = next_attempt_ms();

	wait_ms = deadline_ms > now ? deadline_ms - now : 0;
	curl_multi_poll(sender.multi, fds, count,
			wait_ms < MAX_POLL_MS ? (int)wait_ms : MAX_POLL_MS, NULL);
	if (sender.sending)
		continue_request();
}
