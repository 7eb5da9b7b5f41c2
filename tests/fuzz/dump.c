/* JSON that streams through a window gives as many objects as when it is read whole. */
#include "sim/dump.h"

#include "base/file.h"
#include "base/json.h"
#include "fuzz.h"
#include "sim/manifest.h"

/* The window's first edge is anywhere in the sample. Returns whether it read all. */
static bool stream(const struct buf *sample, struct input *input)
{
    struct json_window window = {.file = fmemopen(sample->bytes, sample->length, "r")};
    struct err err;
    CHECK(window.file);
    size_t edge = text_hash(0, sample->bytes) % sample->length;
    CHECK(file_read_more(window.file, edge, &window.bytes, &err));
    dump_read(input, "sample", &window);
    struct buf rest = json_window_close(&window);
    bool is_whole = !window.failed && !rest.length;
    if (window.failed)
        check_printable(window.error.text);
    buf_free(&rest);
    fclose(window.file);
    return is_whole;
}

/* Of two members with one key, the stream heeds both. */
static bool has_unique_keys(const struct buf *sample)
{
    json_t *tree = json_loadb(sample->bytes, sample->length, JSON_REJECT_DUPLICATES, NULL);
    json_decref(tree);
    return tree != NULL;
}

/* Items that come before their list's kind are read in any case. */
static bool is_list(const struct value *root)
{
    return root->type == VALUE_ARRAY || text_equal(value_get_text(root, "kind"), "List");
}

void check_dump(const struct buf *sample, const struct value *root)
{
    struct input streamed = {.dialect = fuzz_dialect()}, whole = streamed;
    if (!dump_begins(sample->bytes) || (root && asks_for_many_pods(root)))
        return;
    bool is_read = stream(sample, &streamed);
    CHECK(is_read || !root);
    if (root && is_list(root) && has_unique_keys(sample)) {
        manifest_read(&whole, "sample", root);
        CHECK(streamed.objects.count == whole.objects.count);
        CHECK(streamed.pod_places.count == whole.pod_places.count);
    }
    input_free(&streamed);
    input_free(&whole);
}
