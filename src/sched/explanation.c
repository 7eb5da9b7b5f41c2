#include "sched/explanation.h"

const char *wait_reason_name(enum wait_reason reason)
{
    /* Autoscalers add nodes for the first of these, and only for that. */
    static const char *const names[] = {
        [WAIT_FOR_NODE] = "Unschedulable",
        [WAIT_FOR_QUOTA] = "QuotaExceeded",
        [WAIT_INVALID] = "InvalidRequest",
        [WAIT_UNSUPPORTED] = "Unsupported",
    };
    return names[reason];
}

void explanation_add(struct explanation *explanation, const char *format, ...)
{
    struct buf words = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&words, format, arguments);
    va_end(arguments);
    buf_append_printable(&explanation->message, buf_text(&words));
    explanation->gist = text_hash(explanation->gist, buf_text(&words));
    buf_free(&words);
}

void explanation_add_figures(struct explanation *explanation, const char *figures)
{
    if (!*figures)
        return;
    buf_append_text(&explanation->message, " (");
    buf_append_printable(&explanation->message, figures);
    buf_append_text(&explanation->message, ")");
}
