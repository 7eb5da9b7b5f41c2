#include "daemon/usual_queues.h"

#include "base/log.h"
#include "base/number.h"
#include "dialect/kinds.h"
#include "dialect/queue.h"
#include "kube/api.h"

/* Ample for the watch to show what was created. */
#define PAUSE_FIRST_MS (2 * SECOND_MS)
#define PAUSE_MOST_MS (5 * MINUTE_MS)

static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    struct usual_queues *usual = context;
    if (status_is_success(response->status) || response->status == STATUS_CONFLICT) {
        usual->refusals = 0;
        return false;
    }
    usual->refusals += !api_failure_is_passing(response) && usual->refusals < INT32_MAX;
    log_warn("cannot create %s: %s", write->key, api_failure(response).text);
    return false;
}

static void create(struct usual_queues *usual, struct actions *actions, const char *name)
{
    const struct api_target target = {kinds[KIND_QUEUE].api_version,
                                      .resource = kinds[KIND_QUEUE].resource};
    writer_add(actions->writer,
               (struct write){URGENCY_STATUS, "POST", CONTENT_JSON, api_path(target),
                              write_usual_queue(name), text_printf("queue %s", name),
                              .on_done = on_done, .context = usual});
}

int64_t usual_queues_tick(struct usual_queues *usual, struct actions *actions)
{
    const struct sched *sched = actions->sched;
    const char *const names[] = {ROOT_QUEUE, text_or(sched->options.default_queue, DEFAULT_QUEUE)};
    int64_t now_ms = platform_now_ms(actions->platform);
    bool is_due = now_ms >= usual->next_try_ms;
    int64_t deadline_ms = NEVER;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (ledger_get(&sched->ledger, KIND_QUEUE, names[i]))
            continue;
        if (is_due) {
            create(usual, actions, names[i]);
            usual->next_try_ms =
                now_ms + doubling_delay(PAUSE_FIRST_MS, PAUSE_MOST_MS, usual->refusals);
        }
        deadline_ms = usual->next_try_ms;
    }
    return deadline_ms;
}
