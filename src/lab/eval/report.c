#include "lab/eval/report.h"

#include <string.h>

#include "base/maths.h"
#include "lab/eval/chart.h"
#include "lab/eval/figures.h"

static const char HEAD[] =
    "<!doctype html>\n<html lang='en'><meta charset='utf-8'><meta name='viewport' content='width=device-width'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; style-src "
    "'unsafe-inline'\">\n"
    "<title>Limbus evaluation</title><style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2127;max-width:1320px;margin:2em auto;padding:0 1em}\n"
    "h2{border-bottom:1px solid #ccd2d9;margin-top:1.8em}h4{margin:0;text-align:center}p{max-width:60em}\n"
    ".table{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.25em .55em;text-align:right;border-bottom:1px solid #e6e9ed}td{white-space:nowrap}\n"
    "th.name{text-align:left;font-weight:400}small{color:#5f6b7a}\n"
    ".row{display:flex;flex-wrap:wrap;gap:1.2em;margin:1em 0}figure{margin:0;max-width:420px}.chart{width:420px}\n"
    "figcaption{font-size:13px;overflow-wrap:anywhere}.chart figcaption{text-align:center}.key{margin:0 .5em}\n"
    "img{width:208px;margin-right:2px;vertical-align:top}.case{width:min-content}.case div{white-space:nowrap}\n"
    "text{font-size:12px;text-anchor:middle;fill:#39424e}text.end{text-anchor:end}\n"
    "path{fill:none}.grid{stroke:#e0e4e9}.mark{stroke:#39424e;stroke-dasharray:4}\n"
    ".line{stroke:currentColor;stroke-width:2;stroke-linejoin:round}.dots{stroke-width:7;stroke-linecap:round}\n"
    ".area{fill:currentColor;fill-opacity:.6}\n"
    ".c0{color:#0072b2}.c1{color:#d55e00}.c2{color:#009e73}.c3{color:#cc79a7}\n"
    ".c4{color:#e69f00}.c5{color:#56b4e9}.c6{color:#000}.c7{color:#999}\n"
    "</style>\n<h1>Limbus evaluation</h1>\n";

static const chart_axis FMR_AXIS = {"False-match rate, %", 1, .logarithmic = true, .least = 1, .most = 100};
static const chart_axis GAR_AXIS = {"True-match rate, %", 2, .from_100 = true, .least = 99, .most = 100};

