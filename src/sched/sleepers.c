#include "sched/sleepers.h"

#include <inttypes.h>

#include "base/number.h"
#include "sched/node_fit.h"
#include "sched/preempt.h"
#include "sched/tastes.h"

#define UNSUITED_KEY "unsuited"
#define TEAMS_KEY "teams"

struct bay {
    char *key;
    bool has_misfits; /* Then the rest is of no account. */
    int64_t priority, reach;
    struct extent need; /* No line needs less. */
    struct list lines;
    struct link in_use;
};

/* A node that has changed. */
struct opening {
    const struct node *node;
    bool is_respecified;
    struct extent room;
    int64_t lowest_priority;       /* Of its pods, if that can matter. */
    const struct bay *cleared_for; /* Or NULL. */
    struct extent cleared_room;    /* Without the pods that the lines of that bay may evict. */
};

static struct bay *bay_in_use(const struct link *link)
{
    return CONTAINER_OF(link, struct bay, in_use);
}

static struct line *line_in_bay(const struct link *link)
{
    return CONTAINER_OF(link, struct line, in_bay);
}

static int magnitude(int32_t amount)
{
    return amount ? __builtin_clz((unsigned)amount) : 0;
}

static struct bay *open_bay(struct sleepers *sleepers, const char *key, struct bay like)
{
    struct bay *bay = map_get(&sleepers->bays, key);
    if (!bay) {
        bay = mem_alloc(1, sizeof *bay);
        *bay = like;
        bay->key = mem_strdup(key);
        map_put(&sleepers->bays, bay->key, bay);
        list_append(&sleepers->bays_in_use, &bay->in_use);
    }
    return bay;
}

static struct bay *bay_for_need(struct sleepers *sleepers, const struct pod *pod, int64_t reach,
                                struct extent need)
{
    struct buf key = {0};
    buf_printf(&key, "%" PRId64 " %" PRId64 " %d %d %d", pod->priority, reach, need.idle_cards,
               magnitude(need.card_mib), magnitude(need.card_percent));
    tastes_describe(pod->shape, &key);
    struct bay *bay =
        open_bay(sleepers, buf_text(&key),
                 (struct bay){.priority = pod->priority, .reach = reach, .need = need});
    bay->need = extent_common(bay->need, need);
    buf_free(&key);
    return bay;
}

static void close_empty_bays(struct sleepers *sleepers)
{
    for (struct link *link = sleepers->bays_in_use.first, *next; link; link = next) {
        struct bay *bay = bay_in_use(link);
        next = link->next;
        if (bay->lines.count)
            continue;
        list_remove(link);
        map_remove(&sleepers->bays, bay->key);
        free(bay->key);
        free(bay);
    }
}

static bool some_node_suits(const struct ledger *ledger, struct tables *tables,
                            const struct shape *shape)
{
    const int32_t *to_taste = tastes_table(tables, ledger, shape);
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (to_taste[slot] > 0 && node_suits(shape, ledger->nodes.items[slot]->spec))
            return true;
    }
    return false;
}

static void put_to_sleep(struct backlog *backlog, struct line *line, struct bay *bay)
{
    list_append(&bay->lines, &line->in_bay);
    list_append(&backlog->asleep, &line->blocked);
}

void sleepers_add(struct sleepers *sleepers, struct backlog *backlog, const struct ledger *ledger,
                  struct tables *tables, struct line *line, int64_t reach, bool by_nodes_alone)
{
    const struct pod *pod = line_first(line)->pod;
    line->was_suited = line->was_suited || some_node_suits(ledger, tables, pod->shape);
    line->misfit = line->was_suited ? NULL : pod->shape;
    line->need = extent_of_shape(pod->shape);
    if (line->misfit)
        put_to_sleep(backlog, line,
                     open_bay(sleepers, UNSUITED_KEY, (struct bay){.has_misfits = true}));
    else if (by_nodes_alone)
        put_to_sleep(backlog, line, bay_for_need(sleepers, pod, reach, line->need));
}

void sleepers_add_team(struct sleepers *sleepers, struct backlog *backlog, struct line *line,
                       const struct shape *misfit, int64_t missing)
{
    line->misfit = misfit;
    line->missing = missing;
    put_to_sleep(backlog, line, open_bay(sleepers, TEAMS_KEY, (struct bay){.has_misfits = true}));
}

void sleepers_check_team(struct line *line, int64_t missing)
{
    if (line->is_team && line->in_bay.list && line->missing != missing)
        backlog_unblock(line);
}

bool sleepers_have_teams(const struct sleepers *sleepers)
{
    const struct bay *bay = map_get(&sleepers->bays, TEAMS_KEY);
    return bay && bay->lines.count;
}

