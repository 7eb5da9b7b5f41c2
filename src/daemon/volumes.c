#include "daemon/volumes.h"

#include <string.h>

#include "base/log.h"
#include "dialect/kinds.h"
#include "dialect/writes.h"

static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    const struct actions *actions = context;
    /* Only a claim's key has a namespace, and so a slash. */
    enum kind kind = strchr(write->key, '/') ? KIND_CLAIM : KIND_VOLUME;
    const struct object *object = ledger_get(&actions->sched->ledger, kind, write->key);
    if (status_is_success(response->status) || !object ||
        !text_equal(object->version, write->version))
        return false;
    log_write(response->status == STATUS_CONFLICT ? LEVEL_DEBUG : LEVEL_WARN,
              "cannot write %s %s: %s", kinds[kind].name, object->key, api_failure(response).text);
    return true;
}

void volumes_take_step(struct actions *actions, const struct volume_step *step)
{
    const struct object *object = step->volume ? &step->volume->object : &step->claim->object;
    char *patch = step->volume ? write_claim_ref(step->volume, step->claim)
                               : write_selected_node(step->claim, step->claim->promised_node);
    actions_write(actions, object, NULL,
                  (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_MERGE_PATCH, .body = patch,
                                 .on_done = on_done, .context = actions});
}
