#include "cli/manifests.h"

#include "base/file.h"
#include "base/yaml.h"

struct manifest {
    json_t *object;
    const char *ns, *name; /* Each NULL if the object has none. */
};

struct batch {
    struct session *session;
    bool deletes, strict;
    manifest_receipt *receipt;
    VEC(struct manifest) manifests;
};

struct flag manifests_validate_flag(bool *strict)
{
    *strict = true;
    return (struct flag){"validate", NULL,
                         "Refuse a file's unknown fields. On unless set\nto false.", .on = strict};
}

static bool is_utf8(const char *text)
{
    while (*text && utf8_length(text))
        text += utf8_length(text);
    return !*text;
}

static bool survives_copying(const struct value *value)
{
    if (value->key && !is_utf8(value->key))
        return false;
    json_t *copy = value->text ? json_from_value(value) : NULL;
    bool survives = !json_is_null(copy);
    json_decref(copy);
    return survives;
}

/* What jansson cannot hold would be left out without a word. */
static bool check_values(const struct value *root, struct err *err)
{
    for (const struct value *value = root; value < root + root->span; value++) {
        if (survives_copying(value))
            continue;
        struct buf path = {0};
        value_path(root, value, &path);
        err_set(err, "%s: %s is %s", buf_text(&path), text_excerpt(text_or(value->text, "")).text,
                value->type == VALUE_NUMBER ? "too large" : "not UTF-8");
        buf_free(&path);
        return false;
    }
    return true;
}

/* A field that is left out is filled in later. */
static bool check_field(const char *field, const char *found, const char *wanted, struct err *err)
{
    if (!found || !wanted || text_equal(found, wanted))
        return true;
    return err_set(err, "%s is %s, not %s", field, text_excerpt(found).text,
                   text_excerpt(wanted).text);
}

/* Without quotes, the name 010 would stand for the object 8. */
static bool check_is_text(const struct value *metadata, const char *key, struct err *err)
{
    const struct value *value = value_get(metadata, key);
    if (!value || value->type == VALUE_STRING)
        return true;
    return err_set(err, "metadata.%s reads as %s, not as text; put it in quotes", key,
                   text_or(value->text, "a collection"));
}

static bool check_metadata(const struct batch *batch, const struct value *metadata, struct err *err)
{
    if (!check_is_text(metadata, "name", err) || !check_is_text(metadata, "namespace", err))
        return false;
    bool server_names_it = !batch->deletes && value_get(metadata, "generateName");
    if (text_empty(value_get_text(metadata, "name")) && !server_names_it)
        return err_set(err, "metadata.name is missing");
    const char *ns = text_or(value_get_text(metadata, "namespace"), NULL);
    return check_field("metadata.namespace", ns, batch->session->ns_flag, err);
}

static bool check_object(const struct batch *batch, const struct value *root, struct err *err)
{
    const struct noun *noun = batch->session->noun;
    if (!value_is(root, VALUE_OBJECT))
        return err_set(err, "it reads as %s, not as the fields of a %s",
                       root->text ? text_excerpt(root->text).text : "a list", noun->kind);
    return check_field("kind", value_get_text(root, "kind"), noun->kind, err) &&
           check_field("apiVersion", value_get_text(root, "apiVersion"), noun->api_version, err) &&
           check_metadata(batch, value_get(root, "metadata"), err) && check_values(root, err);
}

static bool take_object(struct batch *batch, const struct value *root, struct err *err)
{
    struct session *session = batch->session;
    if (!check_object(batch, root, err))
        return err_prefix(err, "object %zu", batch->manifests.count + 1);
    json_t *object = json_from_value(root);
    json_object_set_new(object, "apiVersion", json_string(session->noun->api_version));
    json_object_set_new(object, "kind", json_string(session->noun->kind));
    /* A copy of a live object has one, and could not be created with it. */
    json_object_del(json_object_get(object, "metadata"), "resourceVersion");

    const struct value *metadata = value_get(root, "metadata");
    const char *ns = arena_strdup(session->arena, value_get_text(metadata, "namespace"));
    const char *name = arena_strdup(session->arena, value_get_text(metadata, "name"));
    VEC_PUSH(&batch->manifests, (struct manifest){object, ns, name});
    return true;
}

/* kubectl get wraps its objects in a List. */
static bool on_document(void *batch, const struct value *root, struct err *err)
{
    if (!text_ends_with(text_or(value_get_text(root, "kind"), ""), "List"))
        return take_object(batch, root, err);
    VALUE_FOR_EACH (item, value_get(root, "items")) {
        if (!take_object(batch, item, err))
            return false;
    }
    return true;
}

static bool read_file(struct batch *batch, const char *path, struct err *err)
{
    const char *source = text_equal(path, "-") ? "standard input" : path;
    struct buf text = {0};
    bool ok = file_read_text(path, &text, err);
    if (ok && !yaml_read_typed(buf_text(&text), text.length, on_document, batch, err))
        ok = err_prefix(err, "%s", source);
    if (ok && !batch->manifests.count)
        ok = err_set(err, "%s holds no %s", source, batch->session->noun->kind);
    buf_free(&text);
    return ok;
}

static bool apply(const struct batch *batch, const struct manifest *manifest)
{
    struct session *session = batch->session;
    struct api_target target = session_target(session, batch->deletes ? manifest->name : NULL);
    target.ns = text_or(manifest->ns, target.ns);
    const char *name = text_or(manifest->name, "(unnamed)");
    if (batch->deletes) {
        if (!client_delete(&session->client, target, &session->err))
            return session_blame(session, target.ns, name);
    } else {
        const struct value *created = client_create(
            &session->client, target, json_incref(manifest->object), batch->strict, &session->err);
        if (!created)
            return session_blame(session, target.ns, name);
        name = text_or(value_get_text(value_get(created, "metadata"), "name"), name);
    }
    batch->receipt(session, target.ns, name);
    return true;
}

static bool apply_file(struct batch *batch, const char *path)
{
    struct session *session = batch->session;
    bool ok = read_file(batch, path, &session->err) && session_connect(session);
    for (size_t i = 0; i < batch->manifests.count; i++) {
        const struct manifest *manifest = &batch->manifests.items[i];
        if (ok && !session->client.is_cut_off && !apply(batch, manifest))
            session_complain(session);
        json_decref(manifest->object);
    }
    VEC_FREE(&batch->manifests);
    return ok;
}

bool manifests_create(struct session *session, const char *path, bool strict,
                      manifest_receipt *receipt)
{
    return apply_file(&(struct batch){session, .strict = strict, .receipt = receipt}, path);
}

bool manifests_delete(struct session *session, const char *path, manifest_receipt *receipt)
{
    return apply_file(&(struct batch){session, .deletes = true, .receipt = receipt}, path);
}
