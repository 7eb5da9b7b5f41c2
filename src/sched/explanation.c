#include "sched/explanation.h"

#include <string.h>

const char *wait_reason_name(enum wait_reason reason)
{
    /* Autoscalers add nodes for the first of these, and only for that. */
    static const char *const names[] = {
        [WAIT_FOR_NODE] = "Unschedulable",         [WAIT_FOR_QUOTA] = "QuotaExceeded",
        [WAIT_FOR_NAMED_NODE] = "NodeUnavailable", [WAIT_FOR_CLAIM] = "ClaimNotReady",
        [WAIT_FOR_PEERS] = "WaitingForPods",       [WAIT_FOR_VICTIMS] = "WaitingForPreemption",
        [WAIT_FOR_VOLUMES] = "WaitingForVolumes",  [WAIT_INVALID] = "InvalidRequest",
        [WAIT_FOR_QUEUE] = "WaitingForQueue",      [WAIT_FOR_LOCK] = "WaitingForNodeLock",
        [WAIT_UNSUPPORTED] = "Unsupported",
    };
    return names[reason];
}

static void add_words(struct explanation *explanation, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void add_words(struct explanation *explanation, const char *format, va_list arguments)
{
    struct buf words = {0};
    buf_vprintf(&words, format, arguments);
    buf_append_printable(&explanation->message, buf_text(&words));
    explanation->gist = text_hash(explanation->gist, buf_text(&words));
    buf_free(&words);
}

void explanation_add(struct explanation *explanation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_words(explanation, format, arguments);
    va_end(arguments);
}

bool explanation_refuse(struct explanation *why, enum wait_reason reason, const char *format, ...)
{
    if (!why)
        return false;
    why->reason = reason;
    va_list arguments;
    va_start(arguments, format);
    add_words(why, format, arguments);
    va_end(arguments);
    return false;
}

void explanation_add_figures(struct explanation *explanation, const char *figures)
{
    if (!*figures)
        return;
    buf_append_text(&explanation->message, " (");
    buf_append_printable(&explanation->message, figures);
    buf_append_text(&explanation->message, ")");
}

void explanation_drop_figures(struct explanation *explanation)
{
    struct buf *message = &explanation->message;
    const char *bracket =
        text_ends_with(buf_text(message), ")") ? strstr(buf_text(message), " (") : NULL;
    if (bracket)
        buf_truncate(message, (size_t)(bracket - message->bytes));
}

struct explanation explanation_copy(const struct explanation *explanation)
{
    struct explanation copy = {explanation->reason, .gist = explanation->gist};
    buf_append_text(&copy.message, buf_text(&explanation->message));
    return copy;
}
