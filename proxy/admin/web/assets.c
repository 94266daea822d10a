#include "proxy/admin/web/assets.h"

#include <microhttpd.h>
#include <string.h>

#include "common/base/alloc.h"

/* What the page needs, and no more. */
#define WEB_CONTENT_SECURITY_POLICY                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

#define SCRIPT "text/javascript; charset=utf-8"

/* A symbol, the path in a request, the file in this folder, and its type. */
#define FILES(X)                                                                                   \
    X(index, "/", "index.html", "text/html; charset=utf-8")                                        \
    X(icon, "/icon.svg", "icon.svg", "image/svg+xml")                                              \
    X(style, "/style.css", "style.css", "text/css; charset=utf-8")                                 \
    X(activity, "/activity.js", "activity.js", SCRIPT)                                             \
    X(address, "/address.js", "address.js", SCRIPT)                                                \
    X(answers, "/answers.js", "answers.js", SCRIPT)                                                \
    X(api, "/api.js", "api.js", SCRIPT)                                                            \
    X(applications, "/applications.js", "applications.js", SCRIPT)                                 \
    X(controls, "/controls.js", "controls.js", SCRIPT)                                             \
    X(dom, "/dom.js", "dom.js", SCRIPT)                                                            \
    X(draft, "/draft.js", "draft.js", SCRIPT)                                                      \
    X(drains, "/drains.js", "drains.js", SCRIPT)                                                   \
    X(editor, "/editor.js", "editor.js", SCRIPT)                                                   \
    X(entry, "/entry.js", "entry.js", SCRIPT)                                                      \
    X(history, "/history.js", "history.js", SCRIPT)                                                \
    X(job, "/job.js", "job.js", SCRIPT)                                                            \
    X(jobs, "/jobs.js", "jobs.js", SCRIPT)                                                         \
    X(main, "/main.js", "main.js", SCRIPT)                                                         \
    X(pager, "/pager.js", "pager.js", SCRIPT)                                                      \
    X(placement, "/placement.js", "placement.js", SCRIPT)                                          \
    X(preview, "/preview.js", "preview.js", SCRIPT)                                                \
    X(queues, "/queues.js", "queues.js", SCRIPT)                                                   \
    X(router, "/router.js", "router.js", SCRIPT)                                                   \
    X(search, "/search.js", "search.js", SCRIPT)                                                   \
    X(subclusters, "/subclusters.js", "subclusters.js", SCRIPT)                                    \
    X(tiers, "/tiers.js", "tiers.js", SCRIPT)                                                      \
    X(waiting, "/waiting.js", "waiting.js", SCRIPT)                                                \
    X(widgets, "/widgets.js", "widgets.js", SCRIPT)

/* The assembler reads each file, so the build needs no generator. With link-time optimization it
 * runs without the include path, and may put these symbols and their table in different objects. */
#define EMBED(symbol, path, file, type)                                                            \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl web_" #symbol "_bytes, web_" #symbol "_end\n"                                  \
            "web_" #symbol "_bytes: .incbin \"" WEB_FOLDER file "\"\n"                             \
            "web_" #symbol "_end: .popsection\n");                                                 \
    extern const char web_##symbol##_bytes[], web_##symbol##_end[];
FILES(EMBED)

#define ROW(symbol, path, file, type) {path, type, web_##symbol##_bytes, web_##symbol##_end},
static const struct {
    const char *path, *content_type, *bytes, *end;
} assets[] = {FILES(ROW)};

struct http_reply web_asset_reply(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (strcmp(assets[i].path, path) == 0) {
            struct bytes body = {(const uint8_t *)assets[i].bytes,
                                 (size_t)(assets[i].end - assets[i].bytes)};
            return (struct http_reply){MHD_HTTP_OK,
                                       assets[i].content_type,
                                       body,
                                       {"Content-Security-Policy", WEB_CONTENT_SECURITY_POLICY}};
        }
    }
    return (struct http_reply){0};
}
