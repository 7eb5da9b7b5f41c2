/*
 * Gives the driver one order for the first card, as the agent would. It prints the machine as it
 * is at the tick when the order ends, with the reason for a failure as `failure`.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "cli/driver_flags.h"
#include "node/helper_protocol.h"
#include "node/machine_report.h"
#include "node/nvml_helper.h"

struct wish {
    const char *profile; /* NULL to destroy. */
    int64_t start, instance;
};

static void give(struct driver *driver, struct wish wish)
{
    const struct gpu *gpu = driver_machine(driver)->gpus;
    if (!wish.profile)
        driver_destroy_instance(driver, gpu, &gpu->instances[wish.instance]);
    for (size_t i = 0; i < gpu->profile_count; i++) {
        const struct mig_profile *profile = &gpu->profiles[i];
        if (text_equal(profile->name, wish.profile))
            driver_make_instance(driver, gpu, profile,
                                 (struct placement){wish.start, profile->placements->size});
    }
}

static void run(struct loop *loop, struct driver *driver, struct wish wish)
{
    struct err why;
    for (int64_t next_ms = 0; !driver_machine(driver); next_ms = driver_tick(driver))
        loop_wait(loop, next_ms);
    give(driver, wish);
    for (int64_t next_ms = 0; driver_mig_work(driver, &why) == MIG_BUSY;
         next_ms = driver_tick(driver))
        loop_wait(loop, next_ms);
    json_t *report = machine_report_json(driver_machine(driver), driver_trouble(driver));
    bool failed = driver_mig_work(driver, &why) == MIG_FAILED;
    char *text =
        json_to_text_new(json_with(report, "failure", json_printable(failed ? why.text : NULL)));
    puts(text);
    free(text);
}

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], HELPER_COMMAND))
        nvml_helper_run(argv[2]);
    struct arena arena = {0};
    struct wish wish = {0};
    struct driver_options options;
    const struct flag flags[] = {
        {"make", "PROFILE", .text = &wish.profile},
        {"at", "SLICE", .number = &wish.start, 0, INT8_MAX},
        {"destroy", "POSITION", .number = &wish.instance, 0, INT8_MAX},
    };
    const struct command command = {
        "mig-order", "", "", "",
        flags_join(FLAGS_COPY(&arena, flags), driver_flags(&options, &arena), &arena)};
    struct strings arguments = {(const char **)argv + 1, (size_t)argc - 1}, operands = {0};
    enum exit_status status;
    CHECK(flags_parse(&command, arguments, &arena, &operands, &status));

    struct loop loop;
    loop_init(&loop);
    struct driver *driver = driver_open(&loop, &options);
    run(&loop, driver, wish);
    driver_close(driver);
    loop_free(&loop);
    arena_free(&arena);
    return EXIT_DONE;
}
