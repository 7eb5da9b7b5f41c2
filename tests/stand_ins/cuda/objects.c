/* Handles are addresses in one array, and the last one freed is the next one given out. */
#include <pthread.h>

#include "model.h"

enum {
    OBJECTS_MAX = 1 << 18
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct object objects[OBJECTS_MAX], *never_used = objects, *last_freed;

int model_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void model_unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

struct object *object_new(enum kind kind, int card, uint64_t bytes)
{
    if ((!last_freed && never_used == objects + OBJECTS_MAX) || !card_take(card, bytes))
        return NULL;
    struct object *object = last_freed ? last_freed : never_used++;
    last_freed = object->owner;
    *object = (struct object){.kind = kind, .card = card, .bytes = bytes, .references = 1};
    return object;
}

void object_free(struct object *object)
{
    card_give_back(object->card, object->bytes);
    *object = (struct object){.owner = last_freed};
    last_freed = object;
}

struct object *object_find(enum kind kind, uint64_t handle)
{
    uint64_t offset = handle - (uintptr_t)objects, index = offset / sizeof *objects;
    bool is_object = offset % sizeof *objects == 0 && index < OBJECTS_MAX;
    return is_object && objects[index].kind == kind ? &objects[index] : NULL;
}

struct object *object_next(struct object *object)
{
    for (object = object ? object + 1 : objects; object < never_used; object++)
        if (object->kind)
            return object;
    return NULL;
}
