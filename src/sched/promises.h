/* Marks the volumes and claims that a plan has chosen, so that no other pod is given them. */
#pragma once

#include "sched/volume_rules.h"

/* These marks borrow their names, and must be withdrawn or kept before the ledger changes. */
void promises_make(const struct volume_plan *volumes, const struct node *node);
void promises_withdraw(const struct volume_plan *volumes);

/* Makes them last until new versions of their objects arrive. */
void promises_keep(const struct volume_plan *volumes);

void promises_forget_all(const struct ledger *ledger);
