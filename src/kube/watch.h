/*
 * Follows one collection for ever: lists it in pages, watches from the list's version, and
 * lists again when that version has expired. It keeps no objects; each goes to the sink as it
 * streams in.
 */
#pragma once

#include "base/document.h"
#include "base/splitter.h"
#include "kube/api.h"

/* An object lasts for the call. No callback may send or cancel a request. */
struct watch_sink {
    /* Between these two comes a put of every object that exists. A list can begin anew. */
    void (*begin_list)(void *context);
    void (*end_list)(void *context);
    void (*put)(void *context, const struct value *object);
    void (*remove)(void *context, const struct value *object);
    void *context;
};

/* Its strings must outlive the watch. */
struct watch_options {
    struct api_target target;
    const char *field_selector, *label_selector; /* Or NULL. */
    enum lane lane;
    int64_t timeout_s; /* The server ends each watch by then, so a longer silence is a fault. */
    struct watch_sink sink;
    /* A list that is forbidden or not served counts as empty, and is tried now and then. */
    bool optional;
    /* Shared by the watches of one owner, and set once any has been given a list; or NULL. */
    bool *role_is_known;
};

struct watch {
    struct platform *platform;
    struct watch_options options;
    bool loaded;        /* The last list that began has ended. */
    bool denied;        /* It is optional, and no list has ended since one was refused. */
    uint64_t lists;     /* How many have ended. */
    char *version;      /* To watch from. */
    char *next_page;    /* The continue token, or NULL. */
    int status;         /* Of the last call that ended. */
    struct err trouble; /* What went wrong with that call; empty if nothing did. */

    struct http_call *call;
    int64_t called_ms, retry_ms;
    bool called_as_known; /* The server had shown by then that it knows our role. */
    int64_t forbidden_ms; /* When the first of the 403s in a row came. */
    int failures;
    struct splitter splitter;
    struct document document;
    bool stream_failed, expired;
    struct err stream_error;
};

void watch_init(struct watch *watch, struct platform *platform,
                const struct watch_options *options);
void watch_free(struct watch *watch);
int64_t watch_tick(struct watch *watch);

/* For an owner who has reason to doubt what it was told. */
void watch_relist(struct watch *watch);
