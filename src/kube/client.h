/*
 * An API client for commands that ask, print and exit. Each call blocks until its answer has come,
 * its time is up, or a stop signal arrives.
 *
 * A value that a call returns lasts until the next call. NULL or false comes with an error.
 */
#pragma once

#include "base/document.h"
#include "base/json.h"
#include "kube/api.h"
#include "kube/connection.h"

/* Must not move. */
struct client {
    struct kube_config config;
    struct loop loop;
    struct connection connection;
    int64_t timeout_ms; /* For each request. */
    struct document answer;
    int status;      /* Of the last answer. */
    bool is_cut_off; /* The last request got no answer, so there is little use in more. */
};

struct list_query {
    struct api_target target;
    const char *label_selector, *field_selector; /* Or NULL. */
    bool as_table; /* Take the rows that kubectl would print: `cells`, and `object.metadata`. */
};

/* `item` lasts for the call, which must not use the client. */
typedef void client_sink(void *context, const struct value *item);

/* Makes no request, but waits for a credential plugin. Close it either way. */
bool client_open(struct client *client, const struct kube_config_sources *sources,
                 int64_t timeout_ms, struct err *err);
void client_close(struct client *client); /* Does nothing for one that is all zero. */

/* Reads page by page. On an error the sink may have had some of the items. */
bool client_list(struct client *client, const struct list_query *query, client_sink *sink,
                 void *context, struct err *err);

const struct value *client_get(struct client *client, struct api_target target, struct err *err);
bool client_delete(struct client *client, struct api_target target, struct err *err);

/* Both consume the tree. If `strict`, an unknown field is an error instead of being dropped. */
const struct value *client_create(struct client *client, struct api_target target, json_t *object,
                                  bool strict, struct err *err);
bool client_merge(struct client *client, struct api_target target, json_t *patch, struct err *err);
