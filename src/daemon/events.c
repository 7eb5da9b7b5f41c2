#include "daemon/events.h"

#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "kube/api.h"

#define RETRIES_MAX 5

/* Thousands wait behind a burst of binds, and this is half the size of their JSON. */
struct waiting_event {
    struct event event;
    int64_t unix_ms;
    char texts[]; /* All that the event points to. */
};

static struct waiting_event *keep(struct event event, int64_t unix_ms)
{
    struct reference *about = &event.about;
    const char **const texts[] = {&about->api_version, &about->kind,   &about->ns,
                                  &about->name,        &about->uid,    &about->version,
                                  &event.reason,       &event.message, &event.reporter};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        bytes += *texts[i] ? strlen(*texts[i]) + 1 : 0;
    struct waiting_event *waiting = mem_alloc(1, sizeof *waiting + bytes);
    char *next = waiting->texts;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size_t size = *texts[i] ? strlen(*texts[i]) + 1 : 0;
        *texts[i] = size ? memcpy(next, *texts[i], size) : NULL;
        next += size;
    }
    waiting->event = event;
    waiting->unix_ms = unix_ms;
    return waiting;
}

static char *make_body(const void *notes)
{
    const struct waiting_event *waiting = notes;
    return write_event(&waiting->event, waiting->unix_ms);
}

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
    struct waiting_event *waiting = keep(*event, writer->platform->unix_ms(writer->platform));
    writer_add(writer, (struct write){URGENCY_EVENT, "POST", CONTENT_JSON, api_path(target),
                                      .on_done = on_done, .make_body = make_body, waiting});
}
