#include "cli/lookout.h"

#include <stdio.h>

#include "base/log.h"
#include "cli/session.h"
#include "cli/sharing_flags.h"

/* Its own, and those that it takes over. */
static const char *usual_names[] = {"allot", "volcano", "hami-scheduler"};

static struct flags setting_flags(struct lookout *lookout, struct arena *arena)
{
    struct sched_options *sched = &lookout->options.sched;
    const struct flag names[] = {
        {"scheduler-name", "NAME",
         "As the scheduler has it, like the flags below.\nDefault for all: what its pod shows.",
         .list = &sched->scheduler_names, .may_be_empty = true},
        {"node-selector", "KEY:VALUE,...", .list = &lookout->settings.served_nodes,
         .may_be_empty = true},
    };
    const struct flags tables[] = {
        sharing_flags(sched, &lookout->conf_path, arena),
        dialect_flags(&lookout->settings, arena),
        dialect_peer_flags(&lookout->settings, arena),
    };
    struct flags flags = FLAGS_COPY(arena, names);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        flags = flags_join(flags, tables[i], arena);
    return flags;
}

struct flags lookout_flags(struct lookout *lookout, struct flags own, struct arena *arena)
{
    lookout->setting_flags = setting_flags(lookout, arena);
    const struct flag home[] = {
        {"allot-namespace", "NAME",
         "Where the scheduler's pods are.\nDefault: wherever they are found.",
         .text = &lookout->home},
    };
    struct flags shared = connection_flags(&lookout->sources, &lookout->timeout_ms, arena);
    shared = flags_join(shared, FLAGS_COPY(arena, home), arena);
    shared = flags_join(shared, lookout->setting_flags, arena);
    return own.count ? flags_join(own, shared, arena) : shared;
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
    lookout->guesses_names = !sched->scheduler_names.count && !lookout->installation.pod;
    if (!sched->scheduler_names.count)
        sched->scheduler_names =
            (struct strings){usual_names, lookout->guesses_names ? COUNT_OF(usual_names) : 1};
    lookout->options.dialect = &lookout->dialect;
    return status;
}

/* The only switch among them is on by default. */
static bool is_given(const struct flag *flag)
{
    return (flag->text && *flag->text) || (flag->list && flag->list->count) ||
           (flag->on && !*flag->on);
}

/* A path in the pod means nothing on this machine. */
static void fetch_file(struct lookout *lookout, const struct flag *flag, struct arena *arena)
{
    struct err err;
    *flag->text =
        installation_copy_file(&lookout->installation, &lookout->client, *flag->text, arena, &err);
    if (!*flag->text)
        fprintf(stderr, "warning: the scheduler's --%s is left out: %s\n", flag->name, err.text);
}

static void adopt_settings(struct lookout *lookout, struct arena *arena)
{
    for (size_t i = 0; i < lookout->setting_flags.count; i++) {
        const struct flag *flag = &lookout->setting_flags.items[i];
        struct strings values = installation_flag(&lookout->installation, flag, arena);
        if (is_given(flag) || !values.count)
            continue;
        const char *last = values.items[values.count - 1];
        if (flag->list)
            *flag->list = values;
        if (flag->on)
            text_to_bool(last, flag->on);
        if (flag->text)
            *flag->text = last;
        if (flag->text && text_equal(flag->operand, "FILE"))
            fetch_file(lookout, flag, arena);
    }
}

/* The pod may be a tenant's that only has the labels, so any doubt is told with the way out. */
static void name_source(const struct installation *installation, bool has_failed)
{
    if (installation->other_ns)
        fprintf(stderr, "warning: namespace %s has a scheduler's pod too\n",
                installation->other_ns);
    if (installation->other_ns || (installation->pod && has_failed))
        fprintf(stderr, "Settings were taken from pod %s/%s; --allot-namespace looks elsewhere.\n",
                installation->ns, installation->name);
}

enum exit_status lookout_open(struct lookout *lookout, struct arena *arena)
{
    struct err err;
    if (!client_open(&lookout->client, &lookout->sources, lookout->timeout_ms, &err) ||
        !installation_find(&lookout->installation, &lookout->client, lookout->home, arena, &err))
        return lookout_fail(lookout, &err);
    adopt_settings(lookout, arena);
    enum exit_status status = read_settings(lookout);
    name_source(&lookout->installation, status != EXIT_DONE);
    if (status != EXIT_DONE)
        return status;
    log_configure(LEVEL_ERROR, LOG_AS_TEXT); /* The observer hands its troubles back. */
    observer_init(&lookout->observer, &lookout->client, &lookout->options);
    return EXIT_DONE;
}

const char *lookout_namespace(const struct lookout *lookout, const char *flag)
{
    return text_or(flag, text_or(lookout->client.config.ns, "default"));
}

void lookout_warn_of_gaps(const struct lookout *lookout)
{
    struct buf gaps = {0};
    observer_list_gaps(&lookout->observer, &gaps);
    if (gaps.length)
        fprintf(stderr, "warning: this leaves out what you may not list: %s\n", gaps.bytes);
    buf_free(&gaps);
}

void lookout_close(struct lookout *lookout)
{
    if (lookout->observer.client)
        observer_free(&lookout->observer);
    client_close(&lookout->client);
    conf_file_free(&lookout->conf_file);
    dialect_free(&lookout->dialect);
    installation_free(&lookout->installation);
}
