/* Counts and times, for Prometheus. Any thread may add to them. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

enum { TIME_BUCKETS = 10 };

/* Start from a zeroed one. */
typedef struct {
    atomic_ullong counts[TIME_BUCKETS + 1], microseconds;
} histogram;

void histogram_add(histogram *h, double seconds);

/* Writes the lines that introduce a metric. Its name gets the prefix "limbus_", here and below. */
void write_heading(FILE *out, const char *name, const char *type, const char *help);
/* `labels` is such as: route="/v1/identify" */
void write_histogram(FILE *out, const char *name, const char *labels, const histogram *h);
/* A whole metric that has one value. */
void write_metric(FILE *out, const char *name, const char *type, const char *help, double value);
