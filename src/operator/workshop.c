#include "operator/workshop.h"

#include <string.h>

#include "operator/gpu_node.h"
#include "operator/images.h"
#include "operator/settings.h"

void workshop_fail(struct workshop *workshop, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    if (!workshop->fault)
        workshop->fault = arena_strdup(&workshop->round->arena, buf_text(&message));
    buf_free(&message);
}

static const struct operand_settings *settings_of(const struct workshop *workshop)
{
    return workshop->round->settings->operands;
}

static const json_t *defaults_of(const struct workshop *workshop)
{
    return json_object_get(settings_of(workshop)->blueprint, "defaults");
}

static struct image_fields image_fields_of(const json_t *block)
{
    return (struct image_fields){tree_text(block, "repository"), tree_text(block, "image"),
                                 tree_text(block, "version")};
}

static json_t *image_with(struct workshop *workshop, const char *block, const char *suffix)
{
    static const char *const fields[] = {"repository", "image", "version"};
    const struct operand_settings *settings = settings_of(workshop);
    struct arena *arena = &workshop->round->arena;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *path = arena_printf(arena, "%s.%s", block, fields[i]);
        const json_t *field = scope_get(&workshop->scope, path);
        if (field && !json_is_string(field))
            workshop_fail(workshop, "spec.%s is not text; put it in quotes", path);
    }
    const json_t *variable = json_object_get(tree_at(settings->blueprint, "imageVariables"), block);
    const char *image =
        image_name(image_fields_of(tree_at(workshop->given, block)),
                   variable ? settings->variable(json_string_value(variable)) : NULL,
                   image_fields_of(tree_at(defaults_of(workshop), block)), suffix, arena);
    if (!image)
        workshop_fail(workshop, "spec.%s: its image needs a repository and a version", block);
    return image ? json_printable(image) : NULL;
}

json_t *workshop_image(struct workshop *workshop, const char *block)
{
    return image_with(workshop, block, NULL);
}

/* Whatever builds or loads kernel modules has an image for each system. */
static json_t *image_for_pool(struct workshop *workshop, const char *block)
{
    return image_with(workshop, block, tree_text(workshop->scope.values, "pool.tag"));
}

static json_t *joined(struct workshop *workshop, const char *path)
{
    const json_t *list = scope_get(&workshop->scope, path);
    struct buf text = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        buf_separate(&text, ",");
        buf_append_text(&text, text_or(json_string_value(json_array_get(list, i)), ""));
    }
    json_t *result = text.length ? json_string(text.bytes) : NULL;
    buf_free(&text);
    return result;
}

/* Of a file that a part names. */
static json_t *piece_of(struct workshop *workshop, const char *path, bool is_folder)
{
    json_t *template = json_sprintf("${%s}", path);
    json_t *file = template_fill(&workshop->scope, template);
    const char *text = json_string_value(file);
    const char *slash = text && text[0] == '/' ? strrchr(text, '/') : NULL;
    json_t *piece = NULL;
    if (slash && slash[1])
        piece = is_folder ? json_stringn(text, slash == text ? 1 : (size_t)(slash - text))
                          : json_string(slash + 1);
    else if (text)
        workshop_fail(workshop, "spec.toolkit.env: %s is not the full path of a file",
                      text_excerpt(text).text);
    json_decref(file);
    json_decref(template);
    return piece;
}

static json_t *folder_of(struct workshop *workshop, const char *path)
{
    return piece_of(workshop, path, true);
}

static json_t *file_of(struct workshop *workshop, const char *path)
{
    return piece_of(workshop, path, false);
}

/* Of a list such as "command,file=/a", for a container that has the host's root at /host. */
static json_t *files_under_host(struct workshop *workshop, const char *path)
{
    static const char file[] = "file=";
    const char *given = json_string_value(scope_get(&workshop->scope, path));
    struct strings sources = text_split(&workshop->round->arena, text_or(given, ""), ',');
    struct buf text = {0};
    for (size_t i = 0; i < sources.count; i++) {
        const char *source = sources.items[i];
        buf_separate(&text, ",");
        if (text_starts_with(source, file))
            buf_printf(&text, "%s/host/%s", file,
                       source + strlen(file) + (source[strlen(file)] == '/'));
        else
            buf_append_text(&text, source);
    }
    json_t *result = text.length ? json_string(text.bytes) : NULL;
    buf_free(&text);
    return result;
}

