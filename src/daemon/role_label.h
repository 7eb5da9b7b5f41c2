/* Labels this process's own pod as leader or follower. HAMi's Service selects by that label. */
#pragma once

#include "kube/writer.h"

/* Set the first three fields and zero the rest. The writer must be open whoever leads. */
struct role_label {
    struct writer *writer;
    const char *ns, *pod_name; /* With either NULL, it does nothing. */
    const char *written;
};

void role_label_show(struct role_label *label, bool leads);
