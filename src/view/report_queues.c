#include "view/report_queues.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "dialect/amounts.h"
#include "model/roster.h"
#include "sched/shares.h"

#define INDENT 2
#define NAME_WIDTH_MAX 40

bool report_queues_matter(struct queue **queues)
{
    for (; *queues; queues++) {
        if ((*queues)->exists || ((*queues)->fault && (*queues)->parent))
            return true;
    }
    return false;
}

static int name_width(struct queue **queues)
{
    int64_t width = 0;
    for (; *queues; queues++)
        width = max64(width, (int64_t)((*queues)->depth * INDENT + strlen((*queues)->name)));
    return (int)min64(width, NAME_WIDTH_MAX);
}

typedef void amount_speller(struct buf *out, const char *resource, wide milli);

/* Shares are rarely round, and 2.3 is easier to read than 2300m. */
static void spell_roughly(struct buf *out, const char *resource, wide milli)
{
    bool is_bytes = resource_is_bytes(resource);
    double unit = is_bytes ? (double)(MILLI * MIB * GIB_IN_MIB) : MILLI;
    buf_printf(out, "%.2f", (double)wide_max(0, milli) / unit);
    while (text_ends_with(out->bytes, "0"))
        buf_truncate(out, out->length - 1);
    buf_truncate(out, out->length - text_ends_with(out->bytes, "."));
    buf_append_text(out, is_bytes ? "Gi" : "");
}

/* As "nvidia.com/gpu 3 of 4 (at most 8)". */
static void add_resource(const struct queue *queue, const char *resource, amount_speller *spell,
                         struct buf *list)
{
    const struct amount *deserved = amounts_find(tally_amounts(&queue->deserved), resource);
    const struct amount *cap = amounts_find(queue->spec->capability, resource);
    buf_separate(list, ", ");
    buf_printf(list, "%s ", resource);
    spell(list, resource, tally_get(&queue->books[BOOK_USED], resource));
    if (deserved) {
        buf_append_text(list, " of ");
        spell(list, resource, deserved->milli);
    }
    if (cap) {
        buf_append_text(list, " (at most ");
        spell(list, resource, cap->milli);
        buf_append_text(list, ")");
    }
}

/* Counts of pods, and the memory and cores within cards, are noise unless a spec names them. */
static bool is_of_interest(const struct queue *queue, const char *resource)
{
    const struct queue_spec *spec = queue->spec;
    if (amounts_find(spec->capability, resource) || amounts_find(spec->deserved, resource))
        return true;
    return !text_equal(resource, RESOURCE_PODS) &&
           !(strchr(resource, '/') && (strstr(resource, "mem") || strstr(resource, "core")));
}

static int by_resource(const void *a, const void *b)
{
    return strcmp(((const struct amount *)a)->resource, ((const struct amount *)b)->resource);
}

static void list_resources(const struct queue *queue, amount_speller *spell, struct buf *list)
{
    struct arena arena = {0};
    const struct tally *wanted = &queue->books[BOOK_WANTED];
    struct amounts sorted = {ARENA_COPY(&arena, &wanted->sums), wanted->sums.count};
    VEC_SORT(&sorted, by_resource);
    for (size_t i = 0; i < sorted.count; i++) {
        if (sorted.items[i].milli && is_of_interest(queue, sorted.items[i].resource))
            add_resource(queue, sorted.items[i].resource, spell, list);
    }
    arena_free(&arena);
}

void report_queue_use(const struct queue *queue, struct buf *list)
{
    list_resources(queue, spell_roughly, list);
}

static void write_branch(const struct queue *queue, int width, struct buf *out)
{
    struct buf list = {0};
    int indent = (int)queue->depth * INDENT;
    if (queue->fault && !queue->children.count && queue->parent)
        buf_printf(&list, "it %s", queue->fault);
    else
        list_resources(queue, amount_format, &list);
    char *line = text_printf("  %*s%-*s  weight %-3" PRId64 " %4.0f%%  %s", indent, "",
                             (int)max64(0, width - indent), queue->name, queue->spec->weight,
                             queue_share(queue) * WHOLE_PERCENT, text_or(buf_text(&list), "idle"));
    buf_append_printable(out, line);
    buf_append_text(out, "\n");
    free(line);
    buf_free(&list);
    LIST_FOR_EACH (link, &queue->children)
        write_branch(sibling_queue(link), width, out);
}

void report_queues_text(const struct gangs *gangs, struct buf *out)
{
    struct arena arena = {0};
    struct queue **queues = queue_tree_list(&gangs->queues, &arena);
    if (report_queues_matter(queues)) {
        buf_append_text(out, "Queues, and how much each uses of its share\n");
        write_branch(gangs->queues.root, name_width(queues), out);
        buf_append_text(out, "\n");
    }
    arena_free(&arena);
}

json_t *report_queue_json(const struct queue *queue)
{
    json_t *result = json_object();
    json_object_set_new(result, "name", json_printable(queue->name));
    json_object_set_new(result, "parent",
                        json_printable(queue->parent ? queue->parent->name : NULL));
    json_object_set_new(result, "weight", json_integer(queue->spec->weight));
    json_object_set_new(result, "share", json_real(queue_share(queue)));
    json_object_set_new(result, "allocated", json_amounts(tally_amounts(&queue->books[BOOK_USED])));
    json_object_set_new(result, "requested",
                        json_amounts(tally_amounts(&queue->books[BOOK_WANTED])));
    json_object_set_new(result, "deserved", json_amounts(tally_amounts(&queue->deserved)));
    json_object_set_new(result, "trouble",
                        json_printable(text_or(queue->children.count ? NULL : queue->fault, "")));
    return result;
}

json_t *report_gang_json(const struct listed_gang *listed)
{
    const struct gang *gang = listed->gang;
    json_int_t placed = 0;
    json_int_t waiting = 0;
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        placed += pod_is_placed(pod);
        waiting += !pod_is_placed(pod) && pod_awaits_node(pod) && !pod->stand_in;
    }
    return json_pack("{s:o, s:o, s:o, s:I, s:I, s:I}", "name", json_printable(listed->name),
                     "namespace", json_printable(listed->ns), "queue",
                     json_printable(gang->queue->name), "minMember", (json_int_t)gang->least,
                     "placed", placed, "waiting", waiting);
}
