#include "model/taint.h"

#include "base/text.h"

const char *const effect_names[EFFECT_COUNT] = {"", "NoSchedule", "PreferNoSchedule", "NoExecute"};

static bool tolerates(const struct toleration *toleration, const struct taint *taint)
{
    return (toleration->effect == EFFECT_ANY || toleration->effect == taint->effect) &&
           (!*toleration->key || text_equal(toleration->key, taint->key)) &&
           (!toleration->value || text_equal(toleration->value, taint->value));
}

bool taint_is_tolerated(const struct taint *taint, struct tolerations tolerations)
{
    for (size_t i = 0; i < tolerations.count; i++) {
        if (tolerates(&tolerations.items[i], taint))
            return true;
    }
    return false;
}

const struct taint *taints_find_barrier(struct taints taints, struct tolerations tolerations)
{
    for (size_t i = 0; i < taints.count; i++) {
        const struct taint *taint = &taints.items[i];
        if (taint->effect != EFFECT_PREFER_NO_SCHEDULE && !taint_is_tolerated(taint, tolerations))
            return taint;
    }
    return NULL;
}
