#include "sched/pass.h"

#include "base/number.h"

#define ECHOES_MAX 16
#define THOROUGH_PAUSE_MS SECOND_MS
#define THOROUGH_PAUSE_PER_LINE_MS 10

void pass_drop_stand_ins(struct pass *pass, struct ledger *ledger)
{
    struct link *link;
    while ((link = list_pop(&pass->stand_ins)))
        ledger_drop_stand_in(ledger, grouped_object(link));
}

void pass_begin(struct pass *pass, struct ledger *ledger, size_t line_count, int64_t now_ms)
{
    pass_drop_stand_ins(pass, ledger);
    pass->has_outwaiter = pass->order_matters = false;
    pass->is_hasty = now_ms < pass->thorough_at_ms;
    if (pass->is_hasty)
        return;
    pass->owes_thorough = false;
    pass->thorough_at_ms =
        now_ms + max64(THOROUGH_PAUSE_MS, (int64_t)line_count * THOROUGH_PAUSE_PER_LINE_MS);
}

bool pass_defers_news(struct pass *pass, int64_t now_ms)
{
    bool defers = ++pass->echoes > ECHOES_MAX && now_ms < pass->thorough_at_ms;
    pass->owes_thorough |= defers;
    return defers;
}

void pass_keep_room(struct pass *pass, struct ledger *ledger, const struct pod *pod,
                    struct node *node, struct grants grants)
{
    struct pod *stand_in = ledger_keep_room(ledger, pod, node, grants);
    list_append(&pass->stand_ins, &stand_in->object.in_group);
    pass->order_matters = true;
}

int64_t pass_deadline(const struct pass *pass)
{
    return pass->owes_thorough ? pass->thorough_at_ms : NEVER;
}
