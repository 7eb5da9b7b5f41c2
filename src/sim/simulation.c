#include "sim/simulation.h"

#include "sched/explain.h"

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

static void place_all(struct sched *sched)
{
    struct intent intent;
    while (sched_place_step(sched, NOW_MS, &intent))
        continue;
}

/* `by_line` remembers the answers, which all the pods of a line share. */
static const char *why_waiting(struct simulation *simulation, const struct pod *pod,
                               struct map *by_line)
{
    const struct sched *sched = &simulation->sched;
    const struct waiter *waiter = map_get(&sched->queue.waiters, pod->object.key);
    if (pod->terminating)
        return "it is being deleted";
    if (pod->gated)
        return "it is held by spec.schedulingGates";
    if (!waiter)
        return arena_printf(&simulation->arena, "it is for scheduler %s", pod->scheduler_name);
    char *reason = map_get(by_line, waiter->line->key);
    if (!reason) {
        struct explanation explanation = explain(&sched->ledger, pod);
        reason = arena_strdup(&simulation->arena, buf_text(&explanation.message));
        map_put(by_line, waiter->line->key, reason);
        buf_free(&explanation.message);
    }
    return reason;
}

void simulation_run(struct simulation *simulation, struct input *input,
                    struct strings scheduler_names)
{
    *simulation = (struct simulation){.report.ledger = &simulation->sched.ledger};
    sched_init(&simulation->sched, scheduler_names);
    const char **keys = put_all(simulation, input);
    place_all(&simulation->sched);

    struct map reasons = {0};
    for (size_t i = 0; i < simulation->report.pod_count; i++) {
        struct pod_report *report = &simulation->report.pods[i];
        const struct pod *pod = report->pod = ledger_pod(&simulation->sched.ledger, keys[i]);
        if (!pod) {
            report->state = POD_FINISHED;
            report->reason = "it has finished";
        } else if (pod->node) {
            report->state = pod->node_name ? POD_RUNNING : POD_PLACED;
        } else {
            report->state = POD_WAITING;
            report->reason = why_waiting(simulation, pod, &reasons);
        }
    }
    map_free(&reasons);
}

void simulation_free(struct simulation *simulation)
{
    sched_free(&simulation->sched);
    arena_free(&simulation->arena);
}