/* For a template that knows that what it is asked for cannot be. The path is the part with the
 * words. */
static json_t *refusal(struct workshop *workshop, const char *path)
{
    json_t *words = workshop_part(workshop, path);
    workshop_fail(workshop, "%s", text_or(json_string_value(words), path));
    json_decref(words);
    return NULL;
}

/* Kubernetes takes a string here only for a percentage. */
static json_t *as_count(struct workshop *workshop, const char *path)
{
    json_t *value = scope_get(&workshop->scope, path);
    int64_t count = 0;
    return text_to_int(json_string_value(value), &count) ? json_integer(count) : json_incref(value);
}

static json_t *deploy_label(struct workshop *workshop, const char *path)
{
    const char *operand = tree_text(workshop->scope.values, path);
    return operand ? json_pack("{s+:s}", DEPLOY_LABEL(""), operand, "true") : NULL;
}

/* Neither of these two counts as reading. The second leaves out the defaults. */
static json_t *peek(struct workshop *workshop, const char *path)
{
    return json_deep_copy(tree_at(workshop->scope.values, path));
}

static json_t *as_given(struct workshop *workshop, const char *path)
{
    return json_deep_copy(tree_at(workshop->given, path));
}

static json_t *filter(struct scope *scope, const char *name, const char *path)
{
    static const struct {
        const char *name;
        json_t *(*run)(struct workshop *workshop, const char *path);
    } filters[] = {
        {"image", workshop_image},
        {"poolImage", image_for_pool},
        {"join", joined},
        {"folder", folder_of},
        {"file", file_of},
        {"underHost", files_under_host},
        {"refuse", refusal},
        {"count", as_count},
        {"deployLabel", deploy_label},
        {"peek", peek},
        {"given", as_given},
    };
    size_t i = 0;
    while (i < COUNT_OF(filters) && !text_equal(name, filters[i].name))
        i++;
    CHECK(i < COUNT_OF(filters));
    return filters[i].run(CONTAINER_OF(scope, struct workshop, scope), path);
}

/* Charts write every field, most of them empty. */
static void lay_over(json_t *ground, json_t *given)
{
    const char *key;
    json_t *member;
    json_object_foreach (given, key, member) {
        json_t *beneath = json_object_get(ground, key);
        if (json_is_object(member) && json_is_object(beneath))
            lay_over(beneath, member);
        else if (!tree_is_empty(member))
            json_object_set(ground, key, member);
    }
}

void workshop_init(struct workshop *workshop, struct round *round, json_t *spec)
{
    *workshop = (struct workshop){.round = round, .given = spec};
    workshop->scope =
        (struct scope){tree_at(settings_of(workshop)->blueprint, "parts"),
                       json_deep_copy(defaults_of(workshop)), json_deep_copy(spec), filter};
    lay_over(workshop->scope.values, spec);
}

void workshop_free(struct workshop *workshop)
{
    json_decref(workshop->scope.values);
    json_decref(workshop->scope.unread);
    json_decref(workshop->given);
}

void workshop_bind(struct workshop *workshop, const char *name, json_t *value)
{
    json_object_set_new(workshop->scope.values, name, value ? value : json_null());
}

json_t *workshop_part(struct workshop *workshop, const char *name)
{
    return template_fill(&workshop->scope, json_object_get(workshop->scope.parts, name));
}

static void list_unread(json_t *unread, const json_t *usual, struct buf *path, struct buf *out)
{
    const char *key;
    json_t *member;
    size_t length = path->length;
    json_object_foreach (unread, key, member) {
        buf_printf(path, ".%s", key);
        if (json_is_object(member)) {
            list_unread(member, json_object_get(usual, key), path, out);
        } else if (!tree_is_empty(member) && !json_equal(member, json_object_get(usual, key))) {
            buf_separate(out, ", ");
            buf_append_text(out, path->bytes);
        }
        buf_truncate(path, length);
    }
}

void workshop_list_unread(struct workshop *workshop, const char *path, struct buf *out)
{
    json_t *unread = workshop->scope.unread;
    const json_t *usual = defaults_of(workshop);
    struct buf name = {0};
    buf_append_text(&name, "spec");
    list_unread(path ? tree_at(unread, path) : unread, path ? tree_at(usual, path) : usual, &name,
                out);
    buf_free(&name);
}
