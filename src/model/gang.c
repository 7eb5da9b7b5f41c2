#include "model/gang.h"

#include <inttypes.h>
#include <string.h>

#include "model/node.h"

static char *spec_name(enum kind kind, const char *spec_key)
{
    return text_printf("%d %s", (int)kind, spec_key);
}

/* A group alone says what its gang is. For other pods, all that they ask is in the key. */
static char *key_of(const struct membership *asked)
{
    const struct closeness *closeness = &asked->closeness;
    if (!asked->spec_key)
        return text_printf("in %s", text_or(asked->queue, ""));
    if (asked->kind == KIND_POD_GROUP)
        return spec_name(asked->kind, asked->spec_key);
    return text_printf("%d %s %s %" PRId64 " %d%d %" PRId64 " %s in %s", (int)asked->kind,
                       asked->spec_key, text_or(asked->owner_uid, ""), asked->least,
                       closeness->wanted, closeness->required, closeness->tier,
                       text_or(closeness->tier_name, ""), text_or(asked->queue, ""));
}

static void add_to_queues(const struct gang *gang, int sign)
{
    for (struct queue *queue = gang->queue; queue; queue = queue->parent) {
        for (enum book book = 0; book < BOOK_COUNT; book++)
            tally_add_all(&queue->books[book], &gang->books[book], sign);
    }
}

void gangs_mark_changed(struct gangs *gangs, struct gang *gang)
{
    if (gang->is_real || gang->redefined || (gang->spec && gang->asked.kind == KIND_POD_GROUP))
        list_append(&gangs->changed, &gang->among_changed);
}

static void define(struct gang *gang)
{
    const struct membership *asked = &gang->asked;
    const struct gang_spec *spec = gang->spec;
    bool is_group = asked->spec_key && kind_is_group(asked->kind);
    gang->least = spec && (spec->least || is_group) ? spec->least : asked->least;
    gang->closeness = spec && spec->closeness.wanted ? spec->closeness : asked->closeness;
    gang->is_real = gang->least > 1 || gang->closeness.wanted || (spec && spec->object.fault) ||
                    (is_group && !(spec && spec->automatic));
}

/* A Job's pods outlive its group at each restart, and its queue must go on paying for them. */
static const char *queue_named(const struct gang *gang)
{
    const char *of_spec = gang->spec ? gang->spec->queue : NULL;
    if (gang->asked.kind != KIND_POD_GROUP)
        return text_or(of_spec, gang->asked.queue);
    if (gang->spec)
        return text_or(of_spec, NULL);
    LIST_FOR_EACH (link, &gang->members) {
        if (gang_member(link)->membership->queue)
            return gang_member(link)->membership->queue;
    }
    return gang->asked.queue;
}

void gangs_set_spec(struct gangs *gangs, struct gang *gang, const struct gang_spec *spec)
{
    const char *owner_uid = gang->asked.owner_uid;
    if (spec && owner_uid && *spec->object.uid && !text_equal(owner_uid, spec->object.uid))
        spec = NULL; /* Another workload of the same name. */
    bool was_real = gang->is_real;
    gang->spec = spec;
    gang->sent_status = 0;
    define(gang);
    struct queue *old = gang->queue;
    struct queue *queue = queue_tree_hold(&gangs->queues, queue_named(gang));
    if (queue != old) {
        add_to_queues(gang, -1);
        gang->queue = queue;
        add_to_queues(gang, 1);
        gangs->demand_changed = true;
    }
    if (old)
        queue_tree_release(&gangs->queues, old);
    gang->redefined |= old && (queue != old || was_real != gang->is_real);
    gangs_mark_changed(gangs, gang);
}

struct membership membership_copy(struct membership asked, struct arena *arena)
{
    asked.spec_key = arena_strdup(arena, asked.spec_key);
    asked.owner_uid = arena_strdup(arena, asked.owner_uid);
    asked.queue = arena_strdup(arena, asked.queue);
    asked.closeness.tier_name = arena_strdup(arena, asked.closeness.tier_name);
    return asked;
}

