#include "model/object.h"

#include "base/glossary.h"
#include "model/pod.h"

void object_free(struct object *object)
{
    if (!object)
        return;
    if (object->kind == KIND_POD) {
        shape_release(as_pod(object)->shape);
        glossary_release(as_pod(object)->glossary);
        arena_free(&as_pod(object)->booking_arena);
    }
    struct arena arena = object->arena;
    arena_free(&arena);
}
