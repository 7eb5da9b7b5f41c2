#include "model/shape.h"

#include "base/rng.h"

void shape_refuse(struct shape *shape, enum wait_reason reason, const char *message)
{
    if (shape->refusal)
        return;
    shape->refusal = message;
    shape->refusal_reason = reason;
}

static uint64_t digest_number(uint64_t digest, size_t number)
{
    return rng_next(&(struct rng){digest + number});
}

/* Each text and list is marked off by a number, so that no part can pass for one of the next. */
static uint64_t digest_text(uint64_t digest, const char *text)
{
    return digest_number(text_hash(digest, text_or(text, "")), text != NULL);
}

static uint64_t digest_strings(uint64_t digest, struct strings strings)
{
    digest = digest_number(digest, strings.count);
    for (size_t i = 0; i < strings.count; i++)
        digest = digest_text(digest, strings.items[i]);
    return digest;
}

static uint64_t digest_selector(uint64_t digest, struct selector selector)
{
    digest = digest_number(digest, selector.count);
    for (size_t i = 0; i < selector.count; i++) {
        const struct requirement *each = &selector.items[i];
        digest = digest_text(digest_number(digest, each->match), each->key);
        digest = digest_strings(digest, each->values);
    }
    return digest;
}

uint64_t shape_digest_tastes(const struct shape *shape)
{
    const struct node_selector *affinity = shape->node_affinity;
    uint64_t digest = digest_selector(0, shape->node_labels);
    digest = digest_number(digest, affinity ? 1 + affinity->count : 0);
    for (size_t i = 0; affinity && i < affinity->count; i++) {
        digest = digest_selector(digest, affinity->items[i].labels);
        digest = digest_selector(digest, affinity->items[i].name);
    }
    digest = digest_number(digest, shape->tolerations.count);
    for (size_t i = 0; i < shape->tolerations.count; i++) {
        const struct toleration *each = &shape->tolerations.items[i];
        digest = digest_text(digest_number(digest, each->effect), each->key);
        digest = digest_text(digest, each->value);
    }
    digest = digest_strings(digest, shape->card_filter.types);
    return digest_strings(digest, shape->card_filter.not_types);
}

void shape_leave_out(struct shape *shape, const char *message)
{
    shape->referral = shape->excess = message;
}

struct shape *shape_hold(struct shape *shape)
{
    shape->holders++;
    return shape;
}

void shape_release(struct shape *shape)
{
    if (!shape || --shape->holders > 0)
        return;
    if (shape->table)
        map_remove(shape->table, shape->key);
    struct arena arena = shape->arena;
    arena_free(&arena);
}

struct shape *shape_intern(struct map *table, struct shape *shape)
{
    struct shape *known = map_get(table, shape->key);
    if (!known) {
        shape->table = table;
        map_put(table, shape->key, shape);
        return shape;
    }
    shape_hold(known);
    shape_release(shape);
    return known;
}
