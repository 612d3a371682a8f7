#include "server/metrics.h"

static const double UPPER_BOUNDS[TIME_BUCKETS] = {0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10};

void histogram_add(histogram *h, double seconds) {
    int bucket = 0;
    while (bucket < TIME_BUCKETS && seconds > UPPER_BOUNDS[bucket])
        bucket++;
    h->counts[bucket]++;
    h->microseconds += (unsigned long long)(1e6 * seconds);
}

void write_heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP limbus_%s %s\n# TYPE limbus_%s %s\n", name, help, name, type);
}

void write_histogram(FILE *out, const char *name, const char *labels, const histogram *h) {
    unsigned long long count = 0;
    for (int bucket = 0; bucket < TIME_BUCKETS; bucket++) {
        count += h->counts[bucket];
        fprintf(out, "limbus_%s_bucket{%s,le=\"%g\"} %llu\n", name, labels, UPPER_BOUNDS[bucket], count);
    }
    count += h->counts[TIME_BUCKETS];
    fprintf(out, "limbus_%s_bucket{%s,le=\"+Inf\"} %llu\n", name, labels, count);
    fprintf(out, "limbus_%s_sum{%s} %.6f\n", name, labels, 1e-6 * (double)h->microseconds);
    fprintf(out, "limbus_%s_count{%s} %llu\n", name, labels, count);
}

void write_metric(FILE *out, const char *name, const char *type, const char *help, double value) {
    write_heading(out, name, type, help);
    fprintf(out, "limbus_%s %.15g\n", name, value);
}
