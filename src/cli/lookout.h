/*
 * What the commands that look at a live cluster share: the flags that say how to reach it and how
 * its scheduler is set up, the connection, and the observer. What the flags leave unsaid is taken
 * from the scheduler's own pod, if there is one in sight.
 */
#pragma once

#include "cli/dialect_flags.h"
#include "cli/installation.h"
#include "daemon/conf_file.h"
#include "daemon/observer.h"

/* Set the first field and zero the rest. Must not move. */
struct lookout {
    const char *command;
    struct observer_options options; /* The command may set `follows` and the tap. */

    struct kube_config_sources sources;
    int64_t timeout_ms;
    const char *home; /* The scheduler's namespace, or NULL to look for it. */
    struct dialect_settings settings;
    const char *conf_path;
    struct flags setting_flags; /* Those that the scheduler takes too. */

    struct installation installation;
    bool guesses_names; /* Nothing has said which scheduler names are allot's. */
    struct dialect dialect;
    struct conf_file conf_file;
    struct client client;
    struct observer observer; /* Of use once it is open. */
};

/* `own` are the command's flags, which come first. Sets the defaults too. */
struct flags lookout_flags(struct lookout *lookout, struct flags own, struct arena *arena);

/* Connects, but loads nothing. Prints any complaint. Close it either way. */
enum exit_status lookout_open(struct lookout *lookout, struct arena *arena);
void lookout_close(struct lookout *lookout);

/* The flag's value, if it is not NULL, or the context's. */
const char *lookout_namespace(const struct lookout *lookout, const char *flag);

void lookout_warn_of_gaps(const struct lookout *lookout);

/* Prints the error, and returns EXIT_FAILED. */
enum exit_status lookout_fail(const struct lookout *lookout, const struct err *err);
