#include "draw/plot.h"

#include <cairo.h>
#include <stdio.h>

#include "base/maths.h"
#include "base/status.h"

enum { WIDTH = 400, HEIGHT = 320, LEFT = 56, RIGHT = WIDTH - 20, TOP = 40, BOTTOM = HEIGHT - 52 };

plot_axis plot_axis_over(double low, double high) {
    const double rough = fmax(high - low, 1e-3) / 5, power = pow(10, floor(log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    return (plot_axis){floor(low / step) * step, (floor(high / step - 1e-6) + 1) * step, step};
}

static double place(plot_axis a, double value, double from, double to) {
    return from + (to - from) * (value - a.low) / fmax(a.high - a.low, a.step);
}

/* `anchor` is 0.5 to centre the text on x, and 1 to end it there. */
static void write_label(cairo_t *pen, const char *text, double x, double y, double anchor) {
    cairo_text_extents_t size;
    cairo_text_extents(pen, text, &size);
    cairo_set_source_rgb(pen, 0.15, 0.15, 0.15);
    cairo_move_to(pen, x - anchor * size.x_advance, y);
    cairo_show_text(pen, text);
}

static void draw_line(cairo_t *pen, double x0, double y0, double x1, double y1) {
    cairo_move_to(pen, x0, y0);
    cairo_line_to(pen, x1, y1);
    cairo_stroke(pen);
}

static void draw_grid(cairo_t *pen, plot_axis a, bool across) {
    for (int i = 0; a.low + i * a.step <= a.high + a.step / 2; i++) {
        char text[32];
        snprintf(text, sizeof text, "%g", a.low + i * a.step);
        const double at = round(place(a, a.low + i * a.step, across ? LEFT : BOTTOM, across ? RIGHT : TOP)) + 0.5;
        cairo_set_source_rgba(pen, 0, 0, 0, 0.12);
        draw_line(pen, across ? at : LEFT, across ? TOP : at, across ? at : RIGHT, across ? BOTTOM : at);
        write_label(pen, text, across ? at : LEFT - 8, across ? BOTTOM + 18 : at + 4, across ? 0.5 : 1);
    }
}

static void draw_panel(cairo_t *pen, const plot_panel *p) {
    float least = 0, most = p->limit;
    for (int i = 0; i < p->count; i++) {
        least = min_float(least, p->y[i]);
        most = max_float(most, p->y[i]);
    }
    const plot_axis x = plot_axis_over(p->x[0], p->x[p->count - 1]), y = plot_axis_over(least, most);
    const double band = place(x, p->band_from, LEFT, RIGHT), limit = place(y, p->limit, BOTTOM, TOP);
    cairo_set_source_rgb(pen, 0.85, 0.95, 0.85);
    cairo_rectangle(pen, band, TOP, place(x, p->band_to, LEFT, RIGHT) - band, BOTTOM - TOP);
    cairo_fill(pen);
    cairo_set_font_size(pen, 12);
    cairo_set_line_width(pen, 1);
    draw_grid(pen, x, true);
    draw_grid(pen, y, false);
    write_label(pen, p->x_label, (LEFT + RIGHT) / 2.0, HEIGHT - 12, 0.5);
    cairo_set_font_size(pen, 15);
    write_label(pen, p->title, (LEFT + RIGHT) / 2.0, TOP - 14, 0.5);

    cairo_set_line_width(pen, 2);
    cairo_set_source_rgb(pen, 0.8, 0.2, 0.15);
    cairo_set_dash(pen, (double[]){6}, 1, 0);
    draw_line(pen, LEFT, limit, RIGHT, limit);
    cairo_set_dash(pen, NULL, 0, 0);
    cairo_set_source_rgb(pen, 0.1, 0.35, 0.7);
    for (int i = 0; i < p->count; i++)
        cairo_line_to(pen, place(x, p->x[i], LEFT, RIGHT), place(y, p->y[i], BOTTOM, TOP));
    cairo_stroke(pen);
    for (int i = 0; i < p->count; i++) {
        cairo_arc(pen, place(x, p->x[i], LEFT, RIGHT), place(y, p->y[i], BOTTOM, TOP), 3.5, 0, TURN);
        cairo_fill(pen);
    }
}

limbus_status write_plot(const plot_panel *panels, int count, const char *path) {
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, count * WIDTH, HEIGHT);
    cairo_t *pen = cairo_create(surface);
    cairo_set_source_rgb(pen, 1, 1, 1);
    cairo_paint(pen);
    for (int i = 0; i < count; i++) {
        draw_panel(pen, &panels[i]);
        cairo_translate(pen, WIDTH, 0);
    }
    cairo_destroy(pen);
    const cairo_status_t status = cairo_surface_write_to_png(surface, path);
    cairo_surface_destroy(surface);
    return status ? FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %s", path, cairo_status_to_string(status)) : LIMBUS_OK;
}
