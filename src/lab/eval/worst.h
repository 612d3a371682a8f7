/* The cases that a system does worst on. */
#pragma once

#include "lab/eval/groups.h"

/* {"images", "mated", "others"}: lists of {"images": [name, ...], "note"}, the worst first. With `pictures`, each case
 * also has "pictures", a list of data URLs. */
json_t *worst_cases(const trial *t, const group *whole, bool pictures);
