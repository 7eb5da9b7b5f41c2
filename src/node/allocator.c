#include "node/allocator.h"

#include "base/number.h"
#include "node/asker.h"
#include "node/plugin.h"
#include "node/preference.h"

#define LOOK_AGAIN_MS 100
#define PATIENCE_MS 200    /* With the watch, before the pods are listed anew. */
#define ADVICE_MOST_MS 250 /* Advice is not worth more. */
#define MIG_TIMEOUT_FACTOR 3

/* A call of Allocate, or of GetPreferredAllocation. */
struct inquiry {
    struct link link;
    struct grpc_call *call;
    char *resource;
    Kubelet__Choices *choices; /* For the first; */
    Kubelet__Menus *menus;     /* or for the second. */

    int64_t began_ms;     /* Or 0 while it waits for its turn. */
    int64_t looked_ms;    /* When the roll was last asked for. */
    uint64_t roll_serial; /* Of the first roll that is from after the call. */
    uint64_t lists;       /* The pods are known for sure once this many have ended; or 0. */
};

enum progress {
    PROGRESS_WAITING, /* On the kubelet or the API server. */
    PROGRESS_CARVING,
    PROGRESS_REFUSED,
    PROGRESS_ANSWERED,
};

/* One turn's look at an inquiry. */
struct attempt {
    struct allocator *allocator;
    const struct allocator_options *options;
    struct inquiry *inquiry;
    const struct offer *offer;
    struct arena arena;
    struct tenant *tenant; /* Once it is sure. */
    struct err err;
};

void allocator_init(struct allocator *allocator, const struct allocator_options *options)
{
    *allocator = (struct allocator){*options, .witness.platform = options->pods->platform};
}

static struct inquiry *first_inquiry(const struct allocator *allocator)
{
    struct link *first = allocator->inquiries.first;
    return first ? CONTAINER_OF(first, struct inquiry, link) : NULL;
}

static void destroy(struct inquiry *inquiry)
{
    grpc_call_free(&inquiry->call);
    grpc_message_free(inquiry->choices);
    grpc_message_free(inquiry->menus);
    free(inquiry->resource);
    free(inquiry);
}

void allocator_free(struct allocator *allocator)
{
    for (struct link *link; (link = list_pop(&allocator->inquiries));)
        destroy(CONTAINER_OF(link, struct inquiry, link));
    witness_forget(&allocator->witness);
}

void allocator_take(struct allocator *allocator, const char *resource, struct grpc_call *call)
{
    struct inquiry inquiry = {.call = call};
    struct err err;
    if (text_equal(grpc_method(call), PLUGIN_SERVICE "Allocate")) {
        inquiry.choices = grpc_read(call, &kubelet__choices__descriptor, &err);
    } else if (text_equal(grpc_method(call), PLUGIN_SERVICE "GetPreferredAllocation")) {
        inquiry.menus = grpc_read(call, &kubelet__menus__descriptor, &err);
    } else {
        grpc_refuse(call, GRPC_UNIMPLEMENTED, "there is no such method");
        return;
    }
    if (!inquiry.choices && !inquiry.menus) {
        grpc_refuse(call, GRPC_INVALID_ARGUMENT, err.text);
        return;
    }
    struct inquiry *own = mem_alloc(1, sizeof *own);
    *own = inquiry;
    own->resource = mem_strdup(resource);
    list_append(&allocator->inquiries, &own->link);
}

static size_t count_of(const struct inquiry *inquiry)
{
    return inquiry->choices ? inquiry->choices->n_containers : inquiry->menus->n_containers;
}

static enum progress answer(struct attempt *attempt, const ProtobufCMessage *message)
{
    grpc_answer(attempt->inquiry->call, message);
    attempt->inquiry->call = NULL;
    return PROGRESS_ANSWERED;
}

static bool has_relisted(const struct attempt *attempt)
{
    const struct watch *pods = attempt->options->pods;
    return attempt->inquiry->lists && pods->lists >= attempt->inquiry->lists && pods->loaded;
}

