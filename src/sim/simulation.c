#include "sim/simulation.h"

#include "base/number.h"
#include "sched/holds.h"
#include "sched/repairs.h"
#include "sched/shares.h"

#define NOW_MS 0 /* Nothing here takes time. */

/* Returns the pods' keys, in the order of the report. */
static const char **put_all(struct simulation *simulation, struct input *input)
{
    struct arena *arena = &simulation->arena;
    struct report *report = &simulation->report;
    for (size_t i = 0; i < input->objects.count; i++)
        sched_put(&simulation->sched, input->objects.items[i], NOW_MS);

    const char **keys = arena_alloc(arena, input->pods.count, sizeof *keys);
    report->pods = arena_alloc(arena, input->pods.count, sizeof *report->pods);
    for (size_t i = 0; i < input->pods.count; i++) {
        struct object *pod = (struct object *)input->pods.items[i].pod;
        if (!pod)
            continue;
        keys[report->pod_count] = arena_strdup(arena, pod->key);
        report->pods[report->pod_count++] = (struct pod_report){
            .ns = arena_strdup(arena, pod->ns),
            .name = arena_strdup(arena, pod->name),
        };
        sched_put(&simulation->sched, pod, NOW_MS);
    }
    input->objects.count = input->pods.count = 0;
    return keys;
}

/* Victims leave at once. */
static void evict_all(struct simulation *simulation, const struct intent *intent)
{
    struct arena *arena = &simulation->arena;
    for (size_t i = 0; i < intent->victims.count; i++) {
        const struct object *beneficiary = &intent->pod->object;
        const char *key = arena_strdup(arena, intent->victims.items[i]);
        map_put(&simulation->evicted, key,
                arena_printf(arena, "it is preempted from %s by %s/%s",
                             ledger_pod(&simulation->sched.ledger, key)->node->name,
                             beneficiary->ns, beneficiary->name));
        sched_remove(&simulation->sched, KIND_POD, key, NOW_MS);
    }
}

/* On a cluster each bind comes back as news, which a pod with affinity may be waiting for. */
static void place_all(struct simulation *simulation)
{
    struct sched *sched = &simulation->sched;
    for (bool any_bound = true; any_bound; sched_recheck(sched)) {
        struct intent intent;
        any_bound = false;
        while (sched_place_step(sched, NOW_MS, &intent)) {
            any_bound |= intent.kind == INTENT_BIND;
            for (const struct intent *each = &intent; each; each = each->next)
                evict_all(simulation, each);
        }
    }
}

/* `by_line` remembers the answers, which all the pods of a line share. */
static const char *why_waiting(struct simulation *simulation, const struct pod *pod,
                               struct map *by_line)
{
    struct sched *sched = &simulation->sched;
    const struct waiter *waiter = map_get(&sched->backlog.waiters, pod->object.key);
    if (pod->terminating)
        return "it is being deleted";
    if (pod->gated)
        return "it is held by spec.schedulingGates";
    if (!waiter)
        return arena_printf(&simulation->arena, "it is for scheduler %s", pod->scheduler_name);
    if (waiter->hold)
        return waiter->hold->message;
    char *reason = map_get(by_line, waiter->line->key);
    if (!reason) {
        struct explanation explanation = reports_explain(&sched->reports, waiter->line);
        reason = arena_strdup(&simulation->arena, buf_text(&explanation.message));
        map_put(by_line, waiter->line->key, reason);
        buf_free(&explanation.message);
    }
    return reason;
}

void simulation_run(struct simulation *simulation, struct input *input,
                    struct sched_options options)
{
    *simulation = (struct simulation){.report.ledger = &simulation->sched.ledger};
    options.offline = true;
    sched_init(&simulation->sched, options);
    const char **keys = put_all(simulation, input);
    place_all(simulation);

    struct map reasons = {0};
    for (size_t i = 0; i < simulation->report.pod_count; i++) {
        struct pod_report *report = &simulation->report.pods[i];
        const struct pod *pod = report->pod = ledger_pod(&simulation->sched.ledger, keys[i]);
        if (!pod) {
            const char *eviction = map_get(&simulation->evicted, keys[i]);
            report->state = eviction ? POD_PREEMPTED : POD_FINISHED;
            report->reason = text_or(eviction, "it has finished");
        } else if (pod->node && !pod->tentative) {
            report->state = pod->node_name ? POD_RUNNING : POD_PLACED;
        } else {
            report->state = POD_WAITING;
            report->reason = why_waiting(simulation, pod, &reasons);
        }
    }
    map_free(&reasons);
    /* What is shown as free includes the room that is only kept for a gang. */
    pass_drop_stand_ins(&simulation->sched.pass, &simulation->sched.ledger);
    repairs_expire_stand_ins(&simulation->sched, NEVER - 1);
    shares_refresh(&simulation->sched.ledger.gangs);
}

void simulation_free(struct simulation *simulation)
{
    sched_free(&simulation->sched);
    map_free(&simulation->evicted);
    arena_free(&simulation->arena);
}
