/* `allot cards` */
#include <stdio.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/driver_flags.h"
#include "node/machine_report.h"

#define NAME "cards"

static const char description[] =
    "Shows this machine's NVIDIA cards and their health, as the agent sees them.\n"
    "It needs no cluster, and fails if there is no driver.";

static const char examples[] = "  allot cards\n"
                               "  allot cards -o json --watch-for 10m\n";

static bool print(const struct driver *driver, bool as_json)
{
    struct buf out = {0};
    if (as_json) {
        json_append_new(&out, machine_report_json(driver_machine(driver), driver_trouble(driver)));
        buf_append_text(&out, "\n");
    } else {
        machine_report_text(driver_machine(driver), driver_trouble(driver), &out);
    }
    fputs(buf_text(&out), stdout);
    buf_free(&out);
    return fflush(stdout) == 0;
}

/* The time to watch counts from the first answer. */
static void watch(struct loop *loop, struct driver *driver, int64_t watch_ms, bool as_json)
{
    int64_t until_ms = NEVER;
    for (uint64_t shown = 0; !loop->stop_requests;) {
        int64_t next_ms = driver_tick(driver);
        if (driver_changes(driver) != shown && !print(driver, as_json))
            return;
        if (driver_changes(driver) && !shown)
            until_ms = add64(loop_now_ms(), watch_ms);
        shown = driver_changes(driver);
        if (loop_now_ms() >= until_ms)
            return;
        loop_wait(loop, min64(next_ms, until_ms));
    }
}

static enum exit_status show(const struct driver_options *options, int64_t watch_ms, bool as_json)
{
    struct loop loop;
    loop_init(&loop);
    struct driver *driver = driver_open(&loop, options);
    watch(&loop, driver, watch_ms, as_json);
    bool ok = driver_machine(driver) && !driver_trouble(driver);
    driver_close(driver);
    loop_free(&loop);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status cards_command(struct strings arguments, struct arena *arena)
{
    const char *output = "text";
    int64_t watch_ms = 0;
    struct driver_options options;
    const struct flag flags[] = {
        {"output", "FORMAT", "text (default) or json.", 'o', .text = &output},
        {"watch-for", "DURATION", "Go on for so long, and print the machine\nagain at each change.",
         .duration_ms = &watch_ms},
    };
    const struct command command = {
        NAME, "[FLAG]...", description, examples,
        flags_join(FLAGS_COPY(arena, flags), driver_flags(&options, arena), arena)};
    struct strings operands = {0};
    enum exit_status status;
    if (!flags_parse(&command, arguments, arena, &operands, &status))
        return status;
    if (operands.count)
        return usage_error(NAME, "%s is not a flag", text_excerpt(operands.items[0]).text);
    if (!text_equal(output, "text") && !text_equal(output, "json"))
        return usage_error(NAME, "--output: %s is neither text nor json",
                           text_excerpt(output).text);
    return show(&options, watch_ms, text_equal(output, "json"));
}
