#include "lab/history.h"

#include "base/maths.h"
#include "draw/plot.h"

limbus_status plot_history(const loss_history *h, const char *path) {
    const float lowest = h->validation[h->best], from = h->samples[max_int(h->best - 1, 0)];
    const float to = h->samples[min_int(h->best + 1, h->count - 1)], at = h->samples[h->best];
    const plot_panel panels[] = {
        {"Training loss", "Samples", h->count, h->samples, h->training, lowest, 0, 0},
        {"Validation loss", "Samples", h->count, h->samples, h->validation, lowest, (from + at) / 2, (at + to) / 2},
    };
    return write_plot(panels, COUNT(panels), path);
}
