#include <stdio.h>

#include "cli/commands.h"
#include "cli/dialect_flags.h"
#include "cli/sharing_flags.h"
#include "cli/simulate_trace.h"
#include "daemon/conf_file.h"
#include "sim/load.h"
#include "sim/simulation.h"
#include "view/report_json.h"
#include "view/report_text.h"
#include "view/web_page.h"

#define NAME "simulate"

static const char description[] =
    "Runs the scheduler on files instead of a cluster, and shows every card with its tenants\n"
    "and why each waiting pod waits. A PATH is a YAML or JSON file, a folder of them, or -\n"
    "for standard input. They may be manifests or the output of kubectl get.\n\n"
    "With a trace instead, it shows how much of the GPUs each policy puts to use.\n";

static const char examples[] =
    "  # The example cluster\n"
    "  allot simulate examples/cluster\n\n"
    "  # Will this fit my cluster?\n"
    "  kubectl get nodes,pods,resourcequotas -A -o json | allot simulate - job.yaml\n\n"
    "  # Which pods would wait?\n"
    "  allot simulate -o json manifests/ | jq '.pods[] | select(.state == \"waiting\")'\n\n"
    "  # How well would a trace be packed?\n"
    "  allot simulate --trace-nodes nodes.csv --trace-pods pods.csv --policy default,best-fit\n";

struct outputs {
    bool as_json;
    const char *page_path; /* Or NULL. */
    struct strings sources;
};

/* The page shows the input's errors too, as it may travel without them. */
static void save_page(struct input *input, const struct report *report, struct outputs outputs)
{
    struct buf sources = {0};
    for (size_t i = 0; i < outputs.sources.count; i++) {
        const char *path = outputs.sources.items[i];
        buf_separate(&sources, ", ");
        buf_append_text(&sources, text_equal(path, "-") ? "standard input" : path);
    }
    const struct snapshot_origin origin = {buf_text(&sources),
                                           .warnings = {input->errors.items, input->errors.count}};
    struct err err;
    if (!web_page_save(report, &origin, outputs.page_path, &err))
        input_error(input, "%s", err.text);
    buf_free(&sources);
}

static void print_report(struct input *input, struct sched_options options, struct outputs outputs)
{
    struct simulation simulation;
    struct buf out = {0};
    simulation_run(&simulation, input, options);
    if (outputs.page_path)
        save_page(input, &simulation.report, outputs);
    (outputs.as_json ? report_json : report_text)(&simulation.report, &out);
    fputs(buf_text(&out), stdout);
    fflush(stdout); /* So that complaints come last, where they are seen. */
    buf_free(&out);
    simulation_free(&simulation);
}

static enum exit_status simulate(struct strings paths, const struct dialect *dialect,
                                 struct sched_options options, struct outputs outputs)
{
    struct input input = {.dialect = dialect};
    for (size_t i = 0; i < paths.count; i++)
        load_path(&input, paths.items[i]);
    input_resolve(&input);
    if (input.objects.count || input.pods.count || !input.errors.count)
        print_report(&input, options, outputs);

    for (size_t i = 0; i < input.warnings.count; i++)
        fprintf(stderr, "warning: %s\n", input.warnings.items[i]);
    for (size_t i = 0; i < input.errors.count; i++)
        fprintf(stderr, "error: %s\n", input.errors.items[i]);
    enum exit_status status = input.errors.count ? EXIT_FAILED : EXIT_DONE;
    input_free(&input);
    return status;
}

static enum exit_status apply_conf(const char *path, struct dialect *dialect,
                                   struct sched_options *options)
{
    struct conf_file file = {path, .dialect = dialect};
    struct err err;
    bool ok = conf_file_load(&file, &err);
    if (!ok)
        fprintf(stderr, "allot " NAME ": %s\n", err.text);
    if (file.moot.length)
        fprintf(stderr, "warning: in the scheduler's configuration, these have no effect: %s\n",
                file.moot.bytes);
    options->sharing = file.conf.sharing;
    conf_file_free(&file);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status simulate_command(struct strings arguments, struct arena *arena)
{
    const char *output = "text";
    const char *page_path = NULL;
    struct sched_options options = {0};
    const char *conf_path = NULL;
    struct dialect_settings settings = {0};
    struct trace_settings trace = {0};
    const struct flag flags[] = {
        {"output", "FORMAT", "text (default) or json.", 'o', .text = &output},
        {"html", "FILE", "Also write the dashboard's page, as one file.", .text = &page_path},
        {"scheduler-name", "NAME",
         "Place only this scheduler's pods. May be\nrepeated. Default: all.",
         .list = &options.scheduler_names},
    };
    struct flags all = flags_join(FLAGS_COPY(arena, flags), trace_flags(&trace, arena), arena);
    all = flags_join(all, sharing_flags(&options, &conf_path, arena), arena);
    const struct command command = {NAME, "[FLAG]... PATH...", description, examples,
                                    flags_join(all, dialect_flags(&settings, arena), arena)};
    struct strings paths = {0};
    enum exit_status status;
    if (!flags_parse(&command, arguments, arena, &paths, &status))
        return status;
    if (!text_equal(output, "text") && !text_equal(output, "json"))
        return usage_error(NAME, "--output: %s is neither text nor json",
                           text_excerpt(output).text);
    /* Whoever takes --html for a switch would lose their first manifest. */
    if (page_path && looks_like_input(page_path))
        return usage_error(NAME, "--html: %s looks like an input, not a page to write",
                           text_excerpt(page_path).text);
    bool replays = trace_is_wanted(&trace);
    if (replays && (paths.count || page_path))
        return usage_error(NAME, "the flags for a trace go with neither a PATH nor --html");
    if (!replays && !paths.count)
        return usage_error(NAME, "name a file or a folder, or - for standard input");
    struct dialect dialect;
    struct buf moot_keys = {0};
    status = dialect_from_settings(&dialect, NAME, &settings, &moot_keys);
    if (status == EXIT_DONE)
        status = apply_conf(conf_path, &dialect, &options);
    const struct outputs outputs = {text_equal(output, "json"), page_path, paths};
    if (status == EXIT_DONE)
        status = replays ? simulate_trace(&trace, &dialect, outputs.as_json, arena)
                         : simulate(paths, &dialect, options, outputs);
    if (moot_keys.length)
        fprintf(stderr, "warning: in the device config, these have no effect: %s\n",
                moot_keys.bytes);
    buf_free(&moot_keys);
    dialect_free(&dialect);
    return status;
}
