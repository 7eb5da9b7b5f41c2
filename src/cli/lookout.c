#include "cli/lookout.h"

#include <stdio.h>

#include "base/log.h"
#include "cli/session.h"
#include "cli/sharing_flags.h"

/* Its own, and those that it takes over. */
static const char *const usual_names[] = {"allot", "volcano", "hami-scheduler"};

struct flags lookout_flags(struct lookout *lookout, struct flags own, struct arena *arena)
{
    struct sched_options *sched = &lookout->options.sched;
    const struct flag names[] = {
        {"scheduler-name", "NAME",
         "As the scheduler has it, like the flags below.\nDefault: allot, volcano and "
         "hami-scheduler.",
         .list = &sched->scheduler_names},
    };
    const struct flags tables[] = {
        connection_flags(&lookout->sources, &lookout->timeout_ms, arena),
        FLAGS_COPY(arena, names),
        sharing_flags(sched, &lookout->conf_path, arena),
        dialect_flags(&lookout->settings, arena),
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        own = own.count ? flags_join(own, tables[i], arena) : tables[i];
    return own;
}

enum exit_status lookout_fail(const struct lookout *lookout, const struct err *err)
{
    fflush(stdout);
    fprintf(stderr, "allot %s: %s\n", lookout->command, err->text);
    return EXIT_FAILED;
}

static enum exit_status read_settings(struct lookout *lookout)
{
    struct sched_options *sched = &lookout->options.sched;
    struct buf moot_keys = {0};
    struct err err;
    enum exit_status status =
        dialect_from_settings(&lookout->dialect, lookout->command, &lookout->settings, &moot_keys);
    buf_free(&moot_keys);
    lookout->conf_file = (struct conf_file){lookout->conf_path, .dialect = &lookout->dialect};
    if (status == EXIT_DONE && !conf_file_load(&lookout->conf_file, &err))
        status = lookout_fail(lookout, &err);
    sched->sharing = lookout->conf_file.conf.sharing;
    if (!sched->scheduler_names.count)
        sched->scheduler_names = STRINGS_OF(usual_names);
    lookout->options.dialect = &lookout->dialect;
    return status;
}

enum exit_status lookout_open(struct lookout *lookout, struct arena *arena)
{
    (void)arena;
    struct err err;
    enum exit_status status = read_settings(lookout);
    if (status != EXIT_DONE)
        return status;
    if (!client_open(&lookout->client, &lookout->sources, lookout->timeout_ms, &err))
        return lookout_fail(lookout, &err);
    log_configure(LEVEL_ERROR, LOG_AS_TEXT); /* The observer hands its troubles back. */
    observer_init(&lookout->observer, &lookout->client, &lookout->options);
    return EXIT_DONE;
}

void lookout_close(struct lookout *lookout)
{
    if (lookout->observer.client)
        observer_free(&lookout->observer);
    client_close(&lookout->client);
    conf_file_free(&lookout->conf_file);
    dialect_free(&lookout->dialect);
}
