#include "kube/watch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"

#define PAGE_OBJECTS 500
#define OBJECT_BYTES_MAX ((size_t)64 << 20) /* etcd takes 1.5 MiB, which escapes can multiply. */
#define LIST_ITEM_DEPTH 2
#define SILENCE_GRACE_MS (5 * SECOND_MS)
#define FORBIDDEN_RETRY_MS MINUTE_MS
#define FORBIDDEN_DOUBT_MS (30 * SECOND_MS)
#define UNSERVED_RETRY_MS (3 * SECOND_MS) /* A CRD that arrives is noticed this soon. */
#define HEALTHY_WATCH_MS SECOND_MS        /* One that ends sooner is not started again at once. */

void watch_init(struct watch *watch, struct platform *platform, const struct watch_options *options)
{
    *watch = (struct watch){.platform = platform, .options = *options};
}

void watch_free(struct watch *watch)
{
    platform_cancel(watch->platform, &watch->call);
    splitter_free(&watch->splitter);
    document_free(&watch->document);
    free(watch->version);
    free(watch->next_page);
}

void watch_relist(struct watch *watch)
{
    platform_cancel(watch->platform, &watch->call);
    watch->loaded = false;
    mem_replace(&watch->next_page, NULL);
}

static const struct value *parse(struct watch *watch, const char *json, size_t length)
{
    const struct value *root = document_parse(&watch->document, json, length, &watch->stream_error);
    watch->stream_failed |= !root;
    return root;
}

static bool on_item(void *context, const char *json, size_t length)
{
    struct watch *watch = context;
    const struct value *object = parse(watch, json, length);
    if (object)
        watch->options.sink.put(watch->options.sink.context, object);
    return object != NULL;
}

/* A 504 means a version that the server has not reached, as after a restore of etcd. */
static bool on_error_event(struct watch *watch, const struct value *status)
{
    int64_t code = 0;
    text_to_int(value_get_text(status, "code"), &code);
    watch->expired = code == STATUS_GONE || code == STATUS_GATEWAY_TIMEOUT;
    watch->stream_failed = true;
    return err_set(&watch->stream_error, "error %" PRId64 ": %s", code,
                   text_or(value_get_text(status, "message"), "no message"));
}

static bool on_event(void *context, const char *json, size_t length)
{
    struct watch *watch = context;
    const struct watch_sink *sink = &watch->options.sink;
    const struct value *event = parse(watch, json, length);
    if (!event)
        return false;
    const char *type = value_get_text(event, "type");
    const struct value *object = value_get(event, "object");
    const char *version = value_get_text(value_get(object, "metadata"), "resourceVersion");
    if (text_equal(type, "ERROR") || text_empty(version))
        return on_error_event(watch, object);

    if (text_equal(type, "DELETED"))
        sink->remove(sink->context, object);
    else if (text_equal(type, "ADDED") || text_equal(type, "MODIFIED"))
        sink->put(sink->context, object);
    mem_replace(&watch->version, version); /* Which is all that a bookmark is for. */
    watch->failures = 0;
    return true;
}

static bool on_data(void *context, const char *bytes, size_t length)
{
    struct watch *watch = context;
    if (splitter_feed(&watch->splitter, bytes, length, watch->loaded ? on_event : on_item, watch))
        return true;
    if (!watch->stream_failed)
        err_set(&watch->stream_error, "an object is larger than 64 MiB");
    watch->stream_failed = true;
    return false;
}

/* A proxy can pass on a cut body as whole, so a page counts only if its JSON closes. */
static void finish_page(struct watch *watch)
{
    const struct buf *envelope = &watch->splitter.envelope;
    const struct value *list = parse(watch, buf_text(envelope), envelope->length);
    const struct value *metadata = value_get(list, "metadata");
    const char *version = value_get_text(metadata, "resourceVersion");
    if (text_empty(version)) {
        watch->stream_failed = true;
        err_set(&watch->stream_error, "the answer is not a whole list");
        return;
    }
    if (watch->options.role_is_known)
        *watch->options.role_is_known = true;
    mem_replace(&watch->version, version);
    mem_replace(&watch->next_page, text_or(value_get_text(metadata, "continue"), NULL));
    if (watch->next_page)
        return;
    watch->loaded = true;
    watch->denied = false;
    watch->lists++;
    watch->options.sink.end_list(watch->options.sink.context);
}

static void back_off(struct watch *watch, const struct http_response *response)
{
    watch->failures += watch->failures < INT32_MAX;
    watch->retry_ms = platform_now_ms(watch->platform) +
                      api_backoff_ms(watch->platform, watch->failures, response);
}

/* An API server that is starting can refuse everybody until it has read their roles. To believe
 * that would be to forget, say, every queue's cap. */
static bool was_too_early(const struct watch *watch, const struct http_response *response)
{
    return watch->options.optional && response->status == STATUS_FORBIDDEN &&
           !watch->called_as_known;
}

/* One that starts again does the same. */
static bool is_withheld(const struct watch *watch, const struct http_response *response)
{
    bool may_pass = watch->lists && !watch->denied &&
                    platform_now_ms(watch->platform) < watch->forbidden_ms + FORBIDDEN_DOUBT_MS;
    return watch->options.optional && !was_too_early(watch, response) &&
           (response->status == STATUS_NOT_FOUND ||
            (response->status == STATUS_FORBIDDEN && !may_pass));
}