struct gang *gangs_open(struct gangs *gangs, const struct membership *asked,
                        const struct gang_spec *spec)
{
    char *key = key_of(asked);
    struct gang *gang = map_get(&gangs->by_key, key);
    if (!gang) {
        gang = mem_alloc(1, sizeof *gang);
        gang->arena = arena_tight(2 * strlen(key)); /* The key repeats what was asked. */
        gang->key = arena_strdup(&gang->arena, key);
        gang->asked = membership_copy(*asked, &gang->arena);
        map_put(&gangs->by_key, gang->key, gang);
        char *name = spec_name(asked->kind, text_or(asked->spec_key, ""));
        groups_join(&gangs->by_spec, name, &gang->among_namesakes);
        free(name);
        gangs_set_spec(gangs, gang, spec);
    }
    free(key);
    return gang;
}

void gangs_close_if_unused(struct gangs *gangs, struct gang *gang)
{
    if (gang->members.count || (gang->spec && gang->asked.kind == KIND_POD_GROUP))
        return;
    map_remove(&gangs->by_key, gang->key);
    groups_leave(&gangs->by_spec, &gang->among_namesakes);
    queue_tree_release(&gangs->queues, gang->queue);
    list_remove(&gang->among_changed);
    list_remove(&gang->among_cut_short);
    list_remove(&gang->to_report);
    for (enum book book = 0; book < BOOK_COUNT; book++)
        tally_free(&gang->books[book]);
    arena_free(&gang->arena);
    free(gang);
}

const struct list *gangs_naming(const struct gangs *gangs, const struct object *spec)
{
    char *name = spec_name(spec->kind, spec->key);
    const struct list *namesakes = groups_get(&gangs->by_spec, name);
    free(name);
    return namesakes;
}

static void enter(struct gang *gang, enum book book, const struct usage *usage, int sign)
{
    tally_add_usage(&gang->books[book], usage, sign);
    for (struct queue *queue = gang->queue; queue; queue = queue->parent)
        tally_add_usage(&queue->books[book], usage, sign);
}

/* A reservation leaves demand as it is, so that placing a pod changes no queue's share. */
static void enter_wish(struct gangs *gangs, struct pod *pod, int sign)
{
    if (pod_awaits_node(pod) && !pod->stand_in) {
        const struct usage most = usage_at_most(pod->shape);
        enter(pod->gang, BOOK_WANTED, &most, sign);
        gangs->demand_changed = true;
    }
    gangs_mark_changed(gangs, pod->gang);
}

void gangs_join(struct gangs *gangs, struct gang *gang, struct pod *pod)
{
    pod->gang = gang;
    list_append(&gang->members, &pod->in_gang);
    enter_wish(gangs, pod, 1);
}

void gangs_leave(struct gangs *gangs, struct pod *pod)
{
    enter_wish(gangs, pod, -1);
    list_remove(&pod->in_gang);
    pod->gang = NULL;
}

static void count_booking(struct gangs *gangs, struct pod *pod, int sign)
{
    if (!pod->gang)
        return;
    enter(pod->gang, pod->tentative ? BOOK_HELD : BOOK_USED, &pod->usage, sign);
    if (pod->tentative && !pod->stand_in)
        enter(pod->gang, BOOK_AWAITED, &pod->usage, sign);
    if (pod->node_name)
        enter(pod->gang, pod->terminating ? BOOK_LEAVING : BOOK_WANTED, &pod->usage, sign);
    gangs->demand_changed |= pod->node_name != NULL;
    gangs_mark_changed(gangs, pod->gang);
}

void gangs_enter_booking(struct gangs *gangs, struct pod *pod)
{
    pod->usage = usage_of_holding(pod->shape, &pod->holding, pod->node->spec);
    count_booking(gangs, pod, 1);
}

void gangs_strike_booking(struct gangs *gangs, struct pod *pod)
{
    count_booking(gangs, pod, -1);
}

void gangs_settle(struct gangs *gangs)
{
    if (!gangs->queues.is_stale)
        return;
    queue_tree_arrange(&gangs->queues);
    MAP_FOR_EACH (entry, &gangs->by_key)
        add_to_queues(entry->value, 1);
    gangs->demand_changed = true;
}

void gangs_free(struct gangs *gangs)
{
    CHECK(!gangs->by_key.count);
    map_free(&gangs->by_key);
    groups_free(&gangs->by_spec);
    queue_tree_free(&gangs->queues);
    tally_free(&gangs->cluster);
    tally_free(&gangs->within_cards);
}
