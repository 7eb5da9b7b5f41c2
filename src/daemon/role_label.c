#include "daemon/role_label.h"

#include "base/log.h"
#include "dialect/writes.h"

#define ROLE_LABEL "hami.io/scheduler-role"

static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    (void)context;
    if (status_is_success(response->status))
        return false;
    log_write(write->failures ? LEVEL_DEBUG : LEVEL_WARN, "cannot label our own pod: %s",
              api_failure(response).text);
    return api_failure_is_passing(response) || response->status == STATUS_CONFLICT;
}

void role_label_show(struct role_label *label, bool leads)
{
    const char *role = leads ? "leader" : "follower";
    if (text_empty(label->ns) || text_empty(label->pod_name) || text_equal(role, label->written))
        return;
    label->written = role;
    const struct api_target pod = {"v1", "pods", label->ns, .name = label->pod_name};
    writer_add(label->writer, (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_MERGE_PATCH,
                                             api_path(pod), write_label(NULL, ROLE_LABEL, role),
                                             mem_strdup(ROLE_LABEL), .on_done = on_done});
}