/* Fills in an asker for each of the call's containers. */
static enum finding find_askers(struct attempt *attempt, struct asker *askers)
{
    const struct allocator_options *options = attempt->options;
    const struct inquiry *inquiry = attempt->inquiry;
    if (!options->roll->pods || options->roll->taken < inquiry->roll_serial) {
        attempt->err = options->roll->failure;
        return ASKER_IN_DOUBT;
    }
    enum finding finding = ASKER_FOUND;
    for (size_t i = 0; finding == ASKER_FOUND && i < count_of(inquiry); i++) {
        const Kubelet__Choice *choice = inquiry->choices ? inquiry->choices->containers[i] : NULL;
        const struct question question = {
            inquiry->resource,
            choice ? (int64_t)choice->n_ids : inquiry->menus->containers[i]->count, choice,
            i ? askers[i - 1].ask : NULL, has_relisted(attempt)};
        finding = asker_find(options->tenants, options->roll, &question, &askers[i], &attempt->err);
    }
    return finding;
}

/* An error here would fail the pod, so with no asker the advice is empty. */
static enum progress advise(struct attempt *attempt, const struct asker *askers)
{
    const struct catalog *catalog = attempt->options->catalog;
    const Kubelet__Menus *menus = attempt->inquiry->menus;
    struct arena *arena = &attempt->arena;
    Kubelet__Choices choices = KUBELET__CHOICES__INIT;
    choices.containers = arena_alloc(arena, menus->n_containers, sizeof(Kubelet__Choice *));
    for (size_t i = 0; attempt->offer && i < menus->n_containers; i++) {
        const Kubelet__Menu *menu = menus->containers[i];
        struct seats seats =
            askers ? seats_of(catalog, askers[i].tenant, askers[i].ask, arena) : (struct seats){0};
        choices.containers[choices.n_containers++] =
            attempt->offer->kind == OFFER_PICKS
                ? preference_for_picks(catalog, attempt->offer, menu, arena)
                : preference_for_seats(attempt->offer, menu, seats, arena);
    }
    return answer(attempt, &choices.base);
}

/* `askers` is NULL where the kubelet's choice is the truth. */
static enum progress equip(struct attempt *attempt, const struct asker *askers)
{
    const struct allocator_options *options = attempt->options;
    const Kubelet__Choices *choices = attempt->inquiry->choices;
    struct arena *arena = &attempt->arena;
    Kubelet__Outfits outfits = KUBELET__OUTFITS__INIT;
    outfits.containers = arena_alloc(arena, choices->n_containers, sizeof(Kubelet__Outfit *));
    for (size_t i = 0; i < choices->n_containers; i++) {
        Kubelet__Outfit *outfit =
            askers ? outfit_granted(options->outfitter, options->catalog, askers[i].tenant,
                                    askers[i].ask, arena, &attempt->err)
                   : outfit_picked(options->outfitter, options->catalog, attempt->offer,
                                   choices->containers[i], arena, &attempt->err);
        if (!outfit)
            return PROGRESS_REFUSED;
        outfits.containers[outfits.n_containers++] = outfit;
    }
    for (size_t i = 0; askers && i < choices->n_containers; i++) {
        askers[i].ask->is_served = true;
        tenant_read_leash(options->tenants, askers[i].tenant, askers[i].ask);
    }
    return answer(attempt, &outfits.base);
}

/* With no word from the API server, the watch will do for a pod that looks as it should. */
static bool is_confirmed(struct attempt *attempt, const struct asker *asker)
{
    enum testimony testimony = witness_hear(&attempt->allocator->witness, asker->tenant);
    return testimony == TESTIMONY_CURRENT || (testimony == TESTIMONY_NONE && asker->is_expected) ||
           err_set(&attempt->err, "the API server does not confirm that it is for %s",
                   asker->tenant->key);
}

static enum progress grant(struct attempt *attempt, const struct asker *askers)
{
    const struct allocator_options *options = attempt->options;
    struct tenant *tenant = askers[0].tenant;
    if (!is_confirmed(attempt, &askers[0]))
        return PROGRESS_WAITING;
    attempt->tenant = tenant;
    if (!tenant->is_pinned)
        carver_hurry(options->carver);
    /* Until a list has ended, pods that are gone still seem to hold their cards. */
    if (!seats_vet(options->catalog, options->tenants, options->roll, tenant, askers[0].ask,
                   &attempt->err))
        return options->pods->loaded ? PROGRESS_REFUSED : PROGRESS_WAITING;
    if (!tenant_pin(options->tenants, tenant, &attempt->err))
        return PROGRESS_REFUSED;
    tenant->is_refused = false;
    if (!carver_has_served(options->carver, options->catalog, tenant, &attempt->err))
        return PROGRESS_CARVING;
    return equip(attempt, askers);
}

