#include "sched/repairs.h"

#include "base/number.h"
#include "model/roster.h"

void repairs_keep_room(struct sched *sched, const struct pod *pod, int64_t now_ms)
{
    struct pod *stand_in = ledger_keep_room(&sched->ledger, pod, pod->node, pod->holding.grants);
    stand_in->created_ms = now_ms;
    list_append(&sched->lost_members, &stand_in->object.in_group);
}

static void drop(struct sched *sched, struct pod *stand_in)
{
    list_remove(&stand_in->object.in_group);
    ledger_drop_stand_in(&sched->ledger, stand_in);
    sched->has_news = true;
}

/* The gang itself goes with its last member. */
void repairs_drop_stand_ins(struct sched *sched, struct gang *gang)
{
    for (struct link *link = sched->lost_members.count ? gang->members.first : NULL, *next; link;
         link = next) {
        next = link->next;
        if (gang_member(link)->object.in_group.list == &sched->lost_members)
            drop(sched, gang_member(link));
    }
}

void repairs_set_short(struct sched *sched, struct gang *gang, bool overdue_counts, int64_t now_ms)
{
    int64_t unix_ms = now_ms + sched->unix_offset_ms;
    int64_t shown_ms = gang->spec ? gang->spec->shown.cut_short_unix_ms : 0;
    bool is_inherited = shown_ms && !gang->was_mended;
    if (!gang->cut_short_unix_ms && (is_inherited || overdue_counts)) {
        /* A predecessor's clock may have been ahead. */
        gang->cut_short_unix_ms = is_inherited ? min64(shown_ms, unix_ms) : unix_ms;
        gang->cut_short_ms = gang->cut_short_unix_ms - sched->unix_offset_ms;
    }
    if (overdue_counts)
        list_append(&sched->cut_short, &gang->among_cut_short);
    else
        list_remove(&gang->among_cut_short);
}

void repairs_set_mended(struct gang *gang)
{
    /* Until its group has caught up, what that shows is out of date. */
    gang->was_mended = gang->spec && gang->spec->shown.cut_short_unix_ms;
    gang->cut_short_unix_ms = 0;
    list_remove(&gang->among_cut_short);
}

static int64_t first_expiry_ms(const struct sched *sched)
{
    if (!sched->lost_members.count)
        return NEVER;
    const struct pod *oldest = grouped_object(sched->lost_members.first);
    return oldest->created_ms + sched->options.repair_ms;
}

void repairs_expire_stand_ins(struct sched *sched, int64_t now_ms)
{
    while (first_expiry_ms(sched) <= now_ms)
        drop(sched, grouped_object(sched->lost_members.first));
}

static int64_t release_ms(const struct sched *sched, const struct link *link)
{
    const struct gang *gang = CONTAINER_OF(link, struct gang, among_cut_short);
    if (sched->options.offline || !sched->options.releases)
        return NEVER;
    return gang->cut_short_ms + sched->options.repair_ms;
}

static void release(struct sched *sched, struct gang *gang, struct intent *intent)
{
    struct strings *victims = &intent->victims;
    *intent = (struct intent){INTENT_RELEASE, .gang = gang};
    victims->items = arena_alloc(&sched->intent_arena, gang->members.count, sizeof *victims->items);
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        if (!pod_is_placed(pod) || !pod->node_name || !pod->ours || pod->is_system)
            continue;
        evictions_add_release(&sched->evictions, pod->object.key);
        victims->items[victims->count++] = pod->object.key;
    }
}

bool repairs_release(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    LIST_FOR_EACH (link, &sched->cut_short) {
        struct gang *gang = CONTAINER_OF(link, struct gang, among_cut_short);
        if (release_ms(sched, link) > now_ms)
            continue;
        release(sched, gang, intent);
        repairs_set_mended(gang);
        return true;
    }
    return false;
}

int64_t repairs_deadline(const struct sched *sched)
{
    int64_t deadline_ms = first_expiry_ms(sched);
    LIST_FOR_EACH (link, &sched->cut_short)
        deadline_ms = min64(deadline_ms, release_ms(sched, link));
    return deadline_ms;
}
