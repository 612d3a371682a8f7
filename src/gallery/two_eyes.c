/* A person has two eyes. This sorts samples into eyes by their patterns alone, since a side is seldom known for sure,
 * and so keeps a stranger's eye from being added to a name. */
#include <stdlib.h>

#include "base/maths.h"
#include "gallery/enrolment.h"
#include "iris/rates.h"

/* How often two different eyes may be taken for one. It is far looser than a match, as the samples are offered as one
 * person's: a poor image of an eye should not count as a third eye. */
static const double JOIN_RATE = 3e-4;

enum { MAX_ITEMS = PERSON_SAMPLES + LIMBUS_MAX_ENROLMENT_EYES };

/* A stored sample or an offered eye. Items form groups, each led by its earliest. */
typedef struct {
    const limbus_template *code;
    limbus_enrolment_eye *offered; /* NULL if stored */
    int leader;
    /* Of a leader's group: */
    int size, offers;
    limbus_side side; /* the first that is known */
} item;

typedef struct {
    float distance;
    int a, b;
} item_pair;

static bool is_same_side(const item *a, const item *b) {
    return a->side && a->side == b->side;
}

static bool is_other_side(const item *a, const item *b) {
    return a->side && b->side && a->side != b->side;
}

static void join(item *items, int count, int a, int b) {
    const int kept = min_int(items[a].leader, items[b].leader), lost = max_int(items[a].leader, items[b].leader);
    if (kept == lost)
        return;
    items[kept].size += items[lost].size;
    items[kept].offers += items[lost].offers;
    items[kept].side = items[kept].side ? items[kept].side : items[lost].side;
    for (int i = lost; i < count; i++)
        if (items[i].leader == lost)
            items[i].leader = kept;
}

static int by_distance(const void *a, const void *b) {
    const float first = ((const item_pair *)a)->distance, second = ((const item_pair *)b)->distance;
    return (first > second) - (first < second);
}

/* Joins the nearest first. Larger groups have more chances of a lucky pair, and must come nearer. A true match
 * outranks the sides, which a mirroring camera swaps. */
static limbus_status form_groups(const limbus_engine *engine, item *items, int count) {
    item_pair *pairs = calloc((size_t)count * (size_t)count / 2 + 1, sizeof *pairs);
    if (!pairs)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    size_t pair_count = 0;
    limbus_status status = LIMBUS_OK;
    for (int b = 0; b < count; b++)
        for (int a = 0; a < b && !status; a++) {
            limbus_comparison c;
            if (items[a].leader != items[b].leader &&
                !(status = limbus_compare(engine, items[a].code, items[b].code, &c)) && !c.reason)
                pairs[pair_count++] = (item_pair){c.distance, a, b};
        }
    qsort(pairs, pair_count, sizeof *pairs, by_distance);
    for (const item_pair *p = pairs; p < pairs + pair_count; p++) {
        const item *a = &items[items[p->a].leader], *b = &items[items[p->b].leader];
        const double rate = is_other_side(a, b) ? DEFAULT_FALSE_MATCH_RATE : JOIN_RATE;
        if (p->distance <= distance_for_rate(rate / (a->size * b->size)))
            join(items, count, p->a, p->b);
    }
    free(pairs);
    return status;
}

static int list_items(person_record *person, limbus_enrolment *offer, item *items) {
    int count = 0, first_of_eye[2] = {-1, -1};
    for (; count < (int)person->count; count++) {
        const person_sample *s = &person->samples[count];
        items[count] = (item){&s->code, NULL, count, 1, 0, (limbus_side)s->side};
        if (first_of_eye[s->eye] < 0)
            first_of_eye[s->eye] = count;
        join(items, count + 1, first_of_eye[s->eye], count);
    }
    for (offered_eye *eye = offer->eyes; eye < offer->eyes + offer->count; eye++)
        if (!eye->shown.status) {
            items[count] = (item){&eye->code, &eye->shown, count, 1, 1, eye->shown.side};
            count++;
        }
    return count;
}

/* The enrolled come first, then the largest. */
static int weight_of(const item *group) {
    return group->offered ? group->size : MAX_ITEMS + 1;
}

/* The leader of the weightiest group that can be the other eye of `first`, which may be -1; -1 if there is none. */
static int choose_group(const item *items, int count, int first) {
    int best = -1;
    for (int i = 0; i < count; i++) {
        const bool fits = first < 0 || (i != first && !(items[i].offered && is_same_side(&items[i], &items[first])));
        if (items[i].leader == i && fits && (best < 0 || weight_of(&items[i]) > weight_of(&items[best])))
            best = i;
    }
    return best;
}

/* A few stray images among many are refused by themselves. Where it is unclear which eyes are the person's, all are. */
static limbus_status check_choice(const person_record *person, const item *items, int count, const int kept[2]) {
    const item *weakest = &items[kept[kept[1] >= 0]];
    bool recognised = person->count == 0;
    for (int k = 0; k < 2; k++)
        recognised |= kept[k] >= 0 && !items[kept[k]].offered && items[kept[k]].offers;
    for (int i = 0; i < count; i++) {
        if (items[i].leader != i || i == kept[0] || i == kept[1])
            continue;
        if (!recognised)
            return FAIL(LIMBUS_OTHER_PERSON,
                        "'%s' is enrolled with other eyes: if this is another person, give another name", person->name);
        if (weight_of(&items[i]) >= weight_of(weakest))
            return kept[1] < 0 ? FAIL(LIMBUS_OTHER_PERSON, "the images show different eyes of the same side")
                               : FAIL(LIMBUS_OTHER_PERSON, "the images show more than two different eyes");
    }
    return LIMBUS_OK;
}

limbus_status assign_eyes(const limbus_engine *engine, person_record *person, limbus_enrolment *offer) {
    item items[MAX_ITEMS];
    const int count = list_items(person, offer, items);
    TRY(form_groups(engine, items, count));
    int kept[2] = {choose_group(items, count, -1)};
    if (kept[0] < 0)
        return FAIL_PLAIN(LIMBUS_NO_IRIS);
    kept[1] = choose_group(items, count, kept[0]);
    const limbus_status status = check_choice(person, items, count, kept);
    const int first = kept[1] >= 0 ? min_int(kept[0], kept[1]) : kept[0];
    for (int i = 0; i < count; i++) {
        const int leader = items[i].leader;
        if (!items[i].offered)
            person->samples[i].eye = leader != first;
        else if (!status && (leader == kept[0] || leader == kept[1]))
            items[i].offered->eye = leader != first;
        else
            items[i].offered->status = LIMBUS_OTHER_PERSON;
    }
    return status;
}
