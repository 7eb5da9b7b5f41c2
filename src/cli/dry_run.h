/* `allot operator --dry-run`. */
#pragma once

#include "control/round.h"
#include "kube/config.h"
#include "operator/settings.h"

/* Reads the files, or with none the cluster, and prints. A fault of the policy fails it, after the
 * operands that are sound. */
bool dry_run(const struct control_settings *settings, struct strings files,
             const struct kube_config_sources *sources, struct err *err);