static void do_without(struct watch *watch, const struct http_response *response)
{
    bool is_forbidden = response->status == STATUS_FORBIDDEN;
    if (!watch->denied)
        log_info("doing without %s of %s: %s", watch->options.target.resource,
                 watch->options.target.api_version,
                 is_forbidden ? api_failure(response).text : "the cluster does not serve them");
    watch->denied = true;
    watch->retry_ms =
        platform_now_ms(watch->platform) + (is_forbidden ? FORBIDDEN_RETRY_MS : UNSERVED_RETRY_MS);
    mem_replace(&watch->next_page, NULL);
    watch->options.sink.end_list(watch->options.sink.context);
}

static void note_outcome(struct watch *watch, const struct http_response *response)
{
    if (response->status == STATUS_FORBIDDEN && watch->status != STATUS_FORBIDDEN)
        watch->forbidden_ms = platform_now_ms(watch->platform);
    watch->status = response->status;
    watch->trouble = (struct err){0};
    if (watch->stream_failed)
        watch->trouble = watch->stream_error;
    else if (!status_is_success(response->status))
        watch->trouble = api_failure(response);
}

static void on_done(void *context, const struct http_response *response)
{
    struct watch *watch = context;
    const char *resource = watch->options.target.resource;
    bool was_watch = watch->loaded;
    watch->call = NULL;
    if (!was_watch && status_is_success(response->status))
        finish_page(watch);
    splitter_free(&watch->splitter);
    note_outcome(watch, response);

    if (watch->expired || response->status == STATUS_GONE) {
        log_info("the version of %s has expired; listing them again", resource);
        watch_relist(watch);
        back_off(watch, response);
    } else if (was_watch && is_withheld(watch, response) && response->status == STATUS_NOT_FOUND) {
        watch_relist(watch); /* Its CRD has gone. */
    } else if (!was_watch && is_withheld(watch, response)) {
        do_without(watch, response);
    } else if (watch->stream_failed || !status_is_success(response->status)) {
        log_write(was_too_early(watch, response) ? LEVEL_DEBUG : LEVEL_WARN, "cannot %s %s: %s",
                  was_watch ? "watch" : "list", resource, watch->trouble.text);
        back_off(watch, response);
    } else if (was_watch &&
               platform_now_ms(watch->platform) - watch->called_ms < HEALTHY_WATCH_MS) {
        back_off(watch, response);
    } else if (was_watch) {
        watch->failures = 0;
    }
}

static void append_parameter(struct buf *path, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(path, "&%s=", name);
    buf_append_url_encoded(path, value);
}

/* Returns how long the server may stay silent. */
static int64_t prepare_watch(struct watch *watch, struct buf *path)
{
    /* Watches that began together should not all end together. */
    int64_t most_s = watch->options.timeout_s;
    int64_t timeout_s = rng_between(&watch->platform->rng, most_s - most_s / 4, most_s);
    buf_printf(path, "?watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64, timeout_s);
    append_parameter(path, "resourceVersion", watch->version);
    watch->splitter = (struct splitter){.bytes_max = OBJECT_BYTES_MAX};
    return timeout_s * SECOND_MS + SILENCE_GRACE_MS;
}

/* Names no version, so the answer is current and never older than what a watch has shown. */
static int64_t prepare_page(struct watch *watch, struct buf *path)
{
    if (!watch->next_page)
        watch->options.sink.begin_list(watch->options.sink.context);
    buf_printf(path, "?limit=%d", PAGE_OBJECTS);
    append_parameter(path, "continue", watch->next_page);
    watch->splitter = (struct splitter){LIST_ITEM_DEPTH, .bytes_max = OBJECT_BYTES_MAX};
    /* A server that is merely slow gets longer each time. */
    int64_t first_ms = watch->options.timeout_s * SECOND_MS + SILENCE_GRACE_MS;
    return doubling_delay(first_ms, API_REQUEST_MOST_MS, watch->failures);
}

static void call(struct watch *watch, int64_t now_ms)
{
    char *collection = api_path(watch->options.target);
    struct buf path = {0};
    buf_append_text(&path, collection);
    splitter_free(&watch->splitter);
    int64_t silence_ms = watch->loaded ? prepare_watch(watch, &path) : prepare_page(watch, &path);
    append_parameter(&path, "fieldSelector", watch->options.field_selector);
    append_parameter(&path, "labelSelector", watch->options.label_selector);

    watch->stream_failed = watch->expired = false;
    watch->called_ms = now_ms;
    watch->called_as_known = !watch->options.role_is_known || *watch->options.role_is_known;
    const struct http_request request = {
        watch->options.lane, "GET",   path.bytes, .silence_ms = silence_ms,
        .on_data = on_data,  on_done, watch,
    };
    watch->call = watch->platform->send(watch->platform, &request);
    buf_free(&path);
    free(collection);
}

int64_t watch_tick(struct watch *watch)
{
    int64_t now_ms = platform_now_ms(watch->platform);
    if (!watch->call && now_ms >= watch->retry_ms)
        call(watch, now_ms);
    return watch->call ? NEVER : watch->retry_ms;
}
