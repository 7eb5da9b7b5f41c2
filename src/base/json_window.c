#include "base/json_window.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define PIECE_BYTES ((size_t)256 << 10) /* So that both copies stay in the processor's cache. */

/* What is found this near the window's edge may be due to the edge. */
#define MARGIN_BYTES 64

static void drop_used(struct json_window *window)
{
    size_t left = window->bytes.length - window->at;
    if (window->at)
        memmove(window->bytes.bytes, window->bytes.bytes + window->at, left);
    buf_truncate(&window->bytes, left);
    window->passed += window->at;
    window->at = 0;
    window->is_loaded = false;
}

/* Doubling keeps the attempts at one large value linear in sum. */
static void slide(struct json_window *window)
{
    drop_used(window);
    size_t wanted = window->bytes.length > PIECE_BYTES ? window->bytes.length : PIECE_BYTES;
    window->failed = !file_read_more(window->file, wanted, &window->bytes, &window->error);
}

static bool is_near_edge(const struct json_window *window, size_t offset)
{
    return !window->failed && window->bytes.length - offset < MARGIN_BYTES && !feof(window->file);
}

const char *json_window_peek_past(struct json_window *window, const char *characters)
{
    for (;; slide(window)) {
        window->at += strspn(buf_text(&window->bytes) + window->at, JSON_SPACE);
        const char *next = buf_text(&window->bytes) + window->at;
        if (!is_near_edge(window, window->at + strspn(next, characters)))
            return window->failed ? "" : next;
    }
}

const char *json_window_peek(struct json_window *window)
{
    return json_window_peek_past(window, "");
}

bool json_window_accept(struct json_window *window, const char *text)
{
    bool is_next = text_starts_with(json_window_peek(window), text);
    window->at += is_next ? strlen(text) : 0;
    return is_next;
}

bool json_window_fail(struct json_window *window, const char *expected)
{
    if (!window->failed)
        err_set(&window->error, "byte %" PRIu64 ": expected %s%s", window->passed + window->at + 1,
                expected, window->at == window->bytes.length ? ", but the JSON ends" : " in JSON");
    window->failed = true;
    return false;
}

const struct value *json_window_parse(struct json_window *window, const char **source,
                                      size_t *length)
{
    for (; !window->failed; slide(window)) {
        if (!window->is_loaded)
            document_load(&window->document, buf_text(&window->bytes), window->bytes.length);
        window->is_loaded = true;
        size_t end = window->at;
        const char *expected;
        const struct value *root = document_parse_at(&window->document, &end, &expected);
        if (is_near_edge(window, end))
            continue;
        *source = buf_text(&window->bytes) + window->at;
        *length = end - window->at;
        window->at = end;
        if (!root)
            json_window_fail(window, expected);
        return root;
    }
    return NULL;
}

struct buf json_window_close(struct json_window *window)
{
    drop_used(window);
    document_free(&window->document);
    return window->bytes;
}
