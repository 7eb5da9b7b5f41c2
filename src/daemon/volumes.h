/* The writes by which a scheduler sets the volume controller, or a provisioner, to work. */
#pragma once

#include "daemon/actions.h"

/* The write is retried until the watch shows a new version of its object. */
void volumes_take_step(struct actions *actions, const struct volume_step *step);
