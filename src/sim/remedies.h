/* Searches among proposed changes for the smallest that let a rehearsal's subject run. */
#pragma once

#include "sim/change.h"

/* Whether to give up. What has been found by then stands, though it may not be the smallest. */
typedef bool search_limit(void *context);

/* Each remedy has been tried exactly as it is described. The dials are left anywhere. */
bool remedies_find(struct rehearsal *rehearsal, change_vec *changes, search_limit *is_over,
                   void *context, struct answer *answer, struct err *err);
