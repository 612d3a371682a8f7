#include "lab/eval/groups.h"

#include <stdlib.h>

#include "base/maths.h"
#include "cli/common/results.h"

static bool holds_image(const group *g, const item *it) {
    static const int STAGES[PAIRINGS] = {~0, 1 << STAGE_BEFORE, 1 << STAGE_AFTER, 1 << STAGE_BEFORE | 1 << STAGE_AFTER};
    return (g->sensor < 0 || g->sensor == it->sensor) && (STAGES[g->pairing] >> it->stage & 1);
}

static bool holds_pair(const group *g, const item *items, int a, int b) {
    return g->members[a].belongs && g->members[b].belongs &&
           (g->sensor != ACROSS_SENSORS || items[a].sensor != items[b].sensor) &&
           (g->pairing != BEFORE_AFTER || items[a].stage != items[b].stage);
}

typedef struct {
    int level;
    limbus_decision decision;
} verdict;

static verdict compare_images(const trial *t, int a, int b) {
    limbus_comparison c;
    const bool measured = compare_specimens(t->matcher, &t->outcomes[a].specimen, &t->outcomes[b].specimen, &c);
    return (verdict){measured ? distance_in_steps(c.distance) : NO_DISTANCE, c.decision};
}

static void enrol_eyes(const trial *t, group *g) {
    const collection *data = t->data;
    int *enrolled = or_exit(calloc(json_object_size(data->eyes), sizeof *enrolled)); /* each eye's image, plus 1 */
    for (int i = 0; i < data->count; i++) {
        const item *it = &data->items[i];
        if (g->members[i].belongs && !enrolled[it->eye] && (g->pairing != BEFORE_AFTER || it->stage == STAGE_BEFORE)) {
            enrolled[it->eye] = i + 1;
            g->members[i].is_enrolled = true;
        }
    }
    for (int i = 0; i < data->count; i++) {
        const int mate = enrolled[data->items[i].eye] - 1;
        if (mate >= 0 && mate != i && holds_pair(g, data->items, i, mate))
            g->members[i].mate_level = compare_images(t, min_int(i, mate), max_int(i, mate)).level;
    }
    free(enrolled);
}

static void add_group(const trial *t, int sensor, pairing stages, group_list *list) {
    group g = {.sensor = sensor, .pairing = stages, .members = or_exit(calloc(t->data->count, sizeof(member)))};
    int images = 0;
    for (int i = 0; i < t->data->count; i++) {
        g.members[i] = (member){.belongs = holds_image(&g, &t->data->items[i]), .mate_level = -1};
        images += g.members[i].belongs;
    }
    const bool is_only_for_pairs = sensor == ACROSS_SENSORS || stages == BEFORE_AFTER;
    if (!images || (is_only_for_pairs && !t->data->has_identities)) {
        free(g.members);
        return;
    }
    g.mated = score_set_new(true);
    g.others = score_set_new(false);
    enrol_eyes(t, &g);
    list->groups[list->count++] = g;
}

static void tally_pair(group *g, bool mated, scored_pair pair, bool matched) {
    member *a = &g->members[pair.a], *b = &g->members[pair.b];
    score_set_add(mated ? &g->mated : &g->others, pair);
    if (mated) {
        a->mated++;
        a->rejected += !matched;
    } else {
        g->false_matches += matched;
        a->closer += b->is_enrolled && pair.level <= a->mate_level;
        b->closer += a->is_enrolled && pair.level <= b->mate_level;
    }
}

static bool is_compared(const item *a, const item *b) {
    return a->person != b->person || a->eye == b->eye;
}

static void tally_row(const collection *data, int a, const verdict *row, group_list *list) {
    const item *items = data->items;
    for (group *g = list->groups; g < list->groups + list->count; g++)
        for (int b = a + 1; g->members[a].belongs && b < data->count; b++)
            if (is_compared(&items[a], &items[b]) && holds_pair(g, items, a, b))
                tally_pair(g, items[a].eye == items[b].eye, (scored_pair){row[b].level, a, b},
                           row[b].decision == LIMBUS_MATCH);
}

static void compare_row(const trial *t, int a, score_log log, char *const *cells, verdict *row, FILE *lines) {
    const item *items = t->data->items;
    for (int b = a + 1; b < t->data->count; b++) {
        if (!is_compared(&items[a], &items[b]))
            continue;
        row[b] = compare_images(t, a, b);
        const bool mated = items[a].eye == items[b].eye;
        if (!log.file || !(log.every_pair || mated || row[b].decision == LIMBUS_MATCH))
            continue;
        char distance[16] = "";
        if (row[b].level != NO_DISTANCE)
            snprintf(distance, sizeof distance, "0.%05d", row[b].level);
        fprintf(lines, "%s,%s,%s,%d,%s,%s\n", log.system, cells[a], cells[b], mated, distance,
                decision_name(row[b].decision));
    }
}

/* Rows are compared on all cores, and tallied in order, so the result does not depend on their number. */
static void compare_all(const trial *t, score_log log, group_list *list) {
    const int count = t->data->count;
    char **cells = or_exit(calloc(count, sizeof *cells));
    for (int i = 0; i < count; i++)
        cells[i] = csv_cell("./", t->data->items[i].name);
    progress_bar bar = {0};
#pragma omp parallel
    {
        verdict *row = or_exit(calloc(count, sizeof *row));
#pragma omp for ordered schedule(dynamic)
        for (int a = 0; a < count; a++) {
            text_buffer lines;
            compare_row(t, a, log, cells, row, text_open(&lines));
#pragma omp ordered
            {
                tally_row(t->data, a, row, list);
                text_flush(&lines, log.file ? log.file : stderr); /* empty without a file */
                const double left = (double)(count - 1 - a) / count;
                progress_show(&bar, count - (int)ceil(left * left * count), count, "comparing");
            }
        }
        free(row);
    }
    for (int i = 0; i < count; i++)
        free(cells[i]);
    free(cells);
}

group_list tally_groups(const trial *t, bool split, score_log log) {
    const int sensors = split ? (int)json_object_size(t->data->sensors) : 1;
    const pairing pairings = split && t->data->has_stages ? PAIRINGS : 1;
    group_list list = {or_exit(calloc((size_t)(sensors + 2) * pairings, sizeof(group))), 0};
    for (int i = ALL_SENSORS; i <= (sensors > 1 ? sensors : ALL_SENSORS); i++)
        for (pairing stages = ANY_STAGES; stages < pairings; stages++)
            add_group(t, i == sensors ? ACROSS_SENSORS : i, stages, &list);
    if (t->data->has_identities)
        compare_all(t, log, &list);
    for (group *g = list.groups; g < list.groups + list.count; g++) {
        score_set_sort(&g->mated);
        score_set_sort(&g->others);
    }
    return list;
}

void group_list_free(group_list *list) {
    for (group *g = list->groups; g < list->groups + list->count; g++) {
        free(g->members);
        score_set_free(&g->mated);
        score_set_free(&g->others);
    }
    free(list->groups);
}
