/* The tests that need no node: is the request sound, and could the namespace afford it? */
#pragma once

#include "model/ledger.h"
#include "sched/explanation.h"

/* On a refusal, fills in the empty `why` unless that is NULL. */
bool admit(const struct ledger *ledger, const struct pod *pod, struct explanation *why);

/* The part of that which is about cards. */
bool admit_cards(const struct ledger *ledger, const struct pod *pod, struct explanation *why);
