#include "control/queue.h"

#include "control/command.h"
#include "model/queue.h"

#define BY_PARENT_ANNOTATION "volcano.sh/closed-by-parent"

/* How a queue should stand. */
struct stance {
    bool closed, by_parent;
};

static bool queue_is_closed(const struct cached *queue)
{
    return queue && (text_equal(queue->phase, "Closed") || text_equal(queue->phase, "Closing"));
}

static struct stance obey(struct round *round, struct order command, bool parent_is_closed,
                          struct stance stance)
{
    bool closes = text_equal(command.action, "CloseQueue");
    if (!closes && !text_equal(command.action, "OpenQueue"))
        round_notice(round, true, "CommandIgnored", "%s is neither OpenQueue nor CloseQueue",
                     text_excerpt(command.action).text);
    else if (closes && !round->subject->index)
        round_notice(round, true, "CommandIgnored", "the root queue cannot be closed");
    else if (!closes && parent_is_closed)
        round_notice(round, true, "CommandIgnored", "it cannot open while its parent %s is closed",
                     round->subject->index);
    else
        return (struct stance){.closed = closes};
    return stance;
}

static const char *state_for(struct round *round, struct stance stance)
{
    if (!stance.closed)
        return "Open";
    return *round_find(round, API_POD_GROUP, BY_INDEX, round->subject->name) ? "Closing" : "Closed";
}

static void set_state(struct round *round, const char *state)
{
    round_patch(round, round->subject, "status", SAME_VERSION,
                json_pack("{s:{s:s}}", "status", "state", state));
    if (*round->subject->phase)
        round_notice(round, false, "StateChanged", "it is now %s", state);
}

static void set_by_parent(struct round *round, bool by_parent)
{
    round_patch(round, round->subject, NULL, SAME_VERSION,
                json_pack("{s:{s:{s:s}}}", "metadata", "annotations", BY_PARENT_ANNOTATION,
                          by_parent ? "true" : "false"));
}

/* One write a round, in an order that leaves enough to go on from: the mark is there for as long as
 * the queue is closed for its parent's sake, and the Command until all is done. */
void queue_reconcile(struct round *round)
{
    const struct cached *queue = round->subject;
    const struct value *root = round_read(round, queue);
    const struct value *annotations = value_get(value_get(root, "metadata"), "annotations");
    const struct stance shown = {
        queue_is_closed(queue),
        text_equal(value_get_text(annotations, BY_PARENT_ANNOTATION), "true")};
    bool parent_is_closed =
        queue->index && queue_is_closed(round_get(round, API_QUEUE, "", queue->index));
    struct stance stance = !shown.closed || shown.by_parent
                               ? (struct stance){parent_is_closed, parent_is_closed}
                               : shown;
    struct order command = command_for(round);
    if (command.object)
        stance = obey(round, command, parent_is_closed, stance);
    const char *state = state_for(round, stance);
    bool must_reopen = shown.closed && !stance.closed;

    if (stance.by_parent != shown.by_parent && !must_reopen)
        set_by_parent(round, stance.by_parent);
    else if (!text_equal(state, queue->phase))
        set_state(round, state);
    else if (command.object)
        round_delete(round, command.object, SAME_OBJECT, NULL);
    else if (queue->index && text_empty(value_get_text(value_get(root, "spec"), "parent")))
        round_patch(round, queue, NULL, SAME_VERSION,
                    json_pack("{s:{s:s}}", "spec", "parent", ROOT_QUEUE));
}
