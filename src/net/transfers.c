#include "net/transfers.h"

#include <stdlib.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/text.h"

struct transfer {
    struct multi *multi;
    CURL *easy;
    struct curl_slist *headers;
    char error[CURL_ERROR_SIZE];
};

void transfers_cancel(struct flight *flight)
{
    struct transfer *transfer = flight->transfer;
    if (!transfer)
        return;
    curl_multi_remove_handle(transfer->multi->handle, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    free(transfer);
    flight->transfer = NULL;
}

static void read_head(struct flight *flight)
{
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(flight->transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(flight->transfer->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    flight->status = (int)status;
    flight->retry_after_s = retry_after_s;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct flight *flight = context;
    size_t length = size * count;
    read_head(flight);
    return flight->on_body(flight, bytes, length) ? length : 0;
}

static void on_done(void *context, CURLcode result)
{
    struct flight *flight = context;
    struct err error;
    err_set(&error, "%s", text_or(flight->transfer->error, curl_easy_strerror(result)));
    read_head(flight);
    transfers_cancel(flight);
    if (result == CURLE_OK)
        flight->on_end(flight, OUTCOME_ANSWERED, NULL);
    else
        flight->on_end(flight, OUTCOME_FAILED, error.text);
}

static struct curl_slist *with_header(struct curl_slist *lines, struct header header)
{
    char *line = text_printf("%s: %s", header.name, header.value);
    lines = curl_slist_append(lines, line);
    free(line);
    return lines;
}

static struct curl_slist *header_lines(const struct endpoint *endpoint, const struct flight *flight)
{
    struct curl_slist *lines = curl_slist_append(NULL, "Expect:"); /* It costs a round trip. */
    lines = with_header(lines, (struct header){"Host", endpoint->authority});
    for (size_t i = 0; i < flight->header_count; i++)
        lines = with_header(lines, flight->headers[i]);
    return lines;
}

void transfers_send(struct transfers *transfers, struct flight *flight, struct client_keys keys)
{
    struct transfer *transfer = flight->transfer = mem_alloc(1, sizeof *transfer);
    CURL *easy = transfer->easy = endpoint_open(transfers->endpoint, flight->path, keys);
    /* libcurl repeats a request only if the connection that broke had been used before. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)flight->only_once);
    transfer->multi = &transfers->multi;
    transfer->headers = header_lines(transfers->endpoint, flight);
    if (flight->body)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, flight->body);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, flight->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, flight);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, flight);
    CHECK(curl_multi_add_handle(transfers->multi.handle, easy) == CURLM_OK);
}

void transfers_init(struct transfers *transfers, struct loop *loop, const struct endpoint *endpoint)
{
    transfers->endpoint = endpoint;
    multi_init(&transfers->multi, loop, on_done);
}

void transfers_free(struct transfers *transfers)
{
    multi_free(&transfers->multi);
}
