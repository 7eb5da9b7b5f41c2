#include "control/node_facts.h"

#include "dialect/selectors.h"

static bool is_about_upgrades(const char *key)
{
    return key && (text_starts_with(key, "nvidia.com/gpu-driver-upgrade") ||
                   text_starts_with(key, "allot.dev/upgrade-"));
}

static struct labels read_annotations(struct decoder *decoder, const struct value *annotations)
{
    size_t count = 0;
    VALUE_FOR_EACH (each, annotations)
        count += is_about_upgrades(each->key);
    struct labels kept = {arena_alloc(&decoder->arena, count, sizeof *kept.items), 0};
    VALUE_FOR_EACH (each, annotations) {
        if (!is_about_upgrades(each->key))
            continue;
        decoder_note(decoder, each->key);
        kept.items[kept.count++] = (struct label){arena_strdup(&decoder->arena, each->key),
                                                  read_text(decoder, annotations, each->key, "")};
    }
    labels_sort(kept);
    return kept;
}

struct node_facts *node_facts_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    const struct value *annotations = value_get(metadata, "annotations");
    const struct value *status = value_get(root, "status");
    const struct value *readiness = value_find(value_get(status, "conditions"), "type", "Ready");
    struct node_facts *facts = arena_alloc(&decoder->arena, 1, sizeof *facts);
    facts->labels = read_labels(decoder, metadata, "labels");
    facts->annotations = read_annotations(decoder, annotations);
    facts->runtime =
        read_text(decoder, value_get(status, "nodeInfo"), "containerRuntimeVersion", "");
    facts->ready =
        !readiness || text_equal(peek_text(decoder, value_get(readiness, "status")), "True");
    facts->cordoned = read_bool(decoder, value_get(root, "spec"), "unschedulable");
    facts->has_nfd = peek_text(decoder, value_get(annotations, NFD_ANNOTATION)) != NULL;
    return facts;
}

bool node_is_entering(const struct value *metadata)
{
    return value_get(value_get(metadata, "annotations"), TURN_ANNOTATION) ||
           text_equal(value_get_text(value_get(metadata, "labels"), UPGRADE_STATE_LABEL),
                      CORDON_REQUIRED);
}
