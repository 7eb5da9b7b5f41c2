#include "daemon/evict.h"

#include "base/log.h"
#include "dialect/writes.h"

#define REFUSALS_MAX 3 /* Then another victim is looked for. */

/* It names no beneficiary, which may be another tenant's. */
static const char *grounds(const struct actions *actions, const struct pod *victim)
{
    const struct eviction *eviction =
        evictions_find(&actions->sched->evictions, victim->object.key);
    if (!eviction->beneficiary)
        return "released, as its gang has been below its minimum for too long";
    return eviction->reclaims ? "evicted to give another queue back its share"
                              : "preempted to make room for a pod of higher priority";
}

static bool is_wanted(void *context, const struct write *write)
{
    struct actions *actions = context;
    return sched_keeps_evicting(actions->sched, write->key);
}

static bool should_retry(struct actions *actions, const struct write *write,
                         const struct http_response *response)
{
    if (!is_wanted(actions, write))
        return false;
    const struct pod *victim = ledger_pod(&actions->sched->ledger, write->key);
    log_warn("cannot evict pod %s/%s: %s", victim->object.ns, victim->object.name,
             api_failure(response).text);
    if (api_failure_is_passing(response) || api_object_moved_on(response) ||
        write->failures + 1 < REFUSALS_MAX)
        return true;
    sched_spare(actions->sched, write->key, platform_now_ms(actions->platform));
    return false;
}

static bool on_deleted(void *context, const struct write *write,
                       const struct http_response *response)
{
    struct actions *actions = context;
    actions->preemptions += status_is_success(response->status);
    return !status_is_success(response->status) && should_retry(actions, write, response);
}

static bool on_marked(void *context, const struct write *write,
                      const struct http_response *response)
{
    struct actions *actions = context;
    if (!status_is_success(response->status))
        return should_retry(actions, write, response);
    if (!is_wanted(actions, write))
        return false;
    const struct pod *victim = ledger_pod(&actions->sched->ledger, write->key);
    log_info("evicting pod %s/%s from node %s", victim->object.ns, victim->object.name,
             victim->node_name);
    actions_write(actions, &victim->object, NULL,
                  (struct write){URGENCY_PLACEMENT, "DELETE", CONTENT_JSON,
                                 .body = write_deletion(victim), .on_done = on_deleted,
                                 .is_wanted = is_wanted, .context = actions});
    actions_add_pod_event(actions, victim, false, "Preempted", grounds(actions, victim));
    return false;
}

void evict(struct actions *actions, const struct pod *victim)
{
    char *patch = write_disruption(victim, grounds(actions, victim), actions_unix_ms(actions));
    actions_write(actions, &victim->object, "status",
                  (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_STRATEGIC_PATCH, .body = patch,
                                 .on_done = on_marked, .is_wanted = is_wanted, .context = actions});
}
