/*
 * Loads two files into the scheduler's books as `allot simulate` does, and prints a line of JSON:
 * how long that took, and how much more of the heap is in use than with the nodes alone.
 *
 * Usage: load-dump NODES_FILE PODS_FILE
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "net/loop.h"
#include "sched/sched.h"
#include "sim/load.h"

#define NOW_MS 0

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static bool load(struct sched *sched, const struct dialect *dialect, char **paths, size_t count)
{
    struct input input = {.dialect = dialect};
    sched_init(sched, (struct sched_options){.offline = true});
    for (size_t i = 0; i < count; i++)
        load_path(&input, paths[i]);
    input_resolve(&input);
    for (size_t i = 0; i < input.objects.count; i++)
        sched_put(sched, input.objects.items[i], NOW_MS);
    for (size_t i = 0; i < input.pods.count; i++)
        sched_put(sched, &input.pods.items[i].pod->object, NOW_MS);
    input.objects.count = input.pods.count = 0;
    for (size_t i = 0; i < input.errors.count; i++)
        fprintf(stderr, "load-dump: %s\n", input.errors.items[i]);
    bool ok = !input.errors.count;
    input_free(&input);
    return ok;
}

/* On a node that is known, and on cards if it asks for any. */
static size_t count_booked(const struct ledger *ledger)
{
    size_t count = 0;
    MAP_FOR_EACH (entry, &ledger->objects[KIND_POD]) {
        const struct pod *pod = entry->value;
        count += pod->node && pod->node->spec &&
                 pod->holding.grants.count == (size_t)pod->shape->card_count;
    }
    return count;
}

int main(int count, char **arguments)
{
    struct dialect dialect;
    struct err err;
    if (count != 3) {
        fputs("load-dump needs a file of nodes and a file of pods\n", stderr);
        return EXIT_FAILURE;
    }
    dialect_init(&dialect);
    CHECK(dialect_finish(&dialect, &err));
    struct sched sched;
    bool ok = load(&sched, &dialect, arguments + 1, 1);
    size_t bytes_without_pods = heap_bytes();
    sched_free(&sched);

    int64_t start_ms = loop_now_ms();
    ok &= load(&sched, &dialect, arguments + 1, 2);
    printf("{\"milliseconds\": %jd, \"pod_bytes\": %zu, \"booked_pods\": %zu}\n",
           (intmax_t)(loop_now_ms() - start_ms), heap_bytes() - bytes_without_pods,
           count_booked(&sched.ledger));
    sched_free(&sched);
    dialect_free(&dialect);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
