#include <stdio.h>

#include "cli/commands.h"
#include "cli/lookout.h"
#include "cli/output.h"
#include "dialect/selector_text.h"
#include "view/survey_json.h"
#include "view/survey_text.h"

#define NAME "top"
#define FRAME_PAUSE_MS (SECOND_MS / 2)

#define CLEAR_SCREEN "\033[H\033[2J"

static const char description[] =
    "Shows every card with its memory, compute and tenants, what is stranded, each queue's\n"
    "use of its share, and the pods that wait. The figures are what pods have been promised,\n"
    "by the scheduler's own books. VIEW is nodes, cards, queues or pods, to show only that.\n";

static const char examples[] = "  # Everything, with the pods of all namespaces\n"
                               "  allot top -A\n\n"
                               "  # A line for each node of one rack, kept up to date\n"
                               "  allot top nodes -l rack=a --watch\n\n"
                               "  # How much card memory can nobody get?\n"
                               "  allot top -o json | jq .total.memoryMiB.stranded\n";

/* Must not move. */
struct top {
    struct lookout lookout;
    enum survey_view view;
    enum output output;
    struct survey_filter filter;
    bool all_namespaces;
};

static struct screen draw(struct top *top)
{
    struct arena arena = {0};
    struct screen screen = screen_of_output();
    struct report report = observer_report(&top->lookout.observer, &arena);
    struct survey survey = survey_cluster(&report, top->filter, &arena);
    if (output_is_for_programs(top->output))
        output_append_new(&screen.out, top->output, survey_json(&survey));
    else
        survey_text(&survey, top->view, top->output == OUTPUT_WIDE, &screen);
    arena_free(&arena);
    return screen;
}

/* A terminal shows one frame at a time. Anywhere else they follow each other. */
static void show_frame(const struct top *top, struct screen *frame, bool is_first)
{
    if (frame->has_cursor && !output_is_for_programs(top->output)) {
        screen_fit_height(frame);
        fputs(CLEAR_SCREEN, stdout);
    } else if (!is_first && top->output != OUTPUT_JSON) {
        fputs(top->output == OUTPUT_YAML ? "---\n" : "\n", stdout);
    }
    fputs(buf_text(&frame->out), stdout);
    fflush(stdout);
}

/* What the last frame was made from. */
struct showing {
    uint64_t events, digest;
    size_t width, height;
    bool is_stale;
};

static void refresh(struct top *top, struct showing *shown)
{
    const struct observer *observer = &top->lookout.observer;
    struct screen now = screen_of_output();
    struct err err;
    bool is_stale = !observer_is_current(observer, &err);
    bool is_outdated = now.width != shown->width || now.height != shown->height ||
                       (now.has_cursor && shown->is_stale && !is_stale);
    bool warns = is_stale && !shown->is_stale;
    if (is_outdated || observer->events != shown->events) {
        struct screen frame = draw(top);
        uint64_t digest = text_hash(0, buf_text(&frame.out));
        if (is_outdated || digest != shown->digest) {
            show_frame(top, &frame, !shown->width);
            warns = is_stale;
        }
        *shown = (struct showing){observer->events, digest, now.width, .height = now.height};
        buf_free(&frame.out);
    }
    if (warns)
        fprintf(stderr, "warning: this may be out of date: %s\n", err.text);
    shown->is_stale = is_stale;
}

static void follow(struct top *top)
{
    struct showing shown = {0};
    int64_t due_ms = 0;
    while (!top->lookout.client.loop.stop_requests && !ferror(stdout)) {
        if (loop_now_ms() >= due_ms) {
            refresh(top, &shown);
            due_ms = loop_now_ms() + FRAME_PAUSE_MS;
        }
        observer_wait(&top->lookout.observer, due_ms);
    }
}

static enum exit_status look(struct top *top)
{
    struct lookout *lookout = &top->lookout;
    struct err err;
    if (!observer_load(&lookout->observer, &err)) {
        lookout_fail(lookout, &err);
        if (observer_is_shut_out(&lookout->observer))
            fputs("It takes the right to list nodes, and pods in all namespaces. `allot why POD` "
                  "works without.\n",
                  stderr);
        return EXIT_FAILED;
    }
    lookout_warn_of_gaps(lookout);
    top->filter.ns = top->all_namespaces ? NULL : lookout_namespace(lookout, top->filter.ns);
    if (lookout->options.follows) {
        follow(top);
        return EXIT_DONE;
    }
    struct screen screen = draw(top);
    fputs(buf_text(&screen.out), stdout);
    buf_free(&screen.out);
    return EXIT_DONE;
}

static enum exit_status choose_view(struct strings operands, enum survey_view *view)
{
    static const struct {
        const char *name;
        enum survey_view view;
    } names[] = {
        {"nodes", VIEW_NODES},   {"node", VIEW_NODES},   {"no", VIEW_NODES}, {"cards", VIEW_CARDS},
        {"card", VIEW_CARDS},    {"pods", VIEW_PODS},    {"pod", VIEW_PODS}, {"po", VIEW_PODS},
        {"queues", VIEW_QUEUES}, {"queue", VIEW_QUEUES},
    };
    if (!operands.count)
        return EXIT_DONE;
    if (operands.count > 1)
        return usage_error(NAME, "%s is one argument too many",
                           text_excerpt(operands.items[1]).text);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(operands.items[0], names[i].name)) {
            *view = names[i].view;
            return EXIT_DONE;
        }
    }
    return usage_error(NAME, "%s is none of nodes, cards, queues and pods",
                       text_excerpt(operands.items[0]).text);
}

enum exit_status top_command(struct strings arguments, struct arena *arena)
{
    struct top top = {.lookout.command = NAME};
    const char *output = NULL;
    const char *labels = NULL;
    const struct flag flags[] = {
        output_flag(&output),
        {"watch", NULL, "Follow the cluster until interrupted.", 'w',
         .on = &top.lookout.options.follows},
        {"namespace", "NAME", "Whose pods to name. Default: the context's.", 'n',
         .text = &top.filter.ns},
        {"all-namespaces", NULL, "Name the pods of every namespace.", 'A',
         .on = &top.all_namespaces},
        {"selector", "LABELS", "Only these nodes; in the view pods, these pods.", 'l',
         .text = &labels, .may_be_empty = true},
    };
    const struct command command = {NAME, "[FLAG]... [VIEW]", description, examples,
                                    lookout_flags(&top.lookout, FLAGS_COPY(arena, flags), arena)};
    struct strings operands = {0};
    struct err err;
    enum exit_status status;
    if (!flags_parse(&command, arguments, arena, &operands, &status))
        return status;
    if (choose_view(operands, &top.view) != EXIT_DONE ||
        output_choose(NAME, output, &top.output) != EXIT_DONE)
        return EXIT_USAGE;
    if (!selector_parse(labels, arena, top.view == VIEW_PODS ? &top.filter.pods : &top.filter.nodes,
                        &err))
        return usage_error(NAME, "--selector: %s", err.text);
    status = lookout_open(&top.lookout, arena);
    if (status == EXIT_DONE)
        status = look(&top);
    lookout_close(&top.lookout);
    return status;
}
