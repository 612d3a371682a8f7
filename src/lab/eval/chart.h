/* Line charts as SVG, for a page that has the report's style sheet. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum { MAX_CHART_LINES = 8 };

typedef struct {
    const char *label;
    int column;         /* of each point */
    bool logarithmic;   /* then 0 is drawn on the axis */
    bool from_100;      /* shows 100 less the value */
    double least, most; /* the axis shows at least this stretch, unless the two are equal */
} chart_axis;

typedef struct {
    const char *title;
    chart_axis x, y;
    bool dots, filled;
    double mark; /* a dashed upright line, unless 0 */
    struct {
        const char *name;
        const json_t *points; /* a list of lists of numbers */
    } lines[MAX_CHART_LINES];
    int count;
} chart;

/* Does nothing if `points` is empty or the chart is full. Both are borrowed. */
void chart_add(chart *c, const char *name, const json_t *points);
/* Writes nothing if there is no line. */
void chart_write(const chart *c, FILE *page);

/* Writes text so that it stays text in HTML, also in a quoted attribute. */
void write_escaped(const char *text, FILE *page);
