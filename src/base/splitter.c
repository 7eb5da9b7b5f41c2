#include "base/splitter.h"

#include <string.h>

enum edge {
    EDGE_NONE,
    EDGE_OPENS,
    EDGE_CLOSES,
};

/* Most bytes are in strings. Returns the closing quote, or `end`. */
static const char *skip_string(struct splitter *splitter, const char *at, const char *end)
{
    while (at < end) {
        at += splitter->escaped;
        const char *quote = memchr(at, '"', (size_t)(end - at));
        const char *stop = quote ? quote : end;
        const char *backslashes = stop;
        while (backslashes > at && backslashes[-1] == '\\')
            backslashes--;
        splitter->escaped = (stop - backslashes) % 2;
        at = stop;
        if (!splitter->escaped)
            break;
    }
    return at;
}

/* Follows one byte that is not within a string. */
static enum edge scan(struct splitter *splitter, char byte)
{
    if (byte == '"') {
        splitter->in_string = !splitter->in_string;
    } else if (byte == '{' || byte == '[') {
        if (splitter->depth++ == splitter->object_depth && byte == '{')
            return EDGE_OPENS;
    } else if ((byte == '}' || byte == ']') && splitter->depth > 0) {
        if (--splitter->depth == splitter->object_depth && splitter->in_object)
            return EDGE_CLOSES;
    }
    return EDGE_NONE;
}

static void keep(struct splitter *splitter, const char *bytes, size_t length)
{
    if (splitter->in_object)
        buf_append(&splitter->object, bytes, length);
    else if (splitter->object_depth > 0)
        buf_append(&splitter->envelope, bytes, length);
}

static bool hand_over(struct splitter *splitter, splitter_sink *sink, void *context)
{
    if (splitter->object.length > splitter->bytes_max)
        return false;
    bool ok = sink(context, splitter->object.bytes, splitter->object.length);
    buf_truncate(&splitter->object, 0);
    splitter->in_object = false;
    keep(splitter, "0", 1);
    return ok;
}

bool splitter_feed(struct splitter *splitter, const char *bytes, size_t length, splitter_sink *sink,
                   void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        if (splitter->in_string)
            i = (size_t)(skip_string(splitter, bytes + i, bytes + length) - bytes);
        enum edge edge = i < length ? scan(splitter, bytes[i]) : EDGE_NONE;
        if (edge == EDGE_NONE)
            continue;
        size_t end = edge == EDGE_OPENS ? i : i + 1;
        keep(splitter, bytes + kept, end - kept);
        kept = end;
        if (edge == EDGE_OPENS)
            splitter->in_object = true;
        else if (!hand_over(splitter, sink, context))
            return false;
    }
    keep(splitter, bytes + kept, length - kept);
    return splitter->object.length <= splitter->bytes_max &&
           splitter->envelope.length <= splitter->bytes_max;
}

void splitter_free(struct splitter *splitter)
{
    buf_free(&splitter->envelope);
    buf_free(&splitter->object);
    *splitter = (struct splitter){0};
}
