#include "lab/eval/scores.h"

#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "lab/eval/figures.h"

enum { MOST_KEPT = 1 << 18, HISTOGRAM_BIN = DISTANCE_STEPS / 200 };

score_set score_set_new(bool mated) {
    return (score_set){.mated = mated,
                       .counts = or_exit(calloc(LEVELS, sizeof(double))),
                       .kept = or_exit(malloc(MOST_KEPT * sizeof(scored_pair))),
                       .cut = LEVELS};
}

void score_set_free(score_set *s) {
    free(s->counts);
    free(s->kept);
}

/* How many levels lie between one and the worst. It is its own inverse. */
static int from_worst(const score_set *s, int level) {
    return s->mated ? NO_DISTANCE - level : level;
}

static void halve_kept(score_set *s) {
    double count = 0;
    for (s->cut = 0; (count += s->counts[from_worst(s, s->cut)]) <= MOST_KEPT / 2.0;)
        s->cut++;
    const int before = s->kept_count;
    s->kept_count = 0;
    for (int i = 0; i < before; i++)
        if (from_worst(s, s->kept[i].level) < s->cut)
            s->kept[s->kept_count++] = s->kept[i];
}

void score_set_add(score_set *s, scored_pair pair) {
    s->counts[pair.level]++;
    s->total++;
    if (from_worst(s, pair.level) < s->cut)
        s->kept[s->kept_count++] = pair;
    if (s->kept_count == MOST_KEPT)
        halve_kept(s);
}

static int worst_first(const void *first, const void *second, void *set) {
    const scored_pair *p = first, *q = second;
    return p->level != q->level ? from_worst(set, p->level) - from_worst(set, q->level)
           : p->a != q->a       ? p->a - q->a
                                : p->b - q->b;
}

void score_set_sort(score_set *s) {
    qsort_r(s->kept, s->kept_count, sizeof *s->kept, worst_first, s);
}

void score_set_resample(const score_set *s, const float *weights, double counts[LEVELS]) {
    memcpy(counts, s->counts, LEVELS * sizeof *counts);
    for (const scored_pair *p = s->kept; p < s->kept + s->kept_count; p++)
        counts[p->level] += weights[p->a] * (s->mated ? 1 : weights[p->b]) - 1;
}

/* Of the pairs that have a distance, but for the total. */
typedef struct {
    double total, mean, variance;
} moments;

static moments moments_of(const double counts[LEVELS]) {
    double count = 0, sum = 0, squares = 0;
#pragma omp simd reduction(+ : count, sum, squares)
    for (int level = 0; level < NO_DISTANCE; level++) {
        count += counts[level];
        sum += counts[level] * level;
        squares += counts[level] * level * level;
    }
    return (moments){count + counts[NO_DISTANCE], sum / count, squares / count - (sum / count) * (sum / count)};
}

/* The threshold for a false-match rate is the distance of the first non-mated pair that would exceed it. */
void error_rates(const double mated[LEVELS], const double others[LEVELS], double *figures) {
    const moments m = moments_of(mated), o = moments_of(others);
    if (m.total == 0 || o.total == 0)
        return;
    const double separation = (o.mean - m.mean) / sqrt((m.variance + o.variance) / 2);
    figures[D_PRIME] = isfinite(separation) ? separation : NAN;
    double missed = m.total, accepted = 0, equal_error = 1, one_in = 1e6;
    figure next = FNMR_AT_1E_6;
    for (int level = 0; level < LEVELS; level++) {
        if (mated[level] == 0 && others[level] == 0)
            continue;
        accepted += others[level];
        for (; next >= FNMR_AT_1E_2 && accepted > floor(o.total / one_in); next--, one_in /= 10)
            if (next <= FNMR_AT_1E_4 || o.total >= one_in) /* the rarer ones only with enough pairs */
                figures[next] = 100 * missed / m.total;
        missed -= mated[level];
        equal_error = fmin(equal_error, fmax(missed / m.total, accepted / o.total));
    }
    figures[EER] = 100 * equal_error;
}

json_t *tradeoff_curve(const score_set *mated, const score_set *others) {
    const double spacing = 1.08;
    json_t *points = json_array();
    double missed = mated->total, accepted = 0, last_missed = INFINITY, last_accepted = 0;
    for (int level = 0; level < NO_DISTANCE; level++) {
        missed -= mated->counts[level];
        accepted += others->counts[level];
        const bool is_last_safe = accepted == 0 && others->counts[level + 1] > 0;
        if (missed * spacing < last_missed || accepted > spacing * last_accepted || is_last_safe ||
            level == NO_DISTANCE - 1) {
            json_array_append_new(points, json_pack("[f, f, f]", (double)level / DISTANCE_STEPS,
                                                    100 * accepted / others->total, 100 * missed / mated->total));
            last_missed = missed;
            last_accepted = accepted;
        }
    }
    return points;
}

json_t *histogram_curve(const score_set *s) {
    json_t *points = json_array();
    for (int first = 0; first + HISTOGRAM_BIN < NO_DISTANCE; first += HISTOGRAM_BIN) {
        double count = first ? 0 : s->counts[0];
        for (int level = first + 1; level <= first + HISTOGRAM_BIN; level++)
            count += s->counts[level];
        json_array_append_new(
            points, json_pack("[f, f]", (first + HISTOGRAM_BIN / 2.0) / DISTANCE_STEPS, 100 * count / s->total));
    }
    return points;
}
