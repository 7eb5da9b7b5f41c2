#include "operator/upgrade_state.h"

#include <string.h>

#include "base/number.h"
#include "base/timestamp.h"

static const char *const names[UPGRADE_STATE_COUNT] = {
    [UPGRADE_UNKNOWN] = "",
    [UPGRADE_DONE] = "upgrade-done",
    [UPGRADE_REQUIRED] = "upgrade-required",
    [UPGRADE_CORDON] = CORDON_REQUIRED,
    [UPGRADE_WAIT] = "wait-for-jobs-required",
    [UPGRADE_DELETION] = "pod-deletion-required",
    [UPGRADE_DRAIN] = "drain-required",
    [UPGRADE_RESTART] = "pod-restart-required",
    [UPGRADE_VALIDATION] = "validation-required",
    [UPGRADE_UNCORDON] = "uncordon-required",
    [UPGRADE_FAILED] = "upgrade-failed",
};

enum upgrade_state upgrade_state_of(const struct gpu_node *node)
{
    size_t state =
        strings_index(STRINGS_OF(names), text_or(node_label(node, UPGRADE_STATE_LABEL), ""));
    return state < UPGRADE_STATE_COUNT ? (enum upgrade_state)state : UPGRADE_UNKNOWN;
}

/* The annotation names the state too, as users may change the label. */
int64_t upgrade_since(const struct gpu_node *node)
{
    const char *name = names[upgrade_state_of(node)];
    const char *text = text_or(node_annotation(node, SINCE_ANNOTATION), "");
    int64_t unix_ms = 0;
    bool is_valid = text_starts_with(text, name) && text[strlen(name)] == ' ' &&
                    timestamp_parse(text + strlen(name) + 1, &unix_ms);
    return is_valid ? unix_ms : 0;
}

/* The time is rounded up, so that no timeout is cut short. */
void upgrade_enter(struct node_edit *edit, enum upgrade_state state, int64_t unix_ms)
{
    char *since =
        text_printf("%s %s", names[state], timestamp_seconds(unix_ms + SECOND_MS - 1).text);
    node_edit_label(edit, UPGRADE_STATE_LABEL, text_or(names[state], NULL));
    node_edit_annotation(edit, SINCE_ANNOTATION, upgrade_takes_a_place(state) ? since : NULL);
    node_edit_annotation(edit, TURN_ANNOTATION, NULL);
    node_edit_annotation(edit, FAILURE_ANNOTATION, NULL);
    node_edit_annotation(edit, TARGET_ANNOTATION, NULL);
    free(since);
}
