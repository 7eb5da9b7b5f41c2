#include "simulation/world.h"

#include <inttypes.h>
#include <stdio.h>

int world_pick(struct world *world, int count)
{
    return (int)rng_between(&world->rng, 0, count - 1);
}

bool world_one_in(struct world *world, int count)
{
    return !world_pick(world, count);
}

json_t *world_pick_object(struct world *world, const char *resource)
{
    const struct collection *collection = store_collection(&world->store, resource);
    size_t count = collection->by_name.count;
    return count ? collection->listed[world_pick(world, (int)count)] : NULL;
}

int64_t world_within(struct world *world, int64_t most_ms)
{
    return world->agenda.now_ms + rng_between(&world->rng, 0, most_ms);
}

void world_note(struct world *world, enum occurrence occurrence, const char *subject)
{
    world->counts[occurrence]++;
    world_trace(world, "%s: %s", occurrence_names[occurrence], subject);
}

void world_trace(const struct world *world, const char *format, ...)
{
    if (!world->is_traced)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%7" PRId64 " ms  ", world->agenda.now_ms);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void world_fail(struct world *world, const char *format, ...)
{
    if (world->has_failed)
        return;
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    world->has_failed = true;
    err_set(&world->failure, "at %" PRId64 " ms, %s", world->agenda.now_ms, buf_text(&text));
    buf_free(&text);
}
