#include "lab/eval/summary.h"

#include <stdlib.h>

#include "base/random.h"

enum { SEED = 1, MOST_RANKS = 20 };

typedef struct {
    double value;
    int image;
} reading;

/* One figure's values over a group's images, in rising order. */
typedef struct {
    reading *readings;
    int count;
} series;

typedef struct {
    const trial *trial;
    const group *group;
    series series[IMAGE_FIGURES];
    int *people; /* those who have an image in the group */
    int people_count;
} population;

/* One thread's working memory. */
typedef struct {
    double mated[LEVELS], others[LEVELS];
    float *draws;   /* for each person, how often the sample holds them */
    float *weights; /* the same for each image */
} sample;

static int by_value(const void *a, const void *b) { /* a reading starts with its value */
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static population population_of(const trial *t, const group *g) {
    const collection *data = t->data;
    population p = {.trial = t, .group = g, .people = or_exit(calloc(people_in(data), sizeof(int)))};
    for (figure f = 0; f < IMAGE_FIGURES; f++) {
        series *s = &p.series[f];
        s->readings = or_exit(calloc(data->count, sizeof *s->readings));
        for (int i = 0; i < data->count; i++)
            if (g->members[i].belongs && !isnan(t->outcomes[i].values[f]))
                s->readings[s->count++] = (reading){t->outcomes[i].values[f], i};
        qsort(s->readings, s->count, sizeof *s->readings, by_value);
    }
    for (int i = 0; i < data->count; i++)
        p.people[data->items[i].person] |= g->members[i].belongs;
    for (int person = 0; person < people_in(data); person++) /* from flags to a list, in place */
        if (p.people[person])
            p.people[p.people_count++] = person;
    return p;
}

static void population_free(population *p) {
    for (figure f = 0; f < IMAGE_FIGURES; f++)
        free(p->series[f].readings);
    free(p->people);
}

static double value_at(const series *s, const float *weights, double place) {
    const reading *r = s->readings;
    while ((place -= weights[r->image]) >= 0)
        r++;
    return r->value;
}

static double average(const series *s, const float *weights, bool is_median) {
    double count = 0, sum = 0;
    for (const reading *r = s->readings; r < s->readings + s->count; r++) {
        count += weights[r->image];
        sum += weights[r->image] * r->value;
    }
    if (count == 0)
        return NAN;
    return is_median ? (value_at(s, weights, (count - 1) / 2) + value_at(s, weights, count / 2)) / 2 : sum / count;
}

/* The percentage of probes whose own eye is among the nearest `rank`. A tie counts against it. */
static double identified_pct(const population *p, const float *weights, int rank) {
    double probes = 0, identified = 0;
    for (int i = 0; i < p->trial->data->count; i++) {
        const member *m = &p->group->members[i];
        if (m->mate_level >= 0) {
            probes += weights[i];
            identified += m->mate_level != NO_DISTANCE && m->closer < rank ? weights[i] : 0;
        }
    }
    return 100 * identified / probes;
}

/* Sample 0 holds each person once. */
static void draw_people(const population *p, int number, sample *s) {
    const collection *data = p->trial->data;
    rng random = random_stream(SEED, number);
    for (int person = 0; person < people_in(data); person++)
        s->draws[person] = 0;
    for (int i = 0; i < p->people_count; i++)
        s->draws[p->people[number ? random_below(&random, p->people_count) : i]]++;
    for (int i = 0; i < data->count; i++)
        s->weights[i] = s->draws[data->items[i].person];
}

static void measure(const population *p, sample *s, double figures[FIGURE_COUNT]) {
    const group *g = p->group;
    for (figure f = 0; f < FIGURE_COUNT; f++)
        figures[f] = f < IMAGE_FIGURES ? average(&p->series[f], s->weights, FIGURES[f].is_median) : NAN;
    double mated = 0, rejected = 0;
    figures[IMAGE_COUNT] = 0;
    for (int i = 0; i < p->trial->data->count; i++) {
        mated += (double)s->weights[i] * g->members[i].mated;
        rejected += (double)s->weights[i] * g->members[i].rejected;
        figures[IMAGE_COUNT] += g->members[i].belongs;
    }
    if (!p->trial->data->has_identities)
        return;
    figures[DEFAULT_FNMR] = 100 * rejected / mated;
    figures[RANK_1] = g->others.total > 0 ? identified_pct(p, s->weights, 1) : NAN;
    figures[FALSE_MATCHES] = g->false_matches;
    figures[MATED_PAIRS] = g->mated.total;
    figures[OTHER_PAIRS] = g->others.total;
    score_set_resample(&g->mated, s->weights, s->mated);
    score_set_resample(&g->others, s->weights, s->others);
    error_rates(s->mated, s->others, figures);
}

static json_t *curves_of(const population *p, const sample *everyone) {
    const group *g = p->group;
    if (g->mated.total == 0 || g->others.total == 0)
        return NULL;
    json_t *ranks = json_array();
    for (int rank = 1; rank <= MOST_RANKS; rank++)
        json_array_append_new(ranks,
                              json_pack("[i, o]", rank, json_rounded(identified_pct(p, everyone->weights, rank))));
    return json_pack("{s:o, s:o, s:o, s:o}", "tradeoff", tradeoff_curve(&g->mated, &g->others), "cmc", ranks, "mated",
                     histogram_curve(&g->mated), "others", histogram_curve(&g->others));
}

/* The middle 95% of a figure's samples, or NULL if most samples do not have it. */
static json_t *interval_of(double (*samples)[FIGURE_COUNT], int count, figure f) {
    double *values = or_exit(calloc(count + 1, sizeof *values));
    int defined = 0;
    for (int i = 0; i < count; i++)
        if (!isnan(samples[i][f]))
            values[defined++] = samples[i][f];
    qsort(values, defined, sizeof *values, by_value);
    const int tail = defined / 40;
    json_t *interval = 2 * defined > count
                           ? json_pack("[o, o]", json_rounded(values[tail]), json_rounded(values[defined - 1 - tail]))
                           : NULL;
    free(values);
    return interval;
}

json_t *summarise_group(const trial *t, const group *g, int resamples) {
    population p = population_of(t, g);
    resamples = p.people_count > 1 ? resamples : 0;
    double(*samples)[FIGURE_COUNT] = or_exit(calloc(resamples + 1, sizeof *samples));
    json_t *curves = NULL;
#pragma omp parallel
    {
        sample *s = or_exit(malloc(sizeof *s));
        s->draws = or_exit(calloc(people_in(t->data), sizeof(float)));
        s->weights = or_exit(calloc(t->data->count, sizeof(float)));
#pragma omp for schedule(dynamic)
        for (int number = 0; number <= resamples; number++) {
            draw_people(&p, number, s);
            measure(&p, s, samples[number]);
            if (number == 0)
                curves = curves_of(&p, s);
        }
        free(s->draws);
        free(s->weights);
        free(s);
    }
    json_t *figures = json_object(), *intervals = json_object();
    for (figure f = 0; f < FIGURE_COUNT; f++) {
        const double value = samples[0][f];
        if (isnan(value))
            continue;
        json_object_set_new(figures, FIGURES[f].key,
                            f < RESAMPLED_FIGURES ? json_rounded(value) : json_integer((json_int_t)value));
        if (f < RESAMPLED_FIGURES)
            json_object_set_new(intervals, FIGURES[f].key, interval_of(samples + 1, resamples, f));
    }
    free(samples);
    population_free(&p);
    return json_pack("{s:o, s:o, s:o*}", "figures", figures, "intervals", intervals, "curves", curves);
}
