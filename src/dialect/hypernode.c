#include "dialect/hypernode.h"

#include "base/pattern.h"
#include "dialect/selectors.h"
#include "model/hypernode.h"

#define SEARCHES_MAX 256 /* Members that are looked for among all nodes. */

static const struct pattern *read_pattern(struct decoder *decoder, const struct value *match)
{
    const struct value *value = value_get(match, "pattern");
    const char *text = peek_text(decoder, value);
    struct err err;
    const struct pattern *pattern = text ? pattern_compile(text, &decoder->arena, &err) : NULL;
    if (text && !pattern)
        decoder_fault(decoder, decoder_complaint(decoder, value, "%s", err.text));
    return pattern;
}

static struct hypernode_member read_member(struct decoder *decoder, const struct value *item)
{
    enum {
        NODE,
        HYPERNODE
    };
    static const char *const types[] = {[NODE] = "Node", [HYPERNODE] = "HyperNode"};
    const struct value *selector = read_object(decoder, item, "selector");
    struct hypernode_member member = {0};
    member.is_hypernode = read_choice(decoder, item, "type", types, COUNT_OF(types)) == HYPERNODE;
    member.name = read_text(decoder, read_object(decoder, selector, "exactMatch"), "name", NULL);
    member.pattern = read_pattern(decoder, read_object(decoder, selector, "regexMatch"));
    member.labels = read_label_selector(decoder, selector, "labelMatch");
    if ((member.name != NULL) + (member.pattern != NULL) + (member.labels != NULL) != 1)
        decoder_fault(decoder,
                      decoder_complaint(
                          decoder, item,
                          "needs a selector with one of exactMatch, regexMatch and labelMatch"));
    return member;
}

struct object *hypernode_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = read_object(decoder, root, "metadata");
    const struct value *spec = read_object(decoder, root, "spec");
    const struct value *members = read_array(decoder, spec, "members");
    struct hypernode *hypernode =
        decoder_begin(decoder, KIND_HYPERNODE, sizeof *hypernode, metadata);
    hypernode->labels = read_labels(decoder, metadata, "labels");
    hypernode->tier = read_int_between(decoder, spec, "tier", 0, INT32_MAX);
    hypernode->tier_name = read_text(decoder, spec, "tierName", NULL);
    hypernode->members =
        arena_alloc(&decoder->arena, value_count(members), sizeof *hypernode->members);
    size_t searches = 0;
    for (const struct value *item = value_first(members); item && !decoder->fault;
         item = value_next(item)) {
        struct hypernode_member member = read_member(decoder, item);
        hypernode->members[hypernode->member_count++] = member;
        if (!member.name && ++searches > SEARCHES_MAX)
            DECODER_REFUSE(decoder, members, "has more than %d patterns and label selectors",
                           SEARCHES_MAX);
    }
    return decoder_finish(decoder, &hypernode->object);
}