#define EACH(value, list)                                                                                              \
    for (size_t value##_at = 0; value##_at < json_array_size(list) && ((value) = json_array_get(list, value##_at));    \
         value##_at++)

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static const json_t *inner(const json_t *object, const char *key, const char *inner_key) {
    return json_object_get(json_object_get(object, key), inner_key);
}

static bool any_has(const json_t *summaries, figure f) {
    const json_t *summary;
    EACH(summary, summaries)
    if (inner(summary, "figures", FIGURES[f].key))
        return true;
    return false;
}

static void write_tagged(const char *before, const char *text, const char *after, FILE *page) {
    fputs(before, page);
    write_escaped(text, page);
    fputs(after, page);
}

/* A figure and its interval, as text; either may be empty. */
typedef struct {
    char value[32], interval[64];
} shown;

static shown show(const json_t *summary, figure f) {
    const json_t *value = inner(summary, "figures", FIGURES[f].key),
                 *ends = inner(summary, "intervals", FIGURES[f].key);
    const int decimals = FIGURES[f].decimals;
    shown s = {"", ""};
    if (value)
        snprintf(s.value, sizeof s.value, "%.*f", decimals, json_number_value(value));
    if (ends && !json_equal(json_array_get(ends, 0), json_array_get(ends, 1)))
        snprintf(s.interval, sizeof s.interval, "(%.*f-%.*f)", decimals, json_number_value(json_array_get(ends, 0)),
                 decimals, json_number_value(json_array_get(ends, 1)));
    return s;
}

void write_table(const json_t *results, FILE *to) {
    const json_t *systems = json_object_get(results, "systems"), *system;
    fprintf(to, "%-26s", "95% intervals in brackets");
    EACH(system, systems)
    fprintf(to, "  %-24s", text_of(system, "name"));
    for (figure f = 0; f < FIGURE_COUNT; f++)
        if (any_has(systems, f)) {
            fprintf(to, "\n%-26s", FIGURES[f].title);
            EACH(system, systems) {
                const shown s = show(system, f);
                fprintf(to, "  %-8s %-15s", s.value, s.interval);
            }
        }
    fputc('\n', to);
}

static void write_cell(const json_t *summary, figure f, const char *between, FILE *page) {
    const shown s = show(summary, f);
    fprintf(page, "<td>%s%s<small>%s</small>", s.value, between, s.interval);
}

static void write_figures(const json_t *systems, FILE *page) {
    const json_t *system;
    fputs("<h2>Figures</h2><div class='table'><table><tr><td>", page);
    EACH(system, systems)
    write_tagged("<th>", text_of(system, "name"), "", page);
    for (figure f = 0; f < FIGURE_COUNT; f++)
        if (any_has(systems, f)) {
            write_tagged("\n<tr><th class='name'>", FIGURES[f].title, "", page);
            EACH(system, systems)
            write_cell(system, f, " ", page);
        }
    fputs("\n<tr><th class='name'>Images a second", page);
    EACH(system, systems)
    fprintf(page, "<td>%.0f", json_number_value(json_object_get(system, "images_per_s")));
    fputs("\n<tr><th class='name'>Failures", page);
    EACH(system, systems) {
        const char *code;
        json_t *count, *failures = json_object_get(system, "failures");
        fputs(json_object_size(failures) ? "<td>" : "<td>none", page);
        json_object_foreach(failures, code, count) fprintf(page, "%s: %lld<br>", code, json_integer_value(count));
    }
    fputs("</table></div>\n", page);
}

static void write_curves(const json_t *systems, FILE *page) {
    if (!any_has(systems, EER))
        return;
    chart det = {"DET", FMR_AXIS, .y = {"False non-match rate, %", 2, .logarithmic = true, .least = 0.1, .most = 10}};
    chart roc = {"ROC", FMR_AXIS, .y = GAR_AXIS};
    chart cmc = {"CMC", {.label = "Rank"}, {"Identified, %", 1, .least = 99, .most = 100}, .dots = true};
    const json_t *system;
    EACH(system, systems) {
        chart_add(&det, text_of(system, "name"), inner(system, "curves", "tradeoff"));
        chart_add(&roc, text_of(system, "name"), inner(system, "curves", "tradeoff"));
        chart_add(&cmc, text_of(system, "name"), inner(system, "curves", "cmc"));
    }
    fputs("<h2>Curves</h2><p>On a logarithmic axis, a rate of 0 is drawn along the edge. For the CMC, each eye's first "
          "image is enrolled and its others are searched for. The dashed line is the threshold.<div class='row'>",
          page);
    chart_write(&det, page);
    chart_write(&roc, page);
    chart_write(&cmc, page);
    EACH(system, systems) {
        char title[128];
        snprintf(title, sizeof title, "Distances: %s", text_of(system, "name"));
        chart distances = {title,
                           {"Distance", 0, .most = 0.5},
                           {"Pairs, %", 1, .logarithmic = true},
                           .filled = true,
                           .mark = json_number_value(json_object_get(system, "threshold"))};
        chart_add(&distances, "the same eye", inner(system, "curves", "mated"));
        chart_add(&distances, "different people", inner(system, "curves", "others"));
        chart_write(&distances, page);
    }
    fputs("</div>\n", page);
}

/* A table with a row for each summary, named by its fields `keys`. */
static void write_rows(const json_t *summaries, const char *const keys[2], const char *const titles[2], FILE *page) {
    static const figure COLUMNS[] = {IMAGE_COUNT, UNUSABLE,     IOU,          E1,     LOCATED,     BOTH_EYES,    EER,
                                     D_PRIME,     FNMR_AT_1E_3, DEFAULT_FNMR, RANK_1, MATED_PAIRS, FALSE_MATCHES};
    fprintf(page, "<div class='table'><table><tr><th>%s<th>%s", titles[0], titles[1]);
    for (int i = 0; i < COUNT(COLUMNS); i++)
        if (any_has(summaries, COLUMNS[i]))
            write_tagged("<th>", FIGURES[COLUMNS[i]].title, "", page);
    const json_t *summary;
    EACH(summary, summaries) {
        fputs("\n<tr>", page);
        for (int k = 0; k < 2; k++)
            if (text_of(summary, keys[k]))
                write_tagged("<td>", text_of(summary, keys[k]), "", page);
            else
                fprintf(page, "<td>%.3g", json_number_value(json_object_get(summary, keys[k])));
        for (int i = 0; i < COUNT(COLUMNS); i++)
            if (any_has(summaries, COLUMNS[i]))
                write_cell(summary, COLUMNS[i], "<br>", page);
    }
    fputs("</table></div>\n", page);
}

/* One chart of the sensors; then, for all of them together and for each, one of the pairings. */
static void write_splits(const json_t *system, FILE *page) {
    const json_t *splits = json_object_get(system, "splits"), *split;
    write_tagged("<h3>", text_of(system, "name"), "</h3>", page);
    write_rows(splits, (const char *[]){"sensor", "pairing"}, (const char *[]){"Sensor", "Pairing"}, page);
    fputs("<div class='row'>", page);
    chart sensors = {"ROC by sensor", FMR_AXIS, .y = GAR_AXIS};
    EACH(split, splits)
    if (strcmp(text_of(split, "pairing"), "all") == 0)
        chart_add(&sensors, text_of(split, "sensor"), inner(split, "curves", "tradeoff"));
    chart_write(&sensors, page);
    char title[128] = "";
    chart pairings = {title, FMR_AXIS, .y = GAR_AXIS};
    EACH(split, splits) {
        if (strcmp(text_of(split, "pairing"), "all") != 0)
            chart_add(&pairings, text_of(split, "pairing"), inner(split, "curves", "tradeoff"));
        if (json_equal(json_object_get(split, "sensor"),
                       json_object_get(json_array_get(splits, split_at + 1), "sensor")))
            continue;
        snprintf(title, sizeof title, "ROC by pairing; sensor: %s", text_of(split, "sensor"));
        chart_write(&pairings, page);
        pairings.count = 0;
    }
    fputs("</div>\n", page);
}

static void write_resolution_chart(const json_t *systems, figure f, const char *label, FILE *page) {
    chart c = {FIGURES[f].title, {"Median iris radius, px", 0, .most = 20}, {label, 1, .most = 0.1}, .dots = true};
    json_t *lines = json_array();
    const json_t *system, *step;
    EACH(system, systems) {
        json_t *points = json_array();
        EACH(step, json_object_get(system, "resolution")) /* a step without the figure packs to nothing */
        json_array_append_new(
            points, json_pack("[O, O]", json_object_get(step, "radius_px"), inner(step, "figures", FIGURES[f].key)));
        chart_add(&c, text_of(system, "name"), points);
        json_array_append_new(lines, points);
    }
    chart_write(&c, page);
    json_decref(lines);
}

static void write_resolution(const json_t *systems, FILE *page) {
    fputs("<h2>Resolution</h2><p>The whole evaluation again, on images that are shrunk step by step.<div class='row'>",
          page);
    write_resolution_chart(systems, EER, "EER, %", page);
    write_resolution_chart(systems, D_PRIME, "d&#39;", page);
    write_resolution_chart(systems, DEFAULT_FNMR, "FNMR, %", page);
    fputs("</div>\n", page);
    const json_t *system;
    EACH(system, systems) {
        write_tagged("<h3>", text_of(system, "name"), "</h3>", page);
        write_rows(json_object_get(system, "resolution"), (const char *[]){"scale", "radius_px"},
                   (const char *[]){"Scale", "Radius, px"}, page);
    }
}

static void write_cases(const json_t *system, const char *key, const char *title, FILE *page) {
    const json_t *cases = inner(system, "worst", key), *one, *part;
    if (!json_array_size(cases))
        return;
    write_tagged("<h3>", text_of(system, "name"), ": ", page);
    fprintf(page, "%s</h3><div class='row'>", title);
    EACH(one, cases) {
        const json_t *pictures = json_object_get(one, "pictures");
        fputs(json_array_size(pictures) ? "\n<figure class='case'><div>" : "\n<figure><div>", page);
        EACH(part, pictures)
        write_tagged("<img alt='' src='", json_string_value(part), "'>", page);
        write_tagged("</div><figcaption><b>", text_of(one, "note"), "</b>", page);
        EACH(part, json_object_get(one, "images"))
        write_tagged("<br>", json_string_value(part), "", page);
        fputs("</figcaption></figure>", page);
    }
    fputs("</div>\n", page);
}

void write_report(const json_t *results, FILE *page) {
    const json_t *systems = json_object_get(results, "systems"), *first = json_array_get(systems, 0), *system;
    fputs(HEAD, page);
    write_tagged("<p><b>", text_of(results, "data"), "</b>", page);
    fprintf(
        page,
        ", by Limbus %s. An image without a result counts as wrong, and a pair of one person's two eyes is left out. "
        "In brackets are 95%% intervals, from %lld bootstrap samples of the %lld people. Where no error was seen there "
        "is no interval.\n",
        text_of(results, "version"), json_integer_value(json_object_get(results, "resamples")),
        json_integer_value(json_object_get(results, "people")));
    write_figures(systems, page);
    write_curves(systems, page);
    if (json_array_size(json_object_get(first, "splits"))) {
        fputs("<h2>By sensor and pairing</h2>", page);
        EACH(system, systems)
        write_splits(system, page);
    }
    if (json_array_size(json_object_get(first, "resolution")))
        write_resolution(systems, page);
    fputs("<h2>Worst cases</h2><p>Any pictures here are biometric data. Usable iris is green and covered iris red; the "
          "unwrapped iris is below, and a true mask beside.\n",
          page);
    EACH(system, systems) {
        write_cases(system, "images", "images", page);
        write_cases(system, "mated", "the same eye, least alike", page);
        write_cases(system, "others", "different people, most alike", page);
    }
    fputs("</html>\n", page);
}
