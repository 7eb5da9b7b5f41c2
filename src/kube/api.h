/* The API server's conventions: its URLs, its failures, and how long to wait after one. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/number.h"
#include "kube/platform.h"

#define CONTENT_JSON "application/json"
#define CONTENT_MERGE_PATCH "application/merge-patch+json"
#define CONTENT_APPLY "application/apply-patch+yaml"
#define CONTENT_STRATEGIC_PATCH "application/strategic-merge-patch+json"

/* The API server gives up on any request after a minute. */
#define API_REQUEST_MOST_MS (MINUTE_MS + 5 * SECOND_MS)

struct api_target {
    const char *api_version, *resource;
    const char *ns, *name, *subresource; /* Each may be NULL. */
};

char *api_path(struct api_target target); /* The caller frees it. */

/* Whether it can be a name in a path. With any other text, the path would lead elsewhere. */
bool api_is_segment(const char *text);

/* "HTTP 403: pods is forbidden: ...", or the transport's error. */
struct err api_failure(const struct http_response *response);

/* Whether the same request might well succeed later. */
bool api_failure_is_passing(const struct http_response *response);

/* Whether the answer to an eviction says that a PodDisruptionBudget forbids it for now. Its status
 * is 429, though the server is not asking for a slower pace, or 500 if several budgets apply. */
bool api_failure_is_budget(const struct http_response *response);

/* Whether the object has changed or gone since the version that a write named. */
bool api_object_moved_on(const struct http_response *response);

/* Doubles with `failures`, with jitter, and honours Retry-After. `response` may be NULL. */
int64_t api_backoff_ms(struct platform *platform, int failures,
                       const struct http_response *response);