static enum progress judge(struct attempt *attempt)
{
    const struct inquiry *inquiry = attempt->inquiry;
    if (!attempt->offer) {
        err_set(&attempt->err, "this node no longer offers %s", inquiry->resource);
        return PROGRESS_REFUSED;
    }
    if (attempt->offer->kind == OFFER_PICKS || !count_of(inquiry))
        return inquiry->menus ? advise(attempt, NULL) : equip(attempt, NULL);
    struct asker *askers = arena_alloc(&attempt->arena, count_of(inquiry), sizeof *askers);
    enum finding finding = find_askers(attempt, askers);
    if (finding == ASKER_FOUND)
        return inquiry->menus ? advise(attempt, askers) : grant(attempt, askers);
    return finding == ASKER_NOT_FOUND && has_relisted(attempt) ? PROGRESS_REFUSED
                                                               : PROGRESS_WAITING;
}

/* The kubelet shows the complaint in the pod's status. A pod that it has admitted lives on. */
static void refuse(struct attempt *attempt)
{
    struct tenant *tenant = attempt->tenant;
    if (tenant)
        tenant->is_refused = !tenant->is_admitted;
    if (tenant)
        err_prefix(&attempt->err, "allot refuses pod %s", tenant->key);
    else
        err_prefix(&attempt->err, "allot refuses a call for %s", attempt->inquiry->resource);
    grpc_refuse(attempt->inquiry->call, GRPC_FAILED_PRECONDITION, attempt->err.text);
    attempt->inquiry->call = NULL;
}

static void conclude(struct attempt *attempt, enum progress progress, int64_t taken_ms)
{
    const struct allocator_options *options = attempt->options;
    bool is_answered = progress == PROGRESS_ANSWERED;
    if (!is_answered && attempt->inquiry->menus)
        advise(attempt, NULL);
    else if (!is_answered)
        refuse(attempt);
    if (attempt->inquiry->choices)
        options->on_outcome(options->context, attempt->tenant,
                            is_answered ? NULL : attempt->err.text, taken_ms);
}

static void look_again(struct allocator *allocator, struct inquiry *inquiry, int64_t now_ms)
{
    struct watch *pods = allocator->options.pods;
    if (inquiry->choices && now_ms >= inquiry->began_ms + PATIENCE_MS && !inquiry->lists) {
        inquiry->lists = pods->lists + 1;
        watch_relist(pods);
    }
    if (now_ms < inquiry->looked_ms + LOOK_AGAIN_MS)
        return;
    inquiry->looked_ms = now_ms;
    roll_refresh(allocator->options.roll);
    if (allocator->witness.testimony == TESTIMONY_NONE && inquiry->lists)
        witness_forget(&allocator->witness);
}

static int64_t bound_of(const struct attempt *attempt, enum progress progress)
{
    if (attempt->inquiry->menus)
        return ADVICE_MOST_MS;
    return attempt->options->timeout_ms * (progress == PROGRESS_CARVING ? MIG_TIMEOUT_FACTOR : 1);
}

/* Returns whether it is done with. */
static bool work_on(struct allocator *allocator, struct inquiry *inquiry, int64_t now_ms)
{
    const struct allocator_options *options = &allocator->options;
    if (!inquiry->began_ms) {
        inquiry->began_ms = inquiry->looked_ms = now_ms;
        inquiry->roll_serial = roll_refresh(options->roll);
    }
    struct attempt attempt = {allocator, options, inquiry,
                              .offer = catalog_offer(options->catalog, inquiry->resource)};
    enum progress progress = judge(&attempt);
    bool is_done = progress == PROGRESS_ANSWERED || progress == PROGRESS_REFUSED ||
                   now_ms >= inquiry->began_ms + bound_of(&attempt, progress);
    if (is_done)
        conclude(&attempt, progress, now_ms - inquiry->began_ms);
    else if (progress == PROGRESS_WAITING)
        look_again(allocator, inquiry, now_ms);
    arena_free(&attempt.arena);
    return is_done;
}

int64_t allocator_tick(struct allocator *allocator)
{
    int64_t now_ms = loop_now_ms();
    for (struct inquiry *inquiry; (inquiry = first_inquiry(allocator));) {
        if (!grpc_is_over(inquiry->call) && !work_on(allocator, inquiry, now_ms))
            return now_ms + LOOK_AGAIN_MS;
        list_pop(&allocator->inquiries);
        destroy(inquiry);
        witness_forget(&allocator->witness);
    }
    return NEVER;
}
