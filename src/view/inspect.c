#include "view/inspect.h"

#include "base/json.h"
#include "view/report.h"

/* A pod that is being deleted is not listed, but its memory counts until it is gone. */
static json_t *describe_tenants(const struct node *node, const struct card *card)
{
    json_t *pods = json_array();
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        const struct charge *charge = pod->holding.charges;
        if (pod->shape->family != card->family || !pod->holding.charge_count || pod->tentative ||
            pod->terminating || !text_equal(charge->card_id, card->id))
            continue;
        json_array_append_new(pods,
                              json_pack("{s:o, s:o, s:I}", "name", json_printable(pod->object.name),
                                        "namespace", json_printable(pod->object.ns), "usedGPU",
                                        (json_int_t)charge->share.memory_mib));
    }
    return pods;
}

static json_t *describe_node(const struct node *node, const struct stock *stock)
{
    json_t *cards = json_array();
    json_int_t total = 0;
    json_int_t used = 0;
    for (size_t i = stock->first; i < stock->first + stock->count; i++) {
        const struct card *card = &node->spec->cards[i];
        json_int_t size = card->capacity.memory_mib;
        json_int_t booked = node->booked[i].memory_mib;
        json_array_append_new(cards, json_pack("{s:I, s:I, s:I, s:o}", "id",
                                               (json_int_t)card->index, "totalGPU", size, "usedGPU",
                                               booked, "pods", describe_tenants(node, card)));
        total += size;
        used += booked;
    }
    return json_pack("{s:o, s:I, s:I, s:o}", "name", json_printable(node->name), "totalGPU", total,
                     "usedGPU", used, "devs", cards);
}

void inspect_page(const struct ledger *ledger, const struct family *family, const char *node_name,
                  struct buf *out)
{
    struct arena arena = {0};
    json_t *described = json_array();
    for (struct node **node = nodes_by_name(ledger, &arena); *node; node++) {
        const struct stock *stock = node_stock((*node)->spec, family);
        if (stock && (!node_name || text_equal(node_name, (*node)->name)))
            json_array_append_new(described, describe_node(*node, stock));
    }
    const char *error = node_name && !json_array_size(described)
                            ? arena_printf(&arena, "there is no GPU share node %s", node_name)
                            : NULL;
    json_append_new(out, json_pack("{s:o, s:o*}", "nodes", described, "error",
                                   error ? json_printable(error) : NULL));
    arena_free(&arena);
}
