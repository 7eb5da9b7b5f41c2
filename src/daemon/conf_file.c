#include "daemon/conf_file.h"

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"

#define LOOK_PAUSE_MS SECOND_MS

static bool apply_text(struct conf_file *file, struct err *err)
{
    struct buf moot = {0};
    if (!volcano_conf_read(file->text, &file->conf, &moot, err)) {
        buf_free(&moot);
        return err_prefix(err, "%s", file->path);
    }
    buf_free(&file->moot);
    file->moot = moot;
    file->dialect->node_policy = text_or(file->own_node_policy, file->conf.node_policy);
    file->dialect->card_policy = text_or(file->own_card_policy, file->conf.card_policy);
    return true;
}

/* Returns whether it differs from the last reading, and fills in `err` if there is no text. */
static bool read_text(struct conf_file *file, struct err *err)
{
    struct buf buf = {0};
    const char *text = file_read_text(file->path, &buf, err) ? buf_text(&buf) : NULL;
    bool differs = !text_equal(text, file->text);
    mem_replace(&file->text, text);
    buf_free(&buf);
    return differs;
}

bool conf_file_load(struct conf_file *file, struct err *err)
{
    file->own_node_policy = file->dialect->node_policy;
    file->own_card_policy = file->dialect->card_policy;
    /* A pipe can be read only once. */
    file->next_look_ms = file->path && file_is_regular(file->path) ? 0 : NEVER;
    return !file->path || (read_text(file, err) && apply_text(file, err));
}

bool conf_file_look(struct conf_file *file, int64_t now_ms)
{
    struct err err;
    if (now_ms < file->next_look_ms)
        return false;
    file->next_look_ms = now_ms + LOOK_PAUSE_MS;
    if (!read_text(file, &err))
        return false;
    file->is_bad = !file->text || !apply_text(file, &err);
    if (file->is_bad) {
        log_error("%s; the last good configuration stays in force", err.text);
        return false;
    }
    log_info("reloaded %s", file->path);
    conf_file_log_moot(file);
    return true;
}

void conf_file_log_moot(const struct conf_file *file)
{
    if (file->moot.length)
        log_warn("%s: accepted, but with no effect: %s", file->path, file->moot.bytes);
}

void conf_file_free(struct conf_file *file)
{
    buf_free(&file->moot);
    free(file->text);
}
