#include "daemon/events.h"

#include "base/log.h"
#include "kube/api.h"

#define RETRIES_MAX 5

/* A conflict is its first copy. */
static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    (void)context;
    if (status_is_success(response->status) || response->status == STATUS_CONFLICT)
        return false;
    bool again = api_failure_is_passing(response) && write->failures < RETRIES_MAX;
    log_write(again ? LEVEL_DEBUG : LEVEL_WARN, "cannot record an Event: %s",
              api_failure(response).text);
    return again;
}

void events_add(struct writer *writer, const struct event *event)
{
    const struct api_target target = {"v1", "events", .ns = text_or(event->about.ns, "default")};
    char *body = write_event(event, writer->platform->unix_ms(writer->platform));
    writer_add(writer, (struct write){URGENCY_EVENT, "POST", CONTENT_JSON, api_path(target), body,
                                      .on_done = on_done});
}
