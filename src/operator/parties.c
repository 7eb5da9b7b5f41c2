#include "operator/parties.h"

#include <string.h>

#include "base/number.h"
#include "operator/clearing.h"
#include "operator/driver_pod.h"

/* A waiter's place in one gang. */
struct tie {
    struct waiter *waiter;
    const char *gang;
    struct link in_gang;
    struct tie *next;
};

struct waiter {
    const struct gpu_node *node;
    int64_t gpu_users;
    struct tie *ties;
    bool is_taken;
};

static void tie(struct waiting_room *room, struct waiter *waiter, const struct cached *pod)
{
    struct arena *arena = &room->round->arena;
    const char *gang = arena_printf(arena, "%s/%s", pod->ns, pod->resident->gang);
    for (const struct tie *known = waiter->ties; known; known = known->next) {
        if (text_equal(known->gang, gang))
            return;
    }
    struct tie *added = arena_alloc(arena, 1, sizeof *added);
    *added = (struct tie){waiter, gang, .next = waiter->ties};
    waiter->ties = added;
    groups_join(&room->by_gang, gang, &added->in_gang);
}

void waiting_room_add(struct waiting_room *room, const struct gpu_node *node)
{
    struct waiter *waiter = arena_alloc(&room->round->arena, 1, sizeof *waiter);
    waiter->node = node;
    for (const struct cached *const *pod = residents_of(room->round, node); *pod; pod++) {
        waiter->gpu_users += is_gpu_user(*pod);
        if (is_gpu_user(*pod) && (*pod)->resident->gang)
            tie(room, waiter, *pod);
    }
    VEC_PUSH(&room->waiters, waiter);
}

/* Gangs go last, when there are upgraded nodes for them to start again on. */
static int least_to_lose_first(const void *left, const void *right)
{
    const struct waiter *a = *(struct waiter *const *)left;
    const struct waiter *b = *(struct waiter *const *)right;
    int order = compare64(b->node->object->node->cordoned, a->node->object->node->cordoned);
    order = order ? order : compare64(a->ties != NULL, b->ties != NULL);
    order = order ? order : compare64(a->gpu_users, b->gpu_users);
    return order ? order : strcmp(a->node->object->name, b->node->object->name);
}

struct gathering {
    VEC(struct waiter *) members;
    size_t most;
};

static struct waiter *waiter_of(const struct link *link)
{
    return CONTAINER_OF(link, struct tie, in_gang)->waiter;
}

static void take(struct gathering *gathering, struct waiter *waiter)
{
    waiter->is_taken = true;
    VEC_PUSH(&gathering->members, waiter);
}

static void take_gang(struct gathering *gathering, const struct list *gang)
{
    size_t missing = 0;
    LIST_FOR_EACH (link, gang)
        missing += !waiter_of(link)->is_taken;
    if (gathering->members.count > 1 && gathering->members.count + missing > gathering->most)
        return;
    LIST_FOR_EACH (link, gang) {
        if (!waiter_of(link)->is_taken && gathering->members.count < gathering->most)
            take(gathering, waiter_of(link));
    }
}

struct party waiting_room_next(struct waiting_room *room, size_t most)
{
    if (!room->next)
        VEC_SORT(&room->waiters, least_to_lose_first);
    struct gathering gathering = {.most = most};
    for (; room->next < room->waiters.count && !gathering.members.count; room->next++) {
        if (!room->waiters.items[room->next]->is_taken)
            take(&gathering, room->waiters.items[room->next]);
    }
    for (size_t i = 0; i < gathering.members.count; i++) {
        for (const struct tie *each = gathering.members.items[i]->ties; each; each = each->next)
            take_gang(&gathering, groups_get(&room->by_gang, each->gang));
    }
    struct party party = {.count = gathering.members.count};
    party.items = arena_alloc(&room->round->arena, party.count, sizeof *party.items);
    for (size_t i = 0; i < party.count; i++)
        party.items[i] = gathering.members.items[i]->node;
    VEC_FREE(&gathering.members);
    return party;
}

void waiting_room_free(struct waiting_room *room)
{
    for (size_t i = 0; i < room->waiters.count; i++) {
        for (struct tie *each = room->waiters.items[i]->ties; each; each = each->next)
            groups_leave(&room->by_gang, &each->in_gang);
    }
    groups_free(&room->by_gang);
    VEC_FREE(&room->waiters);
}
