#include "control/command.h"

/* One that names an earlier object of the same name is not for this one. */
static bool is_aimed_at(const struct value *command, const struct cached *target)
{
    const char *uid = value_get_text(value_get(command, "target"), "uid");
    return target && (text_empty(uid) || text_equal(uid, target->uid));
}

/* Times of creation are to the second, but nobody changes a Command, so its version says more. */
struct order command_for(struct round *round)
{
    const struct cached *subject = round->subject;
    const char *target = command_target(subject->kind, subject->ns, subject->name, &round->arena);
    struct order first = {0};
    for (const struct cached *const *each = round_find(round, API_COMMAND, BY_INDEX, target); *each;
         each++) {
        const struct value *command = round_read(round, *each);
        if (!(*each)->terminating && is_aimed_at(command, subject) &&
            (!first.object || (*each)->version < first.object->version))
            first = (struct order){*each, text_or(value_get_text(command, "action"), "")};
    }
    return first;
}

void command_reconcile(struct round *round)
{
    const struct cached *subject = round->subject;
    const struct value *command = round_read(round, subject);
    const struct value *target = value_get(command, "target");
    enum api_kind kind =
        api_kind_named(value_get_text(target, "apiVersion"), value_get_text(target, "kind"));
    const char *name = value_get_text(target, "name");
    /* One for some other kind may be some other controller's. */
    if (!subject->index || subject->terminating || text_empty(name) ||
        round_lacks_kind(round, kind) ||
        is_aimed_at(command, round_get(round, kind, subject->ns, name)))
        return;
    round_witness(round, kind, subject->ns, name);
    round_delete(round, subject, SAME_OBJECT, NULL);
}
