#include "control/cached.h"

#include "base/json.h"
#include "dialect/membership.h"

/* A second copy of the whole object. */
#define LAST_APPLIED_ANNOTATION "kubectl.kubernetes.io/last-applied-configuration"

int64_t object_version(const struct value *root)
{
    int64_t version = 0;
    text_to_int(value_get_text(value_get(root, "metadata"), "resourceVersion"), &version);
    return version;
}

static void keep_field(json_t *kept, const struct value *root, struct strings path)
{
    const struct value *outer = value_get(root, path.items[0]);
    const struct value *value = path.count > 1 ? value_get(outer, path.items[1]) : outer;
    if (value)
        json_object_set_new(path.count > 1 ? json_open_object(kept, path.items[0]) : kept,
                            path.items[path.count - 1], json_from_value(value));
}

static char *kept_fields(const struct value *root, const char *fields)
{
    struct arena arena = {0};
    struct strings paths = text_split_list(&arena, fields);
    json_t *kept = json_object();
    for (size_t i = 0; i < paths.count; i++)
        keep_field(kept, root, text_split(&arena, paths.items[i], '.'));
    json_object_del(json_object_get(json_object_get(kept, "metadata"), "annotations"),
                    LAST_APPLIED_ANNOTATION);
    arena_free(&arena);
    return json_to_text_new(kept);
}

/* Kinds differ in where they put it. */
static const char *read_phase(struct decoder *decoder, const struct value *status)
{
    const struct value *state = value_get(status, "state");
    if (value_is(state, VALUE_OBJECT))
        return read_text(decoder, state, "phase", "");
    return read_text(decoder, status, state ? "state" : "phase", "");
}

static void read_content(struct decoder *decoder, const struct value *root, struct cached *cached)
{
    const struct api_kind_info *kind = &api_kinds[cached->kind];
    char *json = kind->kept ? kept_fields(root, kind->kept) : NULL;
    cached->json = json ? arena_strdup(&decoder->arena, json) : "{}";
    decoder_note(decoder, json);
    free(json);
    cached->phase = read_phase(decoder, value_get(root, "status"));
    cached->index =
        kind->index ? arena_strdup(&decoder->arena, kind->index(root, &decoder->arena)) : NULL;
    if (cached->kind == API_POD)
        cached->pod = pod_facts_decode(decoder, root);
    else if (cached->kind == API_NODE)
        cached->node = node_facts_decode(decoder, root);
    else if (cached->kind == API_RESIDENT)
        cached->resident = resident_facts_decode(decoder, root);
}

/* Most labels are the same on all nodes, and on all pods of one owner. */
static struct glossary *open_glossary(struct map *glossaries, enum api_kind kind,
                                      const struct value *metadata)
{
    const char *group = kind == API_NODE ? api_kinds[kind].name : NULL;
    if (kind == API_RESIDENT)
        group = value_get_text(controller_reference(metadata), "uid");
    return glossaries && group ? glossary_open(glossaries, group) : NULL;
}

struct cached *cached_decode_sharing(struct map *glossaries, enum api_kind kind,
                                     const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    struct decoder decoder = {root, .glossary = open_glossary(glossaries, kind, metadata)};
    struct cached *cached = arena_alloc(&decoder.arena, 1, sizeof *cached);
    cached->glossary = decoder.glossary;
    cached->kind = kind;
    cached->ns =
        read_text(&decoder, metadata, "namespace", api_kinds[kind].is_global ? "" : "default");
    cached->name = read_text(&decoder, metadata, "name", "");
    cached->uid = read_text(&decoder, metadata, "uid", "");
    cached->key = api_key(kind, cached->ns, cached->name, &decoder.arena);
    cached->owner_uid = read_text(&decoder, controller_reference(metadata), "uid", NULL);
    cached->version = object_version(root);
    cached->created_ms = read_time(&decoder, metadata, "creationTimestamp", 0);
    cached->terminating = peek_text(&decoder, value_get(metadata, "deletionTimestamp")) != NULL;
    read_content(&decoder, root, cached);
    cached->digest = decoder_digest(&decoder);
    cached->arena = decoder.arena;
    buf_free(&decoder.fingerprint);
    return cached;
}

void cached_free(struct cached *cached)
{
    if (!cached)
        return;
    struct arena arena = cached->arena;
    glossary_release(cached->glossary);
    arena_free(&arena);
}
