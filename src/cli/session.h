/*
 * One run of a client command, `allot NOUN VERB`: the flags that all of them take, the connection,
 * and the output. A verb parses its flags, connects, and then asks and prints.
 */
#pragma once

#include "cli/flags.h"
#include "kube/client.h"
#include "view/table.h"

/* What the program was called as, which decides some defaults. */
enum persona {
    AS_ALLOT,
    AS_VCCTL,
    AS_SHORT_FORM, /* vsub and the like, which also swap -n and -N. */
};

/* What a verb acts on, and so which of the common flags it takes. */
enum scope {
    ON_ONE,         /* It needs a name. */
    ON_ONE_OR_MORE, /* It may take a name. */
    ON_FILE,        /* It takes no name. */
    ON_ALL,         /* It takes no name, but --all-namespaces. */
    ON_ONE_OR_ALL,  /* It may take either. */
};

struct session;

struct verb {
    const char *name, *summary, *examples;
    enum scope scope;
    bool (*run)(struct session *session); /* If it fails with an error, that is printed. */
};

struct noun {
    const char *name, *kind, *api_version, *resource;
    bool namespaced;
    const struct verb *verbs; /* Followed by one with no name. */
};

/* Set the first five fields and zero the rest. Must not move. */
struct session {
    enum persona persona;
    const struct noun *noun;
    const struct verb *verb;
    struct strings arguments;
    struct arena *arena;

    const char *title;          /* "job run" */
    const char *name, *ns_flag; /* NULL unless given. */
    const char *usual_ns;       /* Without the flag; known once connected. */
    bool all_namespaces;
    struct kube_config_sources sources;
    int64_t timeout_ms;
    struct client client;

    struct table table;
    struct buf out; /* Printed at the end, so that a slow reader holds no connection open. */
    struct err err;
    enum exit_status status;
};

/* Sets the defaults too. */
struct flags connection_flags(struct kube_config_sources *sources, int64_t *timeout_ms,
                              struct arena *arena);

/* Runs the verb that the first argument names, or prints the noun's help. */
enum exit_status noun_run(const struct noun *noun, enum persona persona, struct strings arguments,
                          struct arena *arena);
enum exit_status session_run(struct session *session);

/* `own` are the verb's flags. False also means that the help was printed. */
bool session_parse(struct session *session, struct flags own);
bool session_connect(struct session *session);
bool session_start(struct session *session); /* Both, for a verb with no flags of its own. */

/* Prints a complaint about the command line, and returns false. */
bool session_misused(struct session *session, const char *format, ...) PRINTF_LIKE(2);

/* Prints the error, after which the verb may go on but has failed. */
void session_complain(struct session *session);

/* The noun's objects in the session's namespace; or with a name, one of them. */
struct api_target session_target(const struct session *session, const char *name);

/* Puts the object's kind and name before the error, and returns false. */
bool session_blame(struct session *session, const char *ns, const char *name);

/* These act on the object that the command line names. */
const struct value *session_get(struct session *session);
bool session_delete(struct session *session);
bool session_send_command(struct session *session, const char *action); /* To its controller. */

/* Gives the sink the named object, or without a name all of them. */
bool session_visit(struct session *session, client_sink *sink, void *context);

/* Moves the table, whose first row has the headings, to the output. */
void session_show_table(struct session *session);
