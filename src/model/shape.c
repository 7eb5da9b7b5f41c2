#include "model/shape.h"

void shape_refuse(struct shape *shape, enum wait_reason reason, const char *message)
{
    if (shape->refusal)
        return;
    shape->refusal = message;
    shape->refusal_reason = reason;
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