void sleepers_rouse_teams(struct sleepers *sleepers, int64_t now_ms)
{
    const struct bay *bay = map_get(&sleepers->bays, TEAMS_KEY);
    while (bay && bay->lines.count)
        backlog_unblock(line_in_bay(bay->lines.first));
    sleepers->teams_roused_ms = now_ms;
}

static void rouse(const struct sleepers *sleepers, struct line *line)
{
    if (line->no_node_as_of && line->no_node_as_of < sleepers->as_of)
        line->no_node_as_of = sleepers->as_of;
    backlog_unblock(line);
}

/* Bays that follow each other mostly have the same rights, and then share the answer. */
static bool eviction_may_cover(struct opening *opening, const struct bay *bay, struct extent need)
{
    if (opening->lowest_priority >= bay->priority)
        return false;
    const struct bay *last = opening->cleared_for;
    if (!last || last->priority != bay->priority || last->reach != bay->reach) {
        opening->cleared_for = bay;
        opening->cleared_room = preempt_most_room(bay->priority, bay->reach, opening->node);
    }
    return extent_covers(opening->cleared_room, need);
}

static bool may_help_bay(struct opening *opening, const struct bay *bay)
{
    if (bay->has_misfits)
        return opening->is_respecified;
    return bay->lines.count &&
           (extent_covers(opening->room, bay->need) ||
            eviction_may_cover(opening, bay, bay->need)) &&
           node_is_to_taste(line_first(line_in_bay(bay->lines.first))->pod->shape,
                            opening->node->spec);
}

static bool helps_line(struct opening *opening, const struct bay *bay, const struct line *line)
{
    if (bay->has_misfits)
        return node_could_ever_fit(line->misfit, opening->node);
    struct effort effort = FULL_EFFORT;
    return (extent_covers(opening->room, line->need) &&
            node_could_fit(line_first(line)->pod->shape, opening->node, &effort)) ||
           (eviction_may_cover(opening, bay, line->need) &&
            preempt_could_help(line_first(line)->pod, bay->reach, opening->node, &effort));
}

static bool any_may_outrank(const struct sleepers *sleepers, const struct ledger *ledger)
{
    LIST_FOR_EACH (in_use, &sleepers->bays_in_use) {
        const struct bay *bay = bay_in_use(in_use);
        if (!bay->has_misfits && bay->priority > ledger->lowest_priority)
            return true;
    }
    return false;
}

static int64_t lowest_priority_on(const struct node *node)
{
    int64_t lowest = INT64_MAX;
    LIST_FOR_EACH (link, &node->pods)
        lowest = min64(lowest, pod_on_node(link)->priority);
    return lowest;
}

static void try_node(const struct sleepers *sleepers, const struct node *node, bool by_priority)
{
    struct opening opening = {node, node->respecified > sleepers->as_of, extent_of_node(node),
                              .lowest_priority =
                                  by_priority ? lowest_priority_on(node) : INT64_MAX};
    LIST_FOR_EACH (in_use, &sleepers->bays_in_use) {
        const struct bay *bay = bay_in_use(in_use);
        if (!may_help_bay(&opening, bay))
            continue;
        for (struct link *link = bay->lines.first, *next; link; link = next) {
            next = link->next;
            if (helps_line(&opening, bay, line_in_bay(link)))
                rouse(sleepers, line_in_bay(link));
        }
    }
}

/* In a queue that has become first in, first out, a blocked line must keep its place. */
static void rouse_lines(const struct sleepers *sleepers, bool only_in_fifo)
{
    LIST_FOR_EACH (in_use, &sleepers->bays_in_use) {
        for (struct link *link = bay_in_use(in_use)->lines.first, *next; link; link = next) {
            struct line *line = line_in_bay(link);
            next = link->next;
            if (!only_in_fifo || queue_of(line_first(line)->pod)->spec->fifo)
                rouse(sleepers, line);
        }
    }
}

void sleepers_rouse(struct sleepers *sleepers, const struct ledger *ledger)
{
    if (ledger->changed[KIND_QUEUE] > sleepers->as_of)
        rouse_lines(sleepers, true);
    close_empty_bays(sleepers);
    bool by_priority = any_may_outrank(sleepers, ledger);
    const struct node *node = NULL;
    while (sleepers->bays.count && (node = ledger_next_changed(ledger, node, sleepers->as_of))) {
        if (node->spec)
            try_node(sleepers, node, by_priority);
    }
    sleepers->as_of = ledger->clock;
}

void sleepers_rouse_all(struct sleepers *sleepers)
{
    rouse_lines(sleepers, false);
}

void sleepers_free(struct sleepers *sleepers)
{
    close_empty_bays(sleepers);
    map_free(&sleepers->bays);
}
