/* Line plots, side by side in one PNG. */
#pragma once

#include "limbus/limbus.h"

typedef struct {
    const char *title, *x_label;
    int count;                /* at least 2 */
    const float *x, *y;       /* x rises */
    float limit;              /* a dashed line across */
    float band_from, band_to; /* a shaded stretch of x */
} plot_panel;

limbus_status write_plot(const plot_panel *panels, int count, const char *path);

typedef struct {
    double low, high, step;
} plot_axis;

/* About five ticks that cover a stretch, 1, 2 or 5 times a power of ten apart. */
plot_axis plot_axis_over(double low, double high);
