/* Whether a live object is still as it was applied. */
#pragma once

#include "base/json.h"

#define DIGEST_ANNOTATION "allot.dev/digest" /* Of what was applied, so that removals show too. */

/* What the server has added, such as defaults, is no difference. Lists must be of one length. */
bool drift_covers(const struct value *live, const json_t *wanted);

/*
 * An apply removes only fields that are its manager's, so what others have added to a spec would
 * stay. Returns new managedFields in which that is ours, or NULL if there is nothing to take.
 */
json_t *drift_take_over(const struct value *live);
