#include "view/web_page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/file.h"

/* See cmake/web.cmake. */
extern const char embedded_page_html[], embedded_page_css[], embedded_page_js[];

/* How a Content-Security-Policy names an inline script or style. */
static void append_hash(struct buf *out, const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char base64[2 * SHA256_DIGEST_LENGTH];
    CHECK(SHA256((const unsigned char *)text, strlen(text), digest));
    EVP_EncodeBlock(base64, digest, sizeof digest);
    buf_printf(out, "'sha256-%s'", base64);
}

/* Only this script and this style apply, and the script can turn no string into markup. */
static void append_policy(struct buf *out, bool is_live)
{
    buf_append_text(out, "default-src 'none'; script-src ");
    append_hash(out, embedded_page_js);
    buf_append_text(out, "; style-src ");
    append_hash(out, embedded_page_css);
    buf_printf(out,
               "; connect-src %s; img-src data:; base-uri 'none'; form-action 'none'; "
               "require-trusted-types-for 'script'; trusted-types 'none'",
               is_live ? "'self'" : "'none'");
}

/* Within a script element only a "<" can begin markup, and JSON has one only within strings. */
static void append_snapshot(struct buf *out, const char *json)
{
    buf_append_text(out, "<script type=\"application/json\" id=\"snapshot\">");
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        buf_append(out, json, (size_t)(bracket - json));
        buf_append_text(out, "\\u003c");
    }
    buf_printf(out, "%s</script>\n", json);
}

/* `snapshot` is NULL for a live page. */
static void assemble(const char *snapshot, struct buf *out)
{
    const char *head_end = strstr(embedded_page_html, "</head>");
    CHECK(head_end);
    buf_append(out, embedded_page_html, (size_t)(head_end - embedded_page_html));
    buf_append_text(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"");
    append_policy(out, !snapshot);
    buf_printf(out, "\">\n<style>%s</style>\n", embedded_page_css);
    buf_printf(out, "<script type=\"module\">%s</script>\n", embedded_page_js);
    if (snapshot)
        append_snapshot(out, snapshot);
    buf_append_text(out, head_end);
}

void web_page_live(struct buf *out)
{
    assemble(NULL, out);
}

bool web_page_save(const struct report *report, const struct snapshot_origin *origin,
                   const char *path, struct err *err)
{
    struct buf snapshot = {0};
    struct buf page = {0};
    snapshot_write(report, origin, &snapshot);
    assemble(buf_text(&snapshot), &page);
    bool ok = file_write(path, &page, err) || err_prefix(err, "cannot write %s", path);
    buf_free(&snapshot);
    buf_free(&page);
    return ok;
}
