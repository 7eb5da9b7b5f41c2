#include "kube/api.h"

#include <string.h>

#include "base/document.h"
#include "base/number.h"
#include "base/text.h"

#define BACKOFF_FIRST_MS 200
#define BACKOFF_MOST_MS (5 * SECOND_MS)
#define RETRY_AFTER_MOST_MS MINUTE_MS

static void append_segment(struct buf *path, const char *segment)
{
    if (text_empty(segment))
        return;
    buf_append_text(path, "/");
    buf_append_url_encoded(path, segment);
}

bool api_is_segment(const char *text)
{
    static const char *const dropped[] = {"", ".", ".."};
    return !strings_contain(STRINGS_OF(dropped), text) && !strchr(text, '/');
}

char *api_path(struct api_target target)
{
    struct buf path = {0};
    bool has_group = strchr(target.api_version, '/') != NULL;
    buf_printf(&path, "/%s/%s", has_group ? "apis" : "api", target.api_version);
    if (!text_empty(target.ns))
        buf_append_text(&path, "/namespaces");
    append_segment(&path, target.ns);
    append_segment(&path, target.resource);
    append_segment(&path, target.name);
    append_segment(&path, target.subresource);
    return buf_take(&path);
}

struct err api_failure(const struct http_response *response)
{
    struct err failure;
    if (response->status == STATUS_NONE) {
        err_set(&failure, "%s", response->error);
        return failure;
    }
    struct document document = {0};
    const struct value *status =
        document_parse(&document, response->body, strlen(response->body), &failure);
    const char *message = value_get_text(status, "message");
    err_set(&failure, "HTTP %d: %s", response->status,
            message ? message : text_excerpt(response->body).text);
    document_free(&document);
    return failure;
}

bool api_failure_is_passing(const struct http_response *response)
{
    int status = response->status;
    return status == STATUS_NONE || status == STATUS_UNAUTHORIZED || status == STATUS_TIMEOUT ||
           status == STATUS_TOO_MANY || status >= STATUS_SERVER_ERROR;
}

bool api_failure_is_budget(const struct http_response *response)
{
    return (response->status == STATUS_TOO_MANY || response->status == STATUS_SERVER_ERROR) &&
           (strstr(response->body, "DisruptionBudget") ||
            strstr(response->body, "disruption budget"));
}

bool api_object_moved_on(const struct http_response *response)
{
    return response->status == STATUS_CONFLICT || response->status == STATUS_NOT_FOUND;
}

int64_t api_backoff_ms(struct platform *platform, int failures,
                       const struct http_response *response)
{
    int64_t delay_ms = doubling_delay(BACKOFF_FIRST_MS, BACKOFF_MOST_MS, failures);
    int64_t asked_ms = response ? min64(response->retry_after_ms, RETRY_AFTER_MOST_MS) : 0;
    return max64(asked_ms, rng_between(&platform->rng, delay_ms / 2, delay_ms));
}
