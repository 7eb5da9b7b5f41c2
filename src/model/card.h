/* Cards, what containers ask of them, and what pods hold of them. No vendor's words appear here. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "model/family.h"

#define NODE_CARDS_MAX 64        /* So that a set of a node's cards is one word. */
#define POD_CARD_REQUESTS_MAX 64 /* Likewise for a pod's containers that ask for cards. */
#define POD_GRANTS_MAX 512
#define POD_PARTITIONS_MAX 64
#define CARD_PARTITIONS_MAX 255
#define CARD_SLICES_MAX 64
#define WHOLE_PERCENT 100

/* Each field of a card or a grant is below 2^31, so sums of them cannot overflow. */
#define CARD_AMOUNT_MAX INT32_MAX

/* A card's capacity, or a part of it. */
struct share {
    int64_t slots;      /* Containers at once. */
    int64_t memory_mib; /* Or the family's own unit. */
    int64_t cores;      /* Percent of one card's compute, or the family's units. */
};

/*
 * A piece of a card that its hardware can set apart: a run of slices in one of the card's layouts.
 * Two can exist together if they are of one layout and do not overlap.
 */
struct partition {
    const char *name;
    int64_t memory_mib, cores;
    int64_t layout, start, size;
};

struct partitions {
    struct partition *items; /* Of equal ones, the earlier is preferred. */
    size_t count;
};

struct card {
    const struct family *family;
    const char *id, *type;
    const char *mode; /* How the node shares it, in the words of the node's plugin. */
    int64_t index, numa;
    struct share capacity;
    int64_t unit_mib; /* How large a unit of its memory is, for people and metrics. */
    bool healthy, cordoned;
    bool partitioned; /* It is shared only as these: */
    struct partitions partitions;
};

enum container_role {
    ROLE_INIT,    /* Ends before the next container starts. */
    ROLE_LASTING, /* A sidecar or an application container. */
};

/* What one container asks for. A pod's requests are in the order in which containers start. */
struct card_request {
    const char *container;
    size_t position; /* Among all the pod's containers. */
    enum container_role role;
    bool listed_as_init;    /* True of a sidecar too. */
    int64_t count;          /* Of distinct cards. */
    int64_t memory_mib;     /* On each card; 0 if the percentage applies. */
    int64_t memory_percent; /* Of each card. With this 0 too, it takes only a slot. */
    int64_t cores;          /* Percent of each card; 100 wants it alone. */
    bool plain;             /* Whole cards of any kind would do, so it needs no inventory. */
};

struct card_requests {
    struct card_request *items;
    size_t count;
};

/* One card's part for one container. */
struct grant {
    size_t request; /* Index into the pod's card requests. */
    const char *card_id;
    int64_t memory_mib, cores;
    const struct partition *partition; /* Or NULL. */
};

struct grants {
    struct grant *items; /* In the order of their requests. */
    size_t count;
};

/* The most that a pod uses of one card at any time. */
struct charge {
    const char *card_id;
    struct share share;
};

struct holding {
    struct grants grants;
    struct charge *charges; /* One for each distinct card. */
    size_t charge_count;
};

/* Kubernetes' formula for init containers and sidecars. Add containers in their order. */
struct peak {
    struct share lasting; /* Of the containers so far that keep running. */
    struct share most;
};

static inline struct share share_add(struct share a, struct share b)
{
    return (struct share){a.slots + b.slots, a.memory_mib + b.memory_mib, a.cores + b.cores};
}

static inline struct share share_subtract(struct share a, struct share b)
{
    return (struct share){a.slots - b.slots, a.memory_mib - b.memory_mib, a.cores - b.cores};
}

static inline bool share_equal(struct share a, struct share b)
{
    return a.slots == b.slots && a.memory_mib == b.memory_mib && a.cores == b.cores;
}

/* Returns what is in use while this container runs. */
struct share peak_add(struct peak *peak, enum container_role role, struct share container);

/* What the request takes of this card. */
struct share card_request_share(const struct card_request *request, const struct card *card);

/* What a pod is charged at the least, on whichever cards, with its cores in percent. */
struct share card_requests_least_charge(struct card_requests requests);

/* Whether it asks for all of each card. */
bool card_request_is_whole(const struct card_request *request);

/* An amount of the card's memory in true MiB. */
static inline int64_t card_mib(const struct card *card, int64_t amount)
{
    return amount * card->unit_mib;
}

int64_t card_bytes(const struct card *card, int64_t amount);

/* Cores as the card lists them, in percent. Compute units are rounded up, and so give back the
 * percentage that was asked for. */
int64_t card_percent(const struct card *card, int64_t cores);

struct grants grants_copy(struct grants grants, struct arena *arena);

/* Works out the charges. `grants` must live in `arena` already. */
struct holding holding_make(struct arena *arena, struct card_requests requests,
                            struct grants grants);
