#include "server/pages.h"

#include <string.h>

#include "base/maths.h"

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

/* Symbol, file, path, type. */
#define EACH_PAGE(DO)                                                                                                  \
    DO(kiosk_html, "kiosk.html", "/", HTML)                                                                            \
    DO(kiosk_css, "kiosk.css", "/kiosk.css", CSS)                                                                      \
    DO(kiosk_js, "kiosk.js", "/kiosk.js", SCRIPT)                                                                      \
    DO(attendant_html, "attendant.html", "/attendant", HTML)                                                           \
    DO(attendant_css, "attendant.css", "/attendant.css", CSS)                                                          \
    DO(attendant_js, "attendant.js", "/attendant.js", SCRIPT)                                                          \
    DO(desk_js, "desk.js", "/desk.js", SCRIPT)                                                                         \
    DO(enrol_js, "enrol.js", "/enrol.js", SCRIPT)                                                                      \
    DO(records_js, "records.js", "/records.js", SCRIPT)                                                                \
    DO(compare_js, "compare.js", "/compare.js", SCRIPT)                                                                \
    DO(calibrate_js, "calibrate.js", "/calibrate.js", SCRIPT)                                                          \
    DO(api_js, "api.js", "/api.js", SCRIPT)                                                                            \
    DO(mirror_js, "mirror.js", "/mirror.js", SCRIPT)                                                                   \
    DO(words_js, "words.js", "/words.js", SCRIPT)                                                                      \
    DO(icon_svg, "icon.svg", "/icon.svg", "image/svg+xml")                                                             \
    DO(openapi_json, "openapi.json", "/v1/openapi.json", "application/json")

#define EMBED(symbol, file, path, type)                                                                                \
    __asm__(".pushsection .rodata\npage_" #symbol ":\n.incbin \"" PAGES_FOLDER "/" file "\"\npage_" #symbol            \
            "_end:\n.popsection");                                                                                     \
    extern char page_##symbol[] __attribute__((visibility("hidden"))),                                                 \
        page_##symbol##_end[] __attribute__((visibility("hidden")));
#define LIST(symbol, file, path, type) {path, type, page_##symbol, page_##symbol##_end},

EACH_PAGE(EMBED)

static const struct {
    const char *path, *type;
    char *start, *end;
} PAGES[] = {EACH_PAGE(LIST)};

response page_response(const char *path) {
    for (int i = 0; i < COUNT(PAGES); i++)
        if (strcmp(path, PAGES[i].path) == 0)
            return (response){200, PAGES[i].type, PAGES[i].start, PAGES[i].end - PAGES[i].start, .built_in = true};
    return (response){0};
}
