#include <stdio.h>

#include "cli/commands.h"
#include "cli/examination.h"
#include "cli/output.h"
#include "dialect/stocks.h"

#define NAME "doctor"
#define PATIENCE_DEFAULT_MS MINUTE_MS

static const char description[] =
    "Checks a cluster for what keeps allot from doing its work, and says how to fix each\n"
    "finding: rights, CRDs, a silent scheduler or controller, a rival scheduler, GPU nodes\n"
    "that another scheduler fills, nodes without an agent, unreadable records, and over-booked\n"
    "or unhealthy cards. It changes nothing, and exits with 1 if it finds anything.\n";

static const char examples[] = "  # After installing\n"
                               "  allot doctor\n\n"
                               "  # For a script\n"
                               "  allot doctor -o json | jq -r '.findings[].code'\n";

static void on_object(void *context, enum kind kind, const struct value *value,
                      const struct object *decoded)
{
    struct examination *examination = context;
    if (kind == KIND_NODE && decoded &&
        value_get(value_get(value_get(value, "metadata"), "annotations"), AGENT_ANNOTATION))
        map_put(&examination->agents, arena_strdup(examination->arena, decoded->name), examination);
}

static void examine_books(struct examination *examination, bool is_loaded)
{
    static const enum check checks[] = {CHECK_SCHEDULER, CHECK_SHARING,  CHECK_AGENTS,
                                        CHECK_RECORDS,   CHECK_BOOKINGS, CHECK_HEALTH};
    if (!is_loaded) {
        for (size_t i = 0; i < COUNT_OF(checks); i++)
            examination->checkup.skipped[checks[i]] = "you may not list all nodes and pods";
        return;
    }
    struct report report = observer_report(&examination->lookout.observer, examination->arena);
    examine_scheduler(examination, &report);
    examine_nodes(examination, &report);
    examine_objects(examination);
}

static enum exit_status examine(struct examination *examination, enum output output)
{
    struct lookout *lookout = &examination->lookout;
    struct err err;
    bool is_loaded = observer_load(&lookout->observer, &err);
    if (!is_loaded && !observer_is_shut_out(&lookout->observer))
        return lookout_fail(lookout, &err);
    examination->is_extender = installation_has_switch(&lookout->installation, "extender-only");
    examination->own_names = lookout->options.sched.scheduler_names;
    if (lookout->guesses_names)
        examination->own_names.count = 1; /* The others may well be their first owners' still. */
    examine_access(examination);
    examine_crds(examination);
    examine_controller(examination);
    examine_rivals(examination);
    examine_books(examination, is_loaded);

    struct screen screen = screen_of_output();
    if (output_is_for_programs(output))
        output_append_new(&screen.out, output, checkup_json(&examination->checkup));
    else
        checkup_text(&examination->checkup, output == OUTPUT_WIDE, &screen);
    fputs(buf_text(&screen.out), stdout);
    buf_free(&screen.out);
    return examination->checkup.findings.count ? EXIT_FAILED : EXIT_DONE;
}

enum exit_status doctor_command(struct strings arguments, struct arena *arena)
{
    struct examination examination = {
        {NAME, .options = {.tap = on_object, .context = &examination}},
        {.arena = arena},
        arena,
        .patience_ms = PATIENCE_DEFAULT_MS};
    struct lookout *lookout = &examination.lookout;
    const char *output_name = NULL;
    const struct flag flags[] = {
        output_flag(&output_name),
        {"ignore", "CODE", "A finding that you accept, such as NoAgent.\nMay be repeated.",
         .list = &examination.checkup.ignored},
        {"patience", "DURATION", "How long a pod or a Job may go unanswered.\nDefault: 1m.",
         .duration_ms = &examination.patience_ms},
    };
    const struct command command = {NAME, "[FLAG]...", description, examples,
                                    lookout_flags(lookout, FLAGS_COPY(arena, flags), arena)};
    struct strings operands = {0};
    enum output output;
    enum exit_status status;
    if (!flags_parse(&command, arguments, arena, &operands, &status))
        return status;
    if (operands.count)
        return usage_error(NAME, "%s is one argument too many",
                           text_excerpt(operands.items[0]).text);
    if (output_choose(NAME, output_name, &output) != EXIT_DONE)
        return EXIT_USAGE;
    status = lookout_open(lookout, arena);
    if (status == EXIT_DONE)
        status = examine(&examination, output);
    else if (!lookout->options.dialect)
        fputs("Fix: make `kubectl get nodes` work, or name a cluster with --kubeconfig and "
              "--context.\n",
              stderr);
    checkup_free(&examination.checkup);
    map_free(&examination.agents);
    lookout_close(lookout);
    return status;
}
