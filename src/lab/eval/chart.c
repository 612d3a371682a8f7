#include "lab/eval/chart.h"

#include <math.h>

#include "draw/plot.h"

enum { WIDTH = 420, HEIGHT = 300, LEFT = 62, RIGHT = WIDTH - 16, TOP = 10, BOTTOM = HEIGHT - 44 };

void write_escaped(const char *text, FILE *page) {
    for (; text && *text; text++)
        if (*text == '<' || *text == '>' || *text == '&' || *text == '"' || *text == '\'')
            fprintf(page, "&#%d;", *text);
        else
            fputc(*text, page);
}

void chart_add(chart *c, const char *name, const json_t *points) {
    if (json_array_size(points) && c->count < MAX_CHART_LINES) {
        c->lines[c->count].name = name;
        c->lines[c->count++].points = points;
    }
}

/* Along a logarithmic axis, places are in decades. */
static double place_of(chart_axis a, double value) {
    return a.logarithmic ? log10(value) : value;
}

static double place_of_point(chart_axis a, const json_t *points, size_t index) {
    const double value = json_number_value(json_array_get(json_array_get(points, index), a.column));
    return place_of(a, a.from_100 ? 100 - value : value);
}

/* Beside a logarithmic x, the points at x = 0 would stretch y to no purpose. */
static plot_axis ticks_for(const chart *c, chart_axis a) {
    const bool given = a.least != a.most;
    double low = given ? place_of(a, a.least) : INFINITY, high = given ? place_of(a, a.most) : -INFINITY;
    for (int line = 0; line < c->count; line++)
        for (size_t i = 0; i < json_array_size(c->lines[line].points); i++) {
            const double place = place_of_point(a, c->lines[line].points, i);
            if (isfinite(place) && isfinite(place_of_point(c->x, c->lines[line].points, i))) {
                low = fmin(low, place);
                high = fmax(high, place);
            }
        }
    if (!(low <= high))
        low = high = 0;
    return a.logarithmic ? (plot_axis){ceil(low) - 1, ceil(high), 1} : plot_axis_over(low, high);
}

static double pixel_of(plot_axis ticks, double place, double from, double to) {
    return from + (to - from) * fmin(fmax((place - ticks.low) / fmax(ticks.high - ticks.low, ticks.step), 0), 1);
}

static void write_ticks(plot_axis ticks, bool logarithmic, bool across, FILE *page) {
    for (int i = 0; ticks.low + i * ticks.step <= ticks.high + ticks.step / 2; i++) {
        const double place = ticks.low + i * ticks.step, value = logarithmic ? pow(10, place) : place;
        const double at = pixel_of(ticks, place, across ? LEFT : BOTTOM, across ? RIGHT : TOP);
        if (across)
            fprintf(page, "<path class='grid' d='M%.1f %dV%d'/><text x='%.1f' y='%d'>", at, TOP, BOTTOM, at,
                    BOTTOM + 16);
        else
            fprintf(page, "<path class='grid' d='M%d %.1fH%d'/><text class='end' x='%d' y='%.1f'>", LEFT, at, RIGHT,
                    LEFT - 6, at + 4);
        fprintf(page, "%g</text>", value);
    }
}

static void write_line(const chart *c, int line, plot_axis x, plot_axis y, FILE *page) {
    const json_t *points = c->lines[line].points;
    size_t first = 0; /* of the points at x = 0 on a logarithmic axis, only the last is drawn */
    while (first + 1 < json_array_size(points) && !isfinite(place_of_point(c->x, points, first + 1)))
        first++;
    for (int dots = 0; dots <= c->dots; dots++) {
        fprintf(page, "<path class='%s c%d' d='", dots ? "line dots" : c->filled ? "area" : "line", line);
        for (size_t i = first; i < json_array_size(points); i++)
            fprintf(page, "%c%.1f %.1f%s", dots || i == first ? 'M' : 'L',
                    pixel_of(x, place_of_point(c->x, points, i), LEFT, RIGHT),
                    pixel_of(y, place_of_point(c->y, points, i), BOTTOM, TOP), dots ? "h0" : "");
        if (c->filled)
            fprintf(page, "V%dH%dZ", BOTTOM, LEFT);
        fputs("'/>", page);
    }
}

void chart_write(const chart *c, FILE *page) {
    if (!c->count)
        return;
    const plot_axis x = ticks_for(c, c->x), y = ticks_for(c, c->y);
    fputs("<figure class='chart'><h4>", page);
    write_escaped(c->title, page);
    fprintf(page, "</h4><svg viewBox='0 0 %d %d' role='img' aria-label='%s against %s'>", WIDTH, HEIGHT, c->y.label,
            c->x.label);
    write_ticks(x, c->x.logarithmic, true, page);
    write_ticks(y, c->y.logarithmic, false, page);
    fprintf(page, "<text x='%d' y='%d'>%s</text><text transform='translate(12 %d) rotate(-90)'>%s</text>",
            (LEFT + RIGHT) / 2, HEIGHT - 8, c->x.label, (TOP + BOTTOM) / 2, c->y.label);
    if (c->mark != 0)
        fprintf(page, "<path class='mark' d='M%.1f %dV%d'/>", pixel_of(x, place_of(c->x, c->mark), LEFT, RIGHT), TOP,
                BOTTOM);
    for (int line = 0; line < c->count; line++)
        write_line(c, line, x, y, page);
    fputs("</svg><figcaption>", page);
    for (int line = 0; line < c->count; line++) {
        fprintf(page, "<span class='key'><b class='c%d'>&#9632;</b> ", line);
        write_escaped(c->lines[line].name, page);
        fputs("</span> ", page);
    }
    fputs("</figcaption></figure>\n", page);
}
