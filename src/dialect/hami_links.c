#include "dialect/hami_links.h"

#include <string.h>

#include "base/document.h"

struct scores {
    const struct node_spec *node;
    int32_t links[NODE_CARDS_MAX * NODE_CARDS_MAX];
    bool any;
};

static void set_link(struct scores *scores, size_t a, size_t b, int64_t score)
{
    size_t count = scores->node->card_count;
    if (a < count && b < count)
        scores->links[a * count + b] = scores->links[b * count + a] = (int32_t)score;
    scores->any = true;
}

static bool read_entry(struct scores *scores, const struct family *family,
                       const struct value *entry, struct err *err)
{
    const char *id = value_get_text(entry, "uuid");
    const struct value *others = value_get(entry, "score");
    if (!id || (others && others->type != VALUE_OBJECT))
        return err_set(err, "each entry needs a uuid and a mapping named score");
    size_t from = node_find_card(scores->node, family, id);
    VALUE_FOR_EACH (other, others) {
        int64_t score;
        if (!text_to_int(other->text, &score) || score < 0 || score > CARD_AMOUNT_MAX)
            return err_set(err, "the score %s is not a whole number",
                           text_excerpt(text_or(other->text, "")).text);
        set_link(scores, from, node_find_card(scores->node, family, other->key), score);
    }
    return true;
}

/* [{"uuid": "GPU-a1", "score": {"GPU-b2": 220}}, ...] */
static bool read_scores(struct scores *scores, const struct family *family, const char *text,
                        struct err *err)
{
    struct document document = {0};
    const struct value *root = document_parse(&document, text, strlen(text), err);
    bool ok = root && (root->type == VALUE_ARRAY || root->type == VALUE_NULL ||
                       err_set(err, "it is not a list"));
    VALUE_FOR_EACH (entry, root)
        ok = ok && read_entry(scores, family, entry, err);
    document_free(&document);
    return ok;
}

static void link_groups(struct scores *scores, const struct card_list *list)
{
    for (size_t a = 0; a < list->count; a++) {
        for (size_t b = 0; list->items[a].group && b < a; b++) {
            if (text_equal(list->items[a].group, list->items[b].group))
                set_link(scores, a, b, 1);
        }
    }
}

void hami_read_links(struct decoder *decoder, const struct value *annotations,
                     const struct card_list *list, struct node_spec *node)
{
    if (!node->card_count)
        return;
    struct scores scores = {.node = node};
    link_groups(&scores, list);
    for (size_t i = 0; i < node->stock_count; i++) {
        const struct family *family = node->stocks[i].family;
        const struct value *annotation = value_get(annotations, vendor_of(family)->links);
        const char *text = peek_text(decoder, annotation);
        struct err err;
        if (!text_empty(text) && !read_scores(&scores, family, text, &err)) {
            node->warning = decoder_complaint(decoder, annotation, "is malformed: %s", err.text);
            return;
        }
    }
    if (scores.any)
        node->links = arena_copy(&decoder->arena, scores.links, node->card_count * node->card_count,
                                 sizeof scores.links[0]);
}
