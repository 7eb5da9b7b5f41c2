#include "net/wire.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/text.h"

#define OWN_TLS_LIBRARY "OpenSSL/" OPENSSL_MSTR(OPENSSL_VERSION_MAJOR) "."
#define READ_AHEAD_BYTES 65536
#define HTTP2 "h2"

/* Each after its length. Without the second, a server that lacks the first would hang up. */
static const unsigned char protocols[] = "\x02" HTTP2 "\x08http/1.1";

/* libcurl would apply prepare_tls() to a proxy's TLS too. */
bool wire_is_possible(const struct endpoint *endpoint)
{
    const char *library = text_or(curl_version_info(CURLVERSION_NOW)->ssl_version, "");
    return endpoint->uses_tls && !endpoint->has_tls_proxy &&
           text_starts_with(library, OWN_TLS_LIBRARY);
}

static void on_event(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct wire *wire = context;
    wire->on_news(wire->context);
}

void wire_call_soon(struct wire *wire)
{
    loop_set_timer(wire->soon, 0);
}

void wire_break(struct wire *wire, const char *why)
{
    if (wire->state == WIRE_BROKEN)
        return;
    wire->state = WIRE_BROKEN;
    err_set(&wire->error, "%s", why);
    wire_call_soon(wire);
}

static const char *explain(const struct wire *wire, CURLcode result)
{
    return text_or(wire->curl_error, curl_easy_strerror(result));
}

static void watch_socket(struct wire *wire)
{
    struct event_base *base = wire->multi.loop->base;
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(wire->easy, CURLINFO_ACTIVESOCKET, &socket);
    wire->readable = event_new(base, socket, EV_READ | EV_PERSIST, on_event, wire);
    wire->writable = event_new(base, socket, EV_WRITE, on_event, wire);
    CHECK(wire->readable && wire->writable);
    event_add(wire->readable, NULL);
}

static void on_dialled(void *context, CURLcode result)
{
    struct wire *wire = context;
    if (result != CURLE_OK) {
        wire->state = WIRE_UNREACHED;
        err_set(&wire->error, "%s", explain(wire, result));
    } else if (wire->speaks_http2) {
        wire->state = WIRE_OPEN;
        watch_socket(wire);
    } else {
        wire->state = WIRE_NO_HTTP2;
    }
    wire_call_soon(wire);
}

static void on_tls_step(const SSL *session, int step, int result)
{
    (void)result;
    if (step != SSL_CB_HANDSHAKE_DONE)
        return;
    struct wire *wire = SSL_CTX_get_app_data(SSL_get_SSL_CTX(session));
    const unsigned char *chosen;
    unsigned length;
    SSL_get0_alpn_selected(session, &chosen, &length);
    wire->speaks_http2 = length == strlen(HTTP2) && memcmp(chosen, HTTP2, length) == 0;
}

static CURLcode prepare_tls(CURL *easy, void *tls, void *wire)
{
    (void)easy;
    SSL_CTX_set_app_data(tls, wire);
    SSL_CTX_set_info_callback(tls, on_tls_step);
    /* Each answer and each event is a record, and would cost two system calls. */
    SSL_CTX_set_read_ahead(tls, true);
    SSL_CTX_set_default_read_buffer_len(tls, READ_AHEAD_BYTES);
    SSL_CTX_clear_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    bool failed = SSL_CTX_set_alpn_protos(tls, protocols, sizeof protocols - 1) != 0;
    return failed ? CURLE_OUT_OF_MEMORY : CURLE_OK;
}

void wire_init(struct wire *wire, struct loop *loop, void (*on_news)(void *context), void *context)
{
    *wire = (struct wire){
        .soon = evtimer_new(loop->base, on_event, wire), .on_news = on_news, .context = context};
    CHECK(wire->soon);
    multi_init(&wire->multi, loop, on_dialled);
}

void wire_dial(struct wire *wire, const struct endpoint *endpoint, struct client_keys keys)
{
    CURL *easy = wire->easy = endpoint_open(endpoint, "/", keys);
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    /* If libcurl knew that HTTP/2 was agreed on, it would begin to speak it. */
    curl_easy_setopt(easy, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, prepare_tls);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, wire);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, wire->curl_error);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, wire);
    CHECK(curl_multi_add_handle(wire->multi.handle, easy) == CURLM_OK);
}

void wire_free(struct wire *wire)
{
    if (wire->readable) {
        event_free(wire->readable);
        event_free(wire->writable);
    }
    event_free(wire->soon);
    curl_multi_remove_handle(wire->multi.handle, wire->easy);
    curl_easy_cleanup(wire->easy);
    multi_free(&wire->multi);
    buf_free(&wire->out);
}

size_t wire_read(struct wire *wire, char *bytes, size_t room)
{
    if (wire->state != WIRE_OPEN)
        return 0;
    size_t length = 0;
    CURLcode result = curl_easy_recv(wire->easy, bytes, room, &length);
    if (result == CURLE_OK && !length)
        wire_break(wire, "the server closed the connection");
    else if (result != CURLE_OK && result != CURLE_AGAIN)
        wire_break(wire, explain(wire, result));
    return length;
}

/* OpenSSL wants a write that has blocked to be repeated as it was. */
bool wire_flush(struct wire *wire)
{
    while (wire->state == WIRE_OPEN && wire->sent_bytes < wire->out.length) {
        size_t length = 0;
        CURLcode result = curl_easy_send(wire->easy, wire->out.bytes + wire->sent_bytes,
                                         wire->out.length - wire->sent_bytes, &length);
        if (result == CURLE_AGAIN) {
            event_add(wire->writable, NULL);
            return false;
        }
        if (result != CURLE_OK)
            wire_break(wire, explain(wire, result));
        wire->sent_bytes += length;
    }
    buf_truncate(&wire->out, 0);
    wire->sent_bytes = 0;
    return wire->state == WIRE_OPEN;
}
