#include "sched/promises.h"

void promises_make(const struct volume_plan *volumes, const struct node *node)
{
    for (size_t i = 0; i < volumes->step_count; i++) {
        const struct volume_step *step = &volumes->steps[i];
        if (step->volume)
            step->volume->promised_claim =
                (struct claim_ref){step->claim->object.key, step->claim->object.uid};
        else
            step->claim->promised_node = node->name;
    }
}

void promises_withdraw(const struct volume_plan *volumes)
{
    for (size_t i = 0; i < volumes->step_count; i++) {
        const struct volume_step *step = &volumes->steps[i];
        if (step->volume)
            step->volume->promised_claim = (struct claim_ref){0};
        else
            step->claim->promised_node = NULL;
    }
}

void promises_keep(const struct volume_plan *volumes)
{
    for (size_t i = 0; i < volumes->step_count; i++) {
        struct claim *claim = volumes->steps[i].claim;
        struct volume *volume = volumes->steps[i].volume;
        if (volume)
            volume->promised_claim = (struct claim_ref){
                arena_strdup(&volume->object.arena, claim->object.key),
                arena_strdup(&volume->object.arena, claim->object.uid),
            };
        else
            claim->promised_node = arena_strdup(&claim->object.arena, claim->promised_node);
    }
}

void promises_forget_all(const struct ledger *ledger)
{
    MAP_FOR_EACH (entry, &ledger->objects[KIND_VOLUME])
        ((struct volume *)entry->value)->promised_claim = (struct claim_ref){0};
    MAP_FOR_EACH (entry, &ledger->objects[KIND_CLAIM])
        ((struct claim *)entry->value)->promised_node = NULL;
}
