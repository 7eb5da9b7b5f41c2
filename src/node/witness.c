#include "node/witness.h"

#include <string.h>

#include "base/document.h"
#include "base/number.h"

#define ANSWER_MOST_MS SECOND_MS

/* Only the metadata, as a pod can be large. */
#define ACCEPT "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

static enum testimony testimony_of(const struct witness *witness, const char *body)
{
    struct document document = {0};
    struct err err;
    const struct value *root = document_parse(&document, body, strlen(body), &err);
    const char *uid = value_get_text(value_get(root, "metadata"), "uid");
    bool is_same = text_equal(uid, witness->uid);
    enum testimony if_other = uid ? TESTIMONY_OUTDATED : TESTIMONY_NONE;
    document_free(&document);
    return is_same ? TESTIMONY_CURRENT : if_other;
}

static void on_done(void *context, const struct http_response *response)
{
    struct witness *witness = context;
    witness->call = NULL;
    if (status_is_success(response->status))
        witness->testimony = testimony_of(witness, response->body);
    else
        witness->testimony =
            response->status == STATUS_NOT_FOUND ? TESTIMONY_OUTDATED : TESTIMONY_NONE;
}

enum testimony witness_hear(struct witness *witness, const struct tenant *tenant)
{
    if (text_equal(witness->uid, tenant->uid))
        return witness->testimony;
    witness_forget(witness);
    witness->uid = mem_strdup(tenant->uid);
    char *path = api_path((struct api_target){"v1", "pods", tenant->ns, .name = tenant->name});
    const struct http_request request = {
        LANE_WRITE,         "GET",           path, .silence_ms = ANSWER_MOST_MS, .on_done = on_done,
        .context = witness, .accept = ACCEPT};
    witness->call = witness->platform->send(witness->platform, &request);
    free(path);
    return witness->testimony;
}

void witness_forget(struct witness *witness)
{
    platform_cancel(witness->platform, &witness->call);
    mem_replace(&witness->uid, NULL);
    witness->testimony = TESTIMONY_AWAITED;
}
