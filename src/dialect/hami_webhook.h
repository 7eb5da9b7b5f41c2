/* HAMi's rules for admitting a pod. `value` is the pod as it was sent, and `pod` as it reads. */
#pragma once

#include "base/json.h"
#include "dialect/dialect.h"
#include "model/pod.h"

struct webhook_rules {
    /* Pods with cards get the first, unless they have one of them. With none, they keep theirs. */
    struct strings scheduler_names;
    bool overwrites_default; /* default-scheduler counts as no name. */
    bool takes_foreign;      /* Else such pods are default-scheduler's, as gpushare has it. */
};

/* If not, it is admitted as it is. */
bool webhook_concerns(const struct webhook_rules *rules, const struct value *value,
                      const struct pod *pod);

/* Appends why it is denied, if it is. Quotas are for the caller to check. */
void webhook_object(const struct webhook_rules *rules, const struct value *value,
                    const struct pod *pod, struct buf *out);

/* A JSON patch, which may be empty. */
json_t *webhook_patch(const struct webhook_rules *rules, const struct dialect *dialect,
                      const struct value *value, const struct pod *pod);
