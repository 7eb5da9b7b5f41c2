#include "sched/tastes.h"

#include <string.h>

#include "sched/node_fit.h"

/* Each text and list begins with its length, so that no part can pass for one of the next. */
static void add_number(struct buf *text, size_t number)
{
    buf_printf(text, " %zu", number);
}

static void add_text(struct buf *text, const char *part)
{
    if (part)
        buf_printf(text, " %zu:%s", strlen(part), part);
    else
        buf_append_text(text, " -");
}

static void add_strings(struct buf *text, struct strings strings)
{
    add_number(text, strings.count);
    for (size_t i = 0; i < strings.count; i++)
        add_text(text, strings.items[i]);
}

static void add_selector(struct buf *text, struct selector selector)
{
    add_number(text, selector.count);
    for (size_t i = 0; i < selector.count; i++) {
        add_number(text, selector.items[i].match);
        add_text(text, selector.items[i].key);
        add_strings(text, selector.items[i].values);
    }
}

void tastes_describe_selectors(const struct shape *shape, struct buf *text)
{
    const struct node_selector *affinity = shape->node_affinity;
    add_selector(text, shape->node_labels);
    add_number(text, affinity ? 1 + affinity->count : 0);
    for (size_t i = 0; affinity && i < affinity->count; i++) {
        add_selector(text, affinity->items[i].labels);
        add_selector(text, affinity->items[i].name);
    }
}

void tastes_describe(const struct shape *shape, struct buf *text)
{
    tastes_describe_selectors(shape, text);
    add_number(text, shape->tolerations.count);
    for (size_t i = 0; i < shape->tolerations.count; i++) {
        add_number(text, shape->tolerations.items[i].effect);
        add_text(text, shape->tolerations.items[i].key);
        add_text(text, shape->tolerations.items[i].value);
    }
    add_strings(text, shape->card_filter.types);
    add_strings(text, shape->card_filter.not_types);
}

static int32_t is_to_taste(const void *shape, const struct node *node)
{
    return node_is_to_taste(shape, node->spec);
}

const int32_t *tastes_table(struct tables *tables, const struct ledger *ledger,
                            const struct shape *shape)
{
    struct buf key = {0};
    buf_append_text(&key, "tastes");
    tastes_describe(shape, &key);
    const int32_t *entries =
        tables_get(tables, ledger,
                   (struct table_spec){buf_text(&key), is_to_taste, shape, .ignores_pods = true});
    buf_free(&key);
    return entries;
}
